// Package cuda runs an unmodified CUDA program as a source of commands. It is the
// CUDA runtime and driver; package shim brings it the program's calls.
package cuda

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// Program is what to run. It is kept in the run directory, to be started again on a resume.
type Program struct {
	Path      string   `cbor:"path"`      // absolute
	Arguments []string `cbor:"arguments"` // with its own name first
	Dir       string   `cbor:"dir"`
	// Environment is added to warpsim's own.
	Environment []string `cbor:"environment"`
	// Imports are further functions to define. Earlier releases listed here those that were newer than they were.
	Imports []string `cbor:"imports,omitempty"`
	// Dialect is that of the release that began the run.
	Dialect api.Dialect `cbor:"dialect,omitempty"`
}

// NewProgram describes a program for a new run.
func NewProgram(path string, arguments []string, dir string, environment []string) *Program {
	return &Program{Path: path, Arguments: arguments, Dir: dir, Environment: environment, Dialect: api.LatestDialect}
}

// Find resolves a command line as a shell in base would, and checks that warpsim can run the program, in dir.
func Find(arguments []string, base, dir string, environment []string) (*Program, error) {
	base, baseErr := filepath.Abs(base)
	dir, dirErr := filepath.Abs(dir)
	if err := errors.Join(baseErr, dirErr); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, input.Errorf("the program's directory %s does not exist", dir)
	}
	name := arguments[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(base, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		hint := ""
		if _, statErr := os.Stat(filepath.Join(base, name)); statErr == nil && !strings.Contains(name, "/") {
			hint = "; write ./" + name
		}
		return nil, input.Errorf("cannot run %s: %w%s", arguments[0], errors.Unwrap(err), hint)
	}
	return NewProgram(path, arguments, dir, environment), inspect(path)
}
