// Package runner drives a simulated GPU through a workload, and keeps the run in a
// directory from which it can be resumed, forked or simulated again.
package runner

import (
	"io"
	"runtime/debug"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// ErrBadInput is matched by the errors that a job, a program, a config or an option caused.
var ErrBadInput = input.ErrBad

// Runner starts and resumes runs. Its zero value is silent.
//
// Cancelling the context of a run makes it write a checkpoint and stop.
type Runner struct {
	// These three belong to the simulated program.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Log gets progress, warnings and the summary.
	Log io.Writer

	// nested says that another run will report this one's results.
	nested bool

	// These are for tests, which need the same writes in the same order every time.
	files        disk.FS
	inForeground bool
}

// Result is how a run ended, if without an error.
type Result struct {
	Dir string
	// Stopped says that it is at a checkpoint, and can be resumed.
	Stopped bool
	// Status is otherwise the program's exit status, or 1 if a job's expectation was not met.
	Status int
}

func (r *Runner) fs() disk.FS {
	if r.files == nil {
		return disk.OS()
	}
	return r.files
}

// Version names this build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
