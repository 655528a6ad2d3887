package cuda

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
)

func errStaticRuntime(path string) error {
	return input.Errorf("%s is linked with the static CUDA runtime, and has been stripped of its symbols or is older than CUDA 12, "+
		"so warpsim cannot stand in for that; leave it unstripped, or link it again with `nvcc -cudart shared` (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared)", path)
}

// inspect refuses an executable that cannot be run.
func inspect(path string) error {
	file, err := elf.Open(path)
	if err != nil {
		return nil // a script, or something whose fault shows when it is started
	}
	defer func() { _ = file.Close() }() // it was only read
	// A static executable has neither of these.
	libraries, _ := file.ImportedLibraries()
	symbols, _ := file.ImportedSymbols()
	var imports []string
	for _, s := range symbols {
		imports = append(imports, s.Name)
	}
	needed := slices.IndexFunc(libraries, func(name string) bool { return strings.HasPrefix(name, "libcudart.so") })
	switch {
	case needed < 0 && file.Section(".nvFatBinSegment") != nil && file.SectionByType(elf.SHT_SYMTAB) == nil &&
		!slices.ContainsFunc(imports, shim.IsDriverFunction):
		return errStaticRuntime(path)
	case needed >= 0 && !slices.ContainsFunc(shim.RuntimeVersions(), func(version int) bool { return libraries[needed] == shim.RuntimeName(version) }):
		return input.Errorf("%s needs %s; warpsim runs programs built with CUDA 12 or 13, so build it again with one of those", path, libraries[needed])
	}
	return nil
}
