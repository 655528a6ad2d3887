// Package run is one process's share of a run: it feeds a source's commands to a device, journals them,
// checkpoints, stops and resumes, and samples.
package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/cuda"
	"github.com/warpsim/warpsim/runner/internal/job"
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Runner starts and resumes runs. Cancelling the context of one makes it write a checkpoint and stop.
type Runner struct {
	// These three belong to the simulated program.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Log gets progress, warnings and the summary.
	Log io.Writer

	// nested says that another run will report this one's results.
	nested bool
	// guest is the live process, if this runs one of another run's peers.
	guest *guest

	// These are for tests, which need the same writes in the same order every time.
	files        disk.FS
	inForeground bool
}

// Result is how a run ended, if without an error.
type Result struct {
	Dir     string
	Stopped bool
	Status  int
}

func (r *Runner) fs() disk.FS {
	if r.files == nil {
		return disk.OS()
	}
	return r.files
}

// RunProgram runs a CUDA program.
func (r *Runner) RunProgram(ctx context.Context, program *cuda.Program, o *option.Options) (Result, error) {
	s, err := r.newSession(ctx, &settings{Options: *o, Program: program})
	if err != nil {
		return Result{}, err
	}
	return s.create(program.Arguments[0], func() error { return nil })
}

// Run runs a job file or traces or, given a run directory, simulates its recording from the start.
// Options that are given win over the job's.
func (r *Runner) Run(ctx context.Context, path string, o *option.Options) (Result, error) {
	if list, found := kernelslist.Find(path); found && !rundir.IsRun(path) {
		return r.runSASS(ctx, list, o)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return r.runRecording(ctx, path, o)
	}
	document, file, err := ReadJob(path)
	if err != nil {
		return Result{}, err
	}
	s, err := r.newSession(ctx, &settings{Options: o.Over(&file.Options)})
	if err != nil {
		return Result{}, err
	}
	if file.Program != nil {
		s.settings.Program, err = FindProgram(document, &file.File)
		if err != nil {
			return Result{}, err
		}
		return s.create(path, func() error { return nil })
	}
	s.settings.Job, err = job.NewPlan(document, &file.File, s.gpu)
	if err != nil {
		return Result{}, err
	}
	return s.create(path, func() error { return s.settings.Job.Store(s.store) })
}

// create makes the run directory, has fill put the workload's files in it, and runs.
func (s *session) create(hint string, fill func() error) (result Result, err error) {
	if !s.mustRestore { // A fork goes on as its original began.
		err = s.settings.chooseTracing()
	} else {
		err = s.settings.checkHostOptions()
	}
	if err != nil {
		return Result{}, err
	}
	var lock *rundir.Lock
	s.dir, lock, err = rundir.Create(s.options.Out, hint)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, s.close(), lock.Release()) }()
	s.store, err = checkpoint.OpenOn(s.files, s.dir)
	if err != nil {
		return Result{}, err
	}
	if h := s.settings.Host; h != nil && !s.mustRestore {
		h.Home, err = realPath(s.dir)
		if err != nil {
			return Result{}, err
		}
	}
	s.checksums = rundir.NewChecksums()
	s.settings.ComputeCapability = cmp.Or(s.settings.ComputeCapability, s.gpu.ComputeCapability)
	for _, step := range []func() error{fill, s.store.Flush, s.writeSettings} {
		if err := step(); err != nil {
			return Result{}, err
		}
	}
	return s.resume(0)
}
