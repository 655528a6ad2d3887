package image

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/warpsim/warpsim/runner/internal/process/files"
)

func hashOf(file io.Reader) ([]byte, error) {
	hasher := blake3.New()
	_, err := io.CopyBuffer(hasher, struct{ io.Reader }{file}, make([]byte, 1<<20))
	return hasher.Sum(nil), err
}

func inputAt(name string, info os.FileInfo) *Input {
	return &Input{Path: name, Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

func (in *Input) seemsLike(other *Input) bool {
	return other != nil && in.Size == other.Size && in.Modified == other.Modified
}

// dependOn adds an input. It is hashed in the background, and only if no earlier snapshot has done that.
func (c *capture) dependOn(location string) error {
	name := c.Files.Name(location)
	if c.inputs[name] {
		return nil
	}
	c.inputs[name] = true
	info, err := os.Stat(location)
	if err != nil {
		return err
	}
	in := inputAt(name, info)
	c.image.Inputs = append(c.image.Inputs, in)
	if known := c.hashed[name]; in.seemsLike(known) {
		in.Hash = known.Hash
		return nil
	}
	hash := func() (err error) {
		in.Hash, err = hashIfUnchanged(location, in)
		if err == nil {
			c.hashed[name] = in
		}
		return err
	}
	if c.Files.Tracks(name) { // the program may change it as soon as it goes on
		return hash()
	}
	c.background = append(c.background, hash)
	return nil
}

func hashIfUnchanged(location string, in *Input) ([]byte, error) {
	file, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	hash, err := hashOf(file)
	if info, statErr := file.Stat(); statErr != nil || !in.seemsLike(inputAt("", info)) {
		return nil, fmt.Errorf("%s has changed while it was being read", location)
	}
	return hash, err
}

// CheckInputs names the files that are not what an image's processes had.
func (s *Saver) CheckInputs(image *Image) error {
	var changed []string
	for _, in := range image.Inputs {
		location := s.Files.Locate(in.Path)
		info, err := os.Stat(location)
		if err != nil {
			changed = append(changed, location+" (missing)")
			continue
		}
		now := inputAt(in.Path, info)
		if now.seemsLike(in) {
			now.Hash = in.Hash
		} else if now.Size == in.Size {
			now.Hash, _ = hashIfUnchanged(location, now) // one that cannot be read counts as changed
		}
		if now.Size != in.Size || !bytes.Equal(now.Hash, in.Hash) {
			changed = append(changed, location)
		}
		s.hashed[in.Path] = now
	}
	if len(changed) > 0 {
		return fmt.Errorf("the program was running with files that have changed since the checkpoint: %s.\n"+
			"Put back those that it had, or resume on a node that has them", files.List(changed))
	}
	return nil
}

// instructionSets matches the flags of /proc/cpuinfo by which a compiler's or a library's code may be chosen.
var instructionSets = regexp.MustCompile(`^(sse|ssse3|pni|avx|amx|fma|f16c|bmi|abm|adx|aes|vaes|v?pclmulqdq|sha_ni|gfni|popcnt|movbe|cx16|rdrand|rdseed|rtm|xsavec|xop|waitpkg)`)

func processorFeatures() ([]string, error) {
	text, err := os.ReadFile("/proc/cpuinfo")
	_, flags, _ := strings.Cut(string(text), "\nflags")
	flags, _, _ = strings.Cut(flags, "\n")
	// Only AMD has SSE4a, and no library chooses its code by it, so counting it would only keep runs from moving to Intel.
	return slices.DeleteFunc(strings.Fields(flags), func(flag string) bool { return !instructionSets.MatchString(flag) || flag == "sse4a" }), err
}

// CheckProcessor names the features that an image's code may use, and that this processor lacks.
func (image *Image) CheckProcessor() error {
	here, err := processorFeatures()
	lacking := slices.DeleteFunc(slices.Clone(image.Features), func(feature string) bool { return slices.Contains(here, feature) })
	if err != nil || len(lacking) == 0 {
		return err
	}
	return fmt.Errorf("this processor lacks %s, which the program's libraries found when they chose their code.\n"+
		"Resume on a processor like the last; with Slurm, --constraint does that", strings.Join(lacking, ", "))
}
