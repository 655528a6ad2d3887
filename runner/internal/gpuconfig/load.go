// Package gpuconfig finds and reads GPU configs: presets, TOML files and GPGPU-Sim's.
package gpuconfig

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/configs"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

// Default is the preset that is used when none is named.
const Default = "v100"

const maxExtends = 32

// Presets lists the built-in GPUs.
func Presets() []string {
	paths, _ := fs.Glob(configs.GPUs(), "*.toml") // the pattern is valid
	for i, p := range paths {
		paths[i] = strings.TrimSuffix(path.Base(p), ".toml")
	}
	return paths
}

// IsPreset reports whether a name stands for a preset rather than a file.
func IsPreset(name string) bool { return slices.Contains(Presets(), strings.ToLower(name)) }

// Load reads a preset or a file, and applies overrides of the form KEY=VALUE.
// The notes say what of a GPGPU-Sim config is approximated or ignored.
func Load(name string, overrides []string) (gpu *sim.Config, notes []string, err error) {
	gpu, notes, err = read(name, 0)
	if err != nil {
		return nil, nil, err
	}
	if err := override(gpu, name, overrides); err != nil {
		return nil, nil, err
	}
	return gpu, notes, nil
}

// ReadUnchecked reads a run's config to describe it. It may name mechanisms that this build does not have.
func ReadUnchecked(path string) (*sim.Config, error) {
	gpu, _, err := read(path, 0)
	return gpu, err
}

// Derive is Load for a config that has been read already, and is left as it is.
func Derive(base *sim.Config, overrides []string) (*sim.Config, error) {
	gpu := &sim.Config{}
	encoded, err := cbor.Marshal(base) // a copy that shares no map or list
	if err == nil {
		err = cbor.Unmarshal(encoded, gpu)
	}
	if err != nil {
		return nil, err
	}
	return gpu, override(gpu, base.Name, overrides)
}

func override(gpu *sim.Config, name string, overrides []string) error {
	lowerWords(gpu)
	for _, override := range overrides {
		if err := set(gpu, override); err != nil {
			return err
		}
		lowerWords(gpu)
	}
	if err := gpu.Validate(); err != nil {
		return input.Errorf("the GPU config %s is not valid:\n  %s", name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
	}
	return nil
}

var gpgpusimOption = regexp.MustCompile(`(?m)^\s*-[a-zA-Z]`)

func read(name string, depth int) (*sim.Config, []string, error) {
	if IsPreset(name) {
		text, err := fs.ReadFile(configs.GPUs(), strings.ToLower(name)+".toml")
		if err != nil {
			return nil, nil, err
		}
		return readTOML(input.Document{Name: name, Text: string(text)}, depth)
	}
	dir := ""
	switch info, err := os.Stat(name); {
	case err != nil && !strings.ContainsAny(filepath.Base(name), "."):
		return nil, nil, input.Errorf("there is no GPU preset or file %q%s", name, input.Suggest(filepath.Base(name), Presets()))
	case err == nil && info.IsDir():
		dir, name = name, filepath.Join(name, "gpgpusim.config")
	}
	text, err := input.ReadText(name, input.MaxSettings)
	if err != nil {
		return nil, nil, err
	}
	document := input.Document{Name: name, Text: text}
	if !strings.EqualFold(filepath.Ext(name), ".toml") && gpgpusimOption.MatchString(text) {
		documents, err := withTraceConfig(dir, document)
		if err != nil {
			return nil, nil, err
		}
		return readGPGPUSim(documents...)
	}
	return readTOML(document, depth)
}

// file is a TOML config: another one, and what differs from it.
type file struct {
	Extends string `toml:"extends"`
	sim.Config
}

func readTOML(d input.Document, depth int) (*sim.Config, []string, error) {
	var f file
	switch err := input.Decode(d, &f); {
	case err != nil || f.Extends == "" && f.ComputeCapability != 0:
		return &f.Config, nil, err
	case f.Extends == "":
		return nil, nil, d.Errorf(0, `this is not a whole GPU config; to give only what differs from another, start with extends = %q`, Default)
	}
	if depth == maxExtends {
		return nil, nil, d.Errorf(d.LineOfKey("extends"), "configs extend each other in a circle, or more than %d deep", maxExtends)
	}
	if !IsPreset(f.Extends) {
		f.Extends = input.Beside(d.Name, f.Extends)
	}
	base, notes, err := read(f.Extends, depth+1)
	if err != nil {
		return nil, nil, err
	}
	lowerWords(base)
	f.Config = *base
	f.Name = strings.TrimSuffix(filepath.Base(d.Name), filepath.Ext(d.Name))
	err = input.Decode(d, &f)
	return &f.Config, notes, err
}

// set reads the value as TOML if it is that, and otherwise as a bare word.
func set(gpu *sim.Config, override string) error {
	key, value, found := strings.Cut(override, "=")
	if !found || strings.ContainsAny(override, "\n\r") {
		return input.Errorf("--set %s: write KEY=VALUE, such as l2.size=3MiB; `warpsim gpus %s` shows the keys", override, Default)
	}
	value = strings.TrimSpace(value)
	if strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		value = strings.ToLower(value)
	}
	if input.Decode(input.Document{Text: "value = " + value}, &struct{ Value toml.Primitive }{}) != nil {
		value = strconv.Quote(value)
	}
	return input.Decode(input.Document{Name: "--set " + override, Text: key + " = " + value}, gpu)
}

// Encode writes a config as TOML that stands alone.
func Encode(gpu *sim.Config) ([]byte, error) {
	var text bytes.Buffer
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	if err := encoder.Encode(gpu); err != nil {
		return nil, fmt.Errorf("writing the GPU config: %w", err)
	}
	return text.Bytes(), nil
}

// Comment turns notes into TOML comments.
func Comment(notes []string) string {
	var text strings.Builder
	for line := range strings.Lines(strings.Join(notes, "\n")) {
		text.WriteString("# " + strings.TrimSuffix(line, "\n") + "\n")
	}
	return text.String()
}
