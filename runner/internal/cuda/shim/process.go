package shim

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Executable is the path of the CUDA process's own file, or "" if that cannot be found.
func (l *Link) Executable() string { return executableOf(l.process) }

func executableOf(process int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", process)) // it is only for names and messages
	return path
}

// Resolve returns where warpsim finds a file that the CUDA process names.
func (l *Link) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return fmt.Sprintf("/proc/%d/cwd/%s", l.process, path)
}

// FileName starts with the name that NewFile has given to what a descriptor of the CUDA process is open on.
func (l *Link) FileName(descriptor int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", l.process, descriptor)) // A closed one has no name.
	return strings.TrimPrefix(path, "/memfd:")
}

// StartedWith reports whether the CUDA process had an entry, NAME=VALUE, in its environment.
func (l *Link) StartedWith(entry string) bool {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", l.process)) // it may have ended already
	return slices.Contains(strings.Split(string(environment), "\x00"), entry)
}
