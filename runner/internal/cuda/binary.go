package cuda

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
)

// linkage is how an executable uses the CUDA runtime. For a script it is empty.
type linkage struct {
	version int // of the libcudart that it needs, or 0
	imports []string
}

var runtimeFunction = regexp.MustCompile(`^(__)?cuda[A-Z]\w{0,54}$`)

func inspect(path string) (linkage, error) {
	file, err := elf.Open(path)
	if err != nil {
		return linkage{}, nil // a script, or something whose fault shows when it is started
	}
	defer func() { _ = file.Close() }() // it was only read
	// A static executable has neither of these.
	libraries, _ := file.ImportedLibraries()
	symbols, _ := file.ImportedSymbols()

	var l linkage
	for _, s := range symbols {
		if runtimeFunction.MatchString(s.Name) {
			l.imports = append(l.imports, s.Name)
		}
	}
	needed := slices.IndexFunc(libraries, func(name string) bool { return strings.HasPrefix(name, "libcudart.so") })
	if needed < 0 {
		if file.Section(".nv_fatbin") != nil {
			return l, input.Errorf("%s is linked with the static CUDA runtime, which warpsim cannot stand in for; "+
				"link it again with `nvcc -cudart shared` (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared)", path)
		}
		return l, nil
	}
	for _, l.version = range runtimeVersions() {
		if libraries[needed] == libraryName(l.version) {
			return l, nil
		}
	}
	return l, input.Errorf("%s needs %s; warpsim runs programs built with CUDA 12 or 13, so build it again with one of those", path, libraries[needed])
}
