// Package runner drives a simulated GPU through a workload, and keeps the run in a
// directory from which it can be resumed, forked or simulated again.
//
// It is the warpsim command as a library: each verb is one method or function here, and its flags are the fields
// of one struct, which may be nil.
package runner

import (
	"io"

	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// ErrBadInput is matched by the errors that a job, a program, a config or an option caused.
var ErrBadInput = input.ErrBad

// Runner does the verbs. Its zero value is silent.
//
// Cancelling the context of a run makes it write a checkpoint and stop.
type Runner struct {
	_ struct{}
	// These three belong to the simulated program.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Log gets progress, warnings and the summary.
	Log io.Writer
}

// Result is how a run ended, if without an error.
type Result struct {
	_   struct{}
	Dir string
	// Stopped says that it is at a checkpoint, and can be resumed.
	Stopped bool
	// Status is otherwise the program's exit status, or 1 if a job's expectation was not met.
	Status int
}

// Version names this build.
func Version() string { return host.Version() }
