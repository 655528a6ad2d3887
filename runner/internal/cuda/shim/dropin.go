package shim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
)

// WriteDropIn fills a directory with libraries that make a program run under the warpsim at a path.
func WriteDropIn(dir, warpsim, build string) error {
	const name = "libcudart.so"
	links, versions := []string{driverName, "libcuda.so"}, ""
	for _, version := range RuntimeVersions() {
		links, versions = append(links, RuntimeName(version)), versions+RuntimeName(version)+" {};\n"
	}
	if err := checkOurs(dir, name, links); err != nil {
		return err
	}
	source, sourceErr := sources.ReadFile("c/dropin.c")
	dir, dirErr := libraryDir(dir)
	if err := errors.Join(sourceErr, dirErr); err != nil {
		return err
	}
	var path strings.Builder
	for _, b := range []byte(warpsim) {
		fmt.Fprintf(&path, `\%03o`, b)
	}
	header := fmt.Sprintf("#define WARPSIM \"%s\"\n#define BUILD \"warpsim-%s\"\n#define FUNCTIONS(F) F(%s)\n",
		&path, regexp.MustCompile(`[^\w.-]`).ReplaceAllString(build, ""), strings.Join(strings.Fields(publicFunctions), ") F("))
	scratch, err := os.MkdirTemp(dir, "building-")
	if err != nil {
		return err
	}
	err = compile(scratch, map[string]string{"dropin.c": string(source), "dropin.h": header, "versions": versions},
		[][]string{{"-shared", "-o", name, "dropin.c", "-ldl", "-Wl,--version-script,versions"}})
	for _, link := range links {
		err = errors.Join(err, os.Symlink(name, filepath.Join(scratch, link)))
	}
	// Renaming leaves programs that are starting at this moment a whole library.
	for _, file := range slices.Concat([]string{name}, links) {
		if err == nil {
			err = os.Rename(filepath.Join(scratch, file), filepath.Join(dir, file))
		}
	}
	return errors.Join(err, os.RemoveAll(scratch))
}

// checkOurs refuses a directory that has somebody else's libraries.
func checkOurs(dir, library string, links []string) error {
	for _, name := range append(links, library) {
		path := filepath.Join(dir, name)
		if text, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) && !strings.Contains(string(text), "warpsim_build") {
			return input.Errorf("%s is not warpsim's, and is not overwritten; choose a directory of its own", path)
		}
	}
	return nil
}
