package runner

import (
	"context"

	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/run"
)

// Run runs a job file or a kernelslist.g or, given a run directory, simulates its recording from the start.
// Options that are given win over the job's.
func (r *Runner) Run(ctx context.Context, path string, o *Options) (Result, error) {
	return outcome(r.runs().Run(ctx, path, o.given()))
}

// RunProgram runs a CUDA program. The command line starts with its name.
func (r *Runner) RunProgram(ctx context.Context, commandLine []string, o *Options) (Result, error) {
	if len(commandLine) == 0 {
		return Result{}, errNoProgram
	}
	program, err := cuda.Find(commandLine, ".", ".", nil)
	if err != nil {
		return Result{}, err
	}
	return outcome(r.runs().RunProgram(ctx, program, o.given()))
}

// Resume goes on with a run from one of its checkpoints or, if number is 0, from the
// newest that is whole. With Options.Out it forks into that directory, and leaves the
// original as it is; only then may the GPU, the mode, the regions or the traces differ.
func (r *Runner) Resume(ctx context.Context, dir string, number int, o *Options) (Result, error) {
	return outcome(r.runs().Resume(ctx, dir, number, o.given()))
}

var errNoProgram = input.Errorf("there is no program to run")

func (r *Runner) runs() *run.Runner {
	return &run.Runner{Stdin: r.Stdin, Stdout: r.Stdout, Stderr: r.Stderr, Log: r.Log}
}

func outcome(r run.Result, err error) (Result, error) {
	return Result{Dir: r.Dir, Stopped: r.Stopped, Status: r.Status}, err
}
