// Package shim is the C libraries that stand in for libcudart and libcuda in a program, and
// the connection to them. They decide nothing: they forward calls, and follow orders.
package shim

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
)

//go:embed c
var sources embed.FS

const driverName = "libcuda.so.1"

// RuntimeVersions are the major versions of libcudart that there are stand-ins for.
func RuntimeVersions() []int { return []int{12, 13} }

// RuntimeName is the file name of a version of libcudart.
func RuntimeName(version int) string { return fmt.Sprintf("libcudart.so.%d", version) }

// Library is a directory with the stand-ins.
type Library struct {
	Dir string
	// Functions are those that they define, in order.
	Functions []string
}

// Build returns libraries with every public function and some more, compiling them if they are not cached.
func Build(more []string) (*Library, error) {
	l := &Library{Functions: functions(more)}
	files := map[string]string{"tables.h": tables(l.Functions)}
	entries, err := sources.ReadDir("c")
	for _, e := range entries {
		text, readErr := fs.ReadFile(sources, "c/"+e.Name())
		files[e.Name()], err = string(text), errors.Join(err, readErr)
	}
	for _, version := range RuntimeVersions() {
		files[RuntimeName(version)+".map"] = RuntimeName(version) + " { cuda*; __cuda*; };\n"
		files[RuntimeName(version)+".c"] = fmt.Sprintf("const int version = %d;\n", version)
	}
	for _, name := range closedLibraries() {
		files[name+".map"] = versionScript(name)
	}
	cache, cacheErr := cacheDir()
	if err := errors.Join(err, cacheErr); err != nil {
		return nil, err
	}
	l.Dir = filepath.Join(cache, fmt.Sprintf("cuda-%s-%.8x", runtime.GOARCH, sha256.Sum256(fmt.Append(nil, files, steps()))))
	if isIntact(l.Dir) {
		return l, nil
	}
	scratch, err := os.MkdirTemp(cache, "building-")
	if err != nil {
		return nil, err
	}
	err = errors.Join(compile(scratch, files, steps()), linkUnversioned(scratch))
	if err == nil {
		err = writeChecksums(scratch)
	}
	if err == nil {
		err = install(scratch, l.Dir)
	}
	return l, errors.Join(err, os.RemoveAll(scratch))
}

// linkUnversioned serves programs that open a library themselves, and leave out its version. They get the oldest.
func linkUnversioned(dir string) error {
	for _, name := range append([]string{driverName, RuntimeName(RuntimeVersions()[0])}, closedLibraries()...) {
		unversioned := strings.TrimSuffix(name, filepath.Ext(name))
		err := os.Symlink(name, filepath.Join(dir, unversioned))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// libraryDir makes a directory that LD_LIBRARY_PATH can name, and returns its absolute path.
func libraryDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(dir, ":;") {
		return "", input.Errorf("libraries cannot be kept in %s, since LD_LIBRARY_PATH is split at each colon and semicolon", dir)
	}
	return dir, os.MkdirAll(dir, 0o777)
}

// steps are the compiler's arguments. The forwarders are many, and gain nothing from optimisation.
func steps() [][]string {
	library := func(name string, rest ...string) []string {
		return append([]string{"-shared", "-o", name, "-Wl,-Bsymbolic", "-Wl,-soname," + name}, rest...)
	}
	list := [][]string{
		{"-DDRIVER", "-O2", "-c", "calls.c", "channel.c", "clocks.c", "orders.c"},
		library(driverName, "-DDRIVER", "driver.c", "redirect.c", "calls.o", "channel.o", "clocks.o", "orders.o", "-ldl"),
		{"-c", "runtime.c"},
	}
	for _, version := range RuntimeVersions() {
		name := RuntimeName(version)
		list = append(list, library(name, "runtime.o", name+".c", driverName, "-Wl,-rpath,$ORIGIN", "-Wl,--version-script,"+name+".map"))
	}
	list = append(list, library(standInsName, "standin.c", driverName, "-Wl,-rpath,$ORIGIN"))
	for _, name := range closedLibraries() {
		list = append(list, library(name, "-nostdlib", "-Wl,--no-as-needed", standInsName, "-Wl,-rpath,$ORIGIN", "-Wl,--version-script,"+name+".map"))
	}
	return list
}

func compile(dir string, files map[string]string, steps [][]string) error {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	for _, arguments := range steps {
		cc := exec.Command(compiler[0], slices.Concat(compiler[1:], []string{"-std=gnu11", "-fPIC", "-pthread"}, arguments)...)
		cc.Dir = dir
		if output, err := cc.CombinedOutput(); err != nil {
			return fmt.Errorf("running a CUDA program needs a C compiler once, as cc or $CC, and that failed: %w\n%s", err, output)
		}
	}
	return nil
}

// Environment adds to a program's what makes it load the stand-ins, and them find a listener.
func (l *Library) Environment(environment []string, listener *Listener, lineBuffered bool) []string {
	environment = append(environment, "WARPSIM_CHANNEL="+listener.name, "NVTX_INJECTION64_PATH="+filepath.Join(l.Dir, driverName))
	if lineBuffered {
		environment = append(environment, "WARPSIM_LINE_BUFFERED=1")
	}
	return l.Preload(environment)
}

// Preload adds to an environment what makes the dynamic loader take the stand-ins.
func (l *Library) Preload(environment []string) []string {
	environment = prepend(environment, "LD_LIBRARY_PATH", l.Dir)
	// An RPATH, or a script's own search path, would win over that. A preload wins over both, but cannot hold a space.
	if strings.Contains(l.Dir, " ") {
		return environment
	}
	preloads := []string{filepath.Join(l.Dir, driverName)}
	for _, version := range RuntimeVersions() {
		preloads = append(preloads, filepath.Join(l.Dir, RuntimeName(version)))
	}
	for _, name := range closedLibraries() {
		preloads = append(preloads, filepath.Join(l.Dir, name))
	}
	return prepend(prepend(environment, "LD_PRELOAD", strings.Join(preloads, ":")), "ASAN_OPTIONS", "verify_asan_link_order=0")
}

func prepend(environment []string, name, item string) []string {
	for _, entry := range slices.Backward(environment) {
		if old, found := strings.CutPrefix(entry, name+"="); found {
			item = strings.TrimSuffix(item+":"+old, ":")
			break
		}
	}
	return append(environment, name+"="+item)
}
