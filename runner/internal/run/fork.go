package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

func (r *Runner) fork(ctx context.Context, from string, number int, saved *settings, o *option.Options) (Result, error) {
	if err := saved.checkForkable(r.fs(), from, o); err != nil {
		return Result{}, err
	}
	// The original's points and its time limit were about that run.
	saved.Options.StopAt, saved.Options.CheckpointAt, saved.Options.TimeLimit = nil, nil, nil
	saved.Options = o.Over(&saved.Options)
	s, err := r.newSession(ctx, saved)
	if err != nil {
		return Result{}, err
	}
	original, err := checkpoint.OpenOn(s.files, from)
	if err != nil {
		return Result{}, err
	}
	start, err := s.choose(original, from, number, func(*checkpoint.Checkpoint) error { return nil })
	if err != nil {
		return Result{}, err
	}
	if start == nil {
		return Result{}, input.Errorf("%s has no checkpoint to fork from; make one with --checkpoint-at, or use `warpsim run %s`", from, report.ShellWord(from))
	}
	s.mustRestore = true
	return s.create(from, func() error { return s.inherit(from, original, start) })
}

// checkForkable checks what a fork takes from a run besides a checkpoint.
func (s *settings) checkForkable(files disk.FS, dir string, o *option.Options) error {
	if o.GPU == "" {
		if err := s.checkGPU(files, dir); err != nil {
			return err
		}
	}
	list, err := s.readChecksums(files, dir)
	if err != nil {
		return resumeToRepair(dir, err)
	}
	return s.checkInputs(files, dir, list)
}

func (s *session) inheritLog(from string, original *checkpoint.Store, c *checkpoint.Checkpoint, name string) error {
	theirs := filepath.Join(from, name)
	damage := rundir.CheckLog(s.files, theirs, c.Logs[name])
	if damage == nil {
		return copyStart(s.files, theirs, s.path(name), c.Logs[name].Bytes)
	}
	if name != rundir.Journal || !s.options.NoRecording {
		s.Warn(fmt.Sprintf("%v; the fork takes checkpoint %d's copy", damage, c.Number))
	}
	return disk.WriteFile(s.files, s.path(name), func(w io.Writer) error { return writeCopy(w, original, name, c.Logs[name], c.LogCopies[name]) })
}

// inherit gives a new run directory one checkpoint of another, and all that it depends on.
func (s *session) inherit(from string, original *checkpoint.Store, c *checkpoint.Checkpoint) error {
	for _, name := range logNames() {
		if c.Logs[name].Bytes == 0 {
			continue
		}
		if err := s.inheritLog(from, original, c, name); err != nil {
			return err
		}
	}
	if s.settings.repeatsRecording() {
		if err := disk.CopyFile(s.files, recordingOf(from), s.path(rundir.Recording)); err != nil {
			return err
		}
	}
	for _, name := range []string{rundir.Stdin, rundir.StdinPart} {
		if err := disk.CopyFile(s.files, filepath.Join(from, name), s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := s.inheritFiles(from, original, c); err != nil {
		return err
	}
	c.Number, c.Kept, c.Spent = 1, true, nil
	return s.store.Import(original, c)
}
