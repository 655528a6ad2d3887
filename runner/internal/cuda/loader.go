package cuda

import (
	"bytes"
	"cmp"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// These bound the search of wrapper scripts for the binaries that they start.
const (
	maxFilesSearched = 64
	maxScriptBytes   = 1 << 20
)

var (
	missingLibrary  = regexp.MustCompile(`(?m)^\s*(\S+) => not found`)
	undefinedSymbol = regexp.MustCompile(`(?m)^undefined symbol: (\w+)(, version libcudart)?`)
	shellVariable   = regexp.MustCompile(`\$\w+`)
	pathWord        = regexp.MustCompile(`[\w./+@-]+`)
)

// buildLibrary returns stand-ins that define every CUDA function that the program needs, also those that are
// newer than warpsim. It refuses a program that the dynamic loader could not start for want of a library.
func (p *Program) buildLibrary() (*shim.Library, error) {
	library, err := shim.Build(p.Imports)
	if err != nil {
		return nil, err
	}
	environment := library.Preload(append(os.Environ(), p.Environment...))
	loader := cmp.Or(loaderOf(p.Path), loaderOf("/bin/sh"))
	var unknown []string
	for _, binary := range p.binaries() {
		listing := listDependencies(loader, binary, p.Dir, environment)
		missing := missingLibrary.FindSubmatch(listing)
		// Any other binary may be given its search path by the script that starts it.
		if missing != nil && binary == p.Path {
			return nil, errMissingLibrary(binary, string(missing[1]))
		}
		for _, symbol := range undefinedSymbol.FindAllSubmatch(listing, -1) {
			name, ofRuntime := string(symbol[1]), symbol[2] != nil
			// A name such as cuFileRead may belong to the library that was not found.
			if ofRuntime || missing == nil && shim.IsDriverFunction(name) {
				unknown = append(unknown, name)
			}
		}
	}
	if len(unknown) == 0 {
		return library, nil
	}
	return shim.Build(append(unknown, p.Imports...))
}

func errMissingLibrary(binary, library string) error {
	if strings.HasPrefix(library, "libnvidia-") {
		return input.Errorf("%s needs %s, a part of NVIDIA's driver that warpsim does not stand in for; build the program without it", binary, library)
	}
	return input.Errorf("%s needs %s, which cannot be found; add its directory to LD_LIBRARY_PATH", binary, library)
}

// binaries lists the ELF files among the program, the words of its command line, and the words of any scripts among those.
func (p *Program) binaries() (found []string) {
	files := []string{p.Path}
	addFilesNamedIn := func(text string) {
		for _, word := range pathWord.FindAllString(shellVariable.ReplaceAllString(text, " "), -1) {
			path := p.locate(word)
			if path != "" && len(files) < maxFilesSearched && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
	addFilesNamedIn(strings.Join(p.Arguments[1:], " "))
	for i := 0; i < len(files); i++ { //nolint:intrange // scripts add to the list
		start := readStart(files[i], 4)
		switch {
		case string(start) == elf.ELFMAG:
			found = append(found, files[i])
		case bytes.HasPrefix(start, []byte("#!")), slices.Contains([]string{".sh", ".py"}, filepath.Ext(files[i])):
			addFilesNamedIn(string(readStart(files[i], maxScriptBytes)))
		}
	}
	return found
}

// locate returns the regular file that a word names, in the program's directory or on the path, or else "".
func (p *Program) locate(word string) string {
	// What follows a variable, as in $PWD/app, looks absolute.
	candidates := []string{filepath.Join(p.Dir, word)}
	if onPath, err := exec.LookPath(word); err == nil && filepath.IsAbs(onPath) {
		candidates = append(candidates, onPath)
	} else if filepath.IsAbs(word) {
		candidates = append(candidates, word)
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return path
		}
	}
	return ""
}

// readStart returns the first bytes of a file, or none if it cannot be read.
func readStart(path string, most int64) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // it was only read
	start, _ := io.ReadAll(io.LimitReader(file, most))
	return start
}

// loaderOf returns an executable's dynamic loader if that is glibc's, and otherwise "".
func loaderOf(path string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it was only read
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		name, _ := io.ReadAll(segment.Open())
		if loader := strings.TrimRight(string(name), "\x00"); strings.HasPrefix(filepath.Base(loader), "ld-linux") {
			return loader
		}
	}
	return ""
}

// listDependencies returns what `ldd -r` would print. The loader runs none of the binary's code.
func listDependencies(loader, binary, dir string, environment []string) []byte {
	list := exec.Command(loader, binary)
	list.Dir = dir
	list.Env = slices.Concat(environment, []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_WARN=1", "LD_BIND_NOW=1"})
	listing, _ := list.CombinedOutput() // whatever is wrong with a binary shows when it is started
	return listing
}
