package shim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// checksumFile has the hashes of a directory's libraries, as they were built.
const checksumFile = "checksums"

// cacheDir returns a directory for libraries that only this user can change. They run with the user's
// rights, so in a cache that is shared each user has a directory of their own.
func cacheDir() (string, error) {
	root, err := cacheRoot()
	if err == nil {
		root, err = libraryDir(root)
	}
	if err != nil {
		return "", fmt.Errorf("%w; set WARPSIM_CACHE to a directory that warpsim may use", err)
	}
	name := fmt.Sprint("warpsim-user-", os.Geteuid())
	dir, err := privateDir(root, name)
	if err == nil {
		return dir, nil
	}
	dir, temporaryErr := privateDir(os.TempDir(), name)
	if temporaryErr != nil {
		return "", fmt.Errorf("%w, and %w; set WARPSIM_CACHE to a directory of your own", err, temporaryErr)
	}
	return libraryDir(dir)
}

func cacheRoot() (string, error) {
	if dir := os.Getenv("WARPSIM_CACHE"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "warpsim"), err
}

// privateDir makes or finds a directory that other users can neither write nor replace.
func privateDir(parent, name string) (string, error) {
	info, err := os.Stat(parent)
	if err != nil {
		return "", err
	}
	if info.Mode()&0o002 != 0 && info.Mode()&fs.ModeSticky == 0 {
		return "", fmt.Errorf("any user can replace what is in %s", parent)
	}
	dir := filepath.Join(parent, name)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err = os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || !isOwn(info) || info.Mode()&0o022 != 0 {
		return "", fmt.Errorf("another user owns %s, or can write to it", dir)
	}
	return dir, nil
}

func isOwn(info fs.FileInfo) bool {
	status, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(status.Uid) == os.Geteuid()
}

// checksums describes the libraries in a directory, under all their names.
func checksums(dir string) (string, error) {
	names := append([]string{driverName, "libcuda.so", "libcudart.so", standInsName}, closedLibraries()...)
	for _, version := range RuntimeVersions() {
		names = append(names, RuntimeName(version))
	}
	var list strings.Builder
	for _, name := range names {
		contents, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&list, "%x  %s\n", sha256.Sum256(contents), name)
	}
	return list.String(), nil
}

func writeChecksums(dir string) error {
	list, err := checksums(dir)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, checksumFile), []byte(list), 0o644)
}

// isIntact reports whether a directory still has the libraries that were built there.
func isIntact(dir string) bool {
	now, nowErr := checksums(dir)
	built, builtErr := os.ReadFile(filepath.Join(dir, checksumFile))
	return nowErr == nil && builtErr == nil && now == string(built)
}

// install moves freshly built libraries into place. Many runs may do so at once, and the first wins.
func install(built, dir string) error {
	err := os.Rename(built, dir)
	if err == nil || isIntact(dir) {
		return nil
	}
	// A damaged directory is mended file by file, since another run may have begun to use it.
	entries, err := os.ReadDir(built)
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(built, entry.Name()), filepath.Join(dir, entry.Name())))
	}
	return err
}
