// Package task does one piece of a batch: a cell, or work that cells share.
package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/batch"
	"github.com/warpsim/warpsim/runner/internal/batch/study"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/kernelslist"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/run"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// workingDir is a program's own, within its run directory.
const workingDir = "work"

// Kind tells the kinds of shared work from a cell, which has none.
type Kind string

// The kinds of shared work.
const (
	Recording   Kind = "recording"
	FastForward Kind = "fast-forward"
	Samples     Kind = "samples"
)

// Spec is what a batch's task does. It runs a program, or what is at a path, or else
// a recording from a task before it. Only the build that wrote it reads it.
type Spec struct {
	Kind    Kind           `cbor:"kind,omitempty"`
	Program *study.Program `cbor:"program,omitempty"`
	Path    string         `cbor:"path,omitempty"`
	// Files had Digest when the task was planned, or else the traces at Path did, if IsSASS.
	IsSASS bool     `cbor:"is_sass,omitempty"`
	Files  []string `cbor:"files,omitempty"`
	Digest string   `cbor:"digest,omitempty"`
	// GPU, a path within the batch, and Set are those of Options, which CBOR leaves out.
	GPU     string         `cbor:"gpu"`
	Set     []string       `cbor:"set"`
	Options option.Options `cbor:"options"`

	// forkOf is a run directory, and forkAt its checkpoint, from which to start instead.
	forkOf string
	forkAt int
}

// Encode gives the form in which a batch's plan keeps it.
func (s *Spec) Encode() ([]byte, error) {
	s.GPU, s.Set = s.Options.GPU, s.Options.Set
	return cbor.Marshal(s)
}

// Identity stands for the workload and its inputs.
func (s *Spec) Identity() string {
	if s.Program == nil {
		return s.Digest
	}
	return study.Key(s.Digest, s.Program.Identity())
}

// Checks stands for how a program's output is judged.
func (s *Spec) Checks() string {
	key := study.Key(append([]string{s.Program.Expect}, s.Program.Check...)...)
	if len(s.Program.SuccessStatuses) == 0 {
		return key // as in the batches that were planned without them
	}
	return study.Key(key, fmt.Sprint(s.Program.SuccessStatuses))
}

// Do does the task that the arguments after batch.Verb name.
func Do(ctx context.Context, args []string, log io.Writer) error {
	switch len(args) {
	case 2:
		return batch.Dir(args[0]).ServeArray(ctx, args[1], report.NewConsole(log))
	case 3:
	default:
		return input.Errorf("this is for `warpsim batch` to run")
	}
	w := worker{dir: batch.Dir(args[0])}
	task, spec, err := w.find(args[1])
	if err != nil {
		return err
	}
	if task.Key != args[2] {
		return batch.ErrNotPlanned
	}
	threads, err := batch.TakeThreads()
	if err != nil {
		return err
	}
	spec.Options.Threads = cmp.Or(threads, spec.Options.Threads)
	return w.dir.Perform(ctx, task, func(a *batch.Attempt) error {
		if err := w.prepare(ctx, a, task, spec); err != nil {
			return err
		}
		return spec.perform(ctx, a)
	})
}

type worker struct{ dir batch.Dir }

func (w worker) find(name string) (*batch.Task, *Spec, error) {
	task, err := w.dir.Find(name)
	if err != nil {
		return nil, nil, err
	}
	spec := &Spec{}
	err = cbor.Unmarshal(task.Spec, spec)
	spec.Options.GPU, spec.Options.Set = w.dir.Path(spec.GPU), spec.Set
	return task, spec, err
}

func (s *Spec) work(ctx context.Context) batch.Work {
	return func(a *batch.Attempt) error { return s.perform(ctx, a) }
}

// perform starts the run or resumes it, and judges its end.
func (s *Spec) perform(ctx context.Context, a *batch.Attempt) error {
	r := &run.Runner{Log: a.Log}
	arrived := func() bool { return s.Kind == FastForward && warmUpCheckpoint(a.Dir) != nil }
	if !rundir.IsComplete(disk.OS(), a.Dir) && !arrived() {
		result, err := s.simulate(ctx, r, a.Dir)
		if err == nil && result.Stopped && !arrived() {
			err = batch.ErrStopped
		}
		if err != nil {
			return err
		}
	}
	if arrived() {
		return nil
	}
	ending, err := report.ReadEnding(a.Dir)
	if err != nil {
		return err
	}
	a.ThreadInsts = ending.Total.ThreadInsts
	switch {
	case !ending.Complete:
		return fmt.Errorf("the program was killed: %s", ending.Failure())
	case ending.Fault != "":
		return fmt.Errorf("%w: %s", batch.ErrRejected, ending.Fault)
	case !s.succeedsWith(ending.Status):
		return fmt.Errorf("%w: it ended with status %d", batch.ErrRejected, ending.Status)
	case s.Program == nil:
		return nil
	}
	switch err := s.Program.Judge(ctx, filepath.Join(a.Dir, workingDir), filepath.Join(a.Dir, rundir.Stdout), a.Log); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return batch.ErrStopped
	default:
		return fmt.Errorf("%w: %w", batch.ErrRejected, err)
	}
}

func (s *Spec) succeedsWith(status int) bool {
	if s.Program == nil || len(s.Program.SuccessStatuses) == 0 {
		return status == 0
	}
	return slices.Contains(s.Program.SuccessStatuses, status)
}

func (s *Spec) simulate(ctx context.Context, r *run.Runner, dir string) (result run.Result, err error) {
	begun := rundir.IsRun(dir)
	// A run directory has all that a job needs, but a program reads its own inputs.
	if s.Digest != "" && (!begun && s.forkOf == "" || s.Program != nil) {
		if digest, err := s.digestNow(); err != nil {
			return run.Result{}, err
		} else if digest != s.Digest {
			return run.Result{}, errors.New("its input files have changed since the batch was planned; run the batch again")
		}
	}
	if s.Program != nil {
		stdin, err := s.enter(filepath.Join(dir, workingDir), begun && run.KeepsProgramsFiles(dir))
		if err != nil {
			return run.Result{}, err
		}
		defer func() { _ = stdin.Close() }() // it was only read
		r.Stdin = stdin
	}
	options := s.Options
	options.Out = dir
	switch {
	case begun:
		return r.Resume(ctx, dir, 0, &option.Options{CheckpointEvery: options.CheckpointEvery, Threads: options.Threads})
	case s.forkOf != "":
		return r.Resume(ctx, s.forkOf, s.forkAt, &options)
	case s.Program != nil:
		return r.RunProgram(ctx, s.Program.In(filepath.Join(dir, workingDir)), &options)
	default:
		return r.Run(ctx, s.Path, &options)
	}
}

func (s *Spec) digestNow() (string, error) {
	if !s.IsSASS {
		return study.Digests{}.Of(s.Files)
	}
	traces, err := kernelslist.Read(s.Path)
	if err != nil {
		return "", err
	}
	return study.Key(traces.Identity()), nil
}

// enter gives the program a fresh working directory, unless it goes on in its last, and returns its standard input.
func (s *Spec) enter(dir string, goesOn bool) (io.ReadCloser, error) {
	if !goesOn {
		if err := s.Program.Furnish(dir); err != nil {
			return nil, fmt.Errorf("making the working directory: %w", err)
		}
	}
	if s.Program.Stdin == "" {
		return os.Open(os.DevNull)
	}
	return os.Open(s.Program.Stdin)
}
