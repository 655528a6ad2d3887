package cuda

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed shim/cudart.c
var shimSource string

// runtimeVersions are the major versions of libcudart that the shim stands in for.
func runtimeVersions() []int { return []int{12, 13} }

func libraryName(version int) string { return fmt.Sprintf("libcudart.so.%d", version) }

// shimFiles returns the sources of the shim. It defines every function that a program
// imports, so that one that is not supported is reported when it is called, by name.
func shimFiles(imports []string) map[string]string {
	// The C source defines these itself.
	own := []string{"cudaLaunchKernel", "__cudaLaunchKernel", "__cudaPushCallConfiguration", "__cudaPopCallConfiguration", "__cudaUnregisterFatBinary", "time"}
	names := slices.AppendSeq(slices.Clone(imports), maps.Keys(handlers()))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return slices.Contains(own, name) })
	header := fmt.Sprintf("#define WINDOW_BYTES %d\n#define FORWARDED(F) F(%s)\n", windowBytes, strings.Join(names, ") F("))
	files := map[string]string{"cudart.c": shimSource, "calls.h": header}
	for _, version := range runtimeVersions() {
		files[libraryName(version)+".map"] = libraryName(version) + " { cuda*; __cuda*; };\n"
	}
	return files
}

// buildShim returns a directory with the shim under each of its names, compiling it if it is not cached.
func buildShim(imports []string) (string, error) {
	files := shimFiles(imports)
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("cudart-%s-%.8x", runtime.GOARCH, sha256.Sum256(fmt.Append(nil, files))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	// Many runs may start at once, so each builds apart and the first to finish wins.
	scratch, err := os.MkdirTemp(cache, "building-")
	if err != nil {
		return "", err
	}
	if err = compileShim(scratch, files); err == nil {
		if err = os.Rename(scratch, dir); errors.Is(err, os.ErrExist) {
			err = nil
		}
	}
	return dir, errors.Join(err, os.RemoveAll(scratch))
}

func cacheDir() (string, error) {
	dir := os.Getenv("WARPSIM_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("%w; set WARPSIM_CACHE to a directory that warpsim may write", err)
		}
		dir = filepath.Join(base, "warpsim")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("%w; set WARPSIM_CACHE to a directory that warpsim may write", err)
	}
	return filepath.Abs(dir)
}

func compileShim(dir string, files map[string]string) error {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	steps := [][]string{{"-std=gnu11", "-O1", "-fPIC", "-c", "cudart.c"}}
	for _, version := range runtimeVersions() {
		name := libraryName(version)
		steps = append(steps, []string{"-shared", "-pthread", "cudart.o", "-o", name, "-Wl,-Bsymbolic", "-Wl,-soname," + name, "-Wl,--version-script," + name + ".map"})
	}
	compiler := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	for _, arguments := range steps {
		cc := exec.Command(compiler[0], slices.Concat(compiler[1:], arguments)...)
		cc.Dir = dir
		if output, err := cc.CombinedOutput(); err != nil {
			return fmt.Errorf("running a CUDA program needs a C compiler once, as cc or $CC, and that failed: %w\n%s", err, output)
		}
	}
	return nil
}
