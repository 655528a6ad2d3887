package shim

import (
	_ "embed"
	"fmt"
	"strings"
)

// standInsName is the one library that defines the functions of all the closed libraries that warpsim replaces.
const standInsName = "libwarpsim-stand-ins.so"

// standInFunctions names the public functions of those libraries in CUDA 12 and 13.
//
//go:embed standins.txt
var standInFunctions string

// closedLibraries are the names under which programs ask for them. Each is an empty library that needs standInsName.
func closedLibraries() []string {
	return []string{
		"libcublas.so.12", "libcublas.so.13", "libcublasLt.so.12", "libcublasLt.so.13",
		"libcufft.so.11", "libcufft.so.12", "libcurand.so.10", "libnvidia-ml.so.1",
	}
}

// versionScript defines the version that programs want of a library's symbols, which is its name. NVML's have none.
func versionScript(library string) string {
	if strings.HasPrefix(library, "libnvidia-ml") {
		return "{};\n"
	}
	return library + " {};\n"
}

// standInTables is the part of the C header that is about the stand-ins.
func standInTables() string {
	return fmt.Sprintf("#define STAND_INS %q\n#define STAND_IN_FUNCTIONS(F) F(%s)\n",
		standInsName, strings.Join(strings.Fields(standInFunctions), ") F("))
}
