package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/stdin"
	"github.com/warpsim/warpsim/sim"
)

// Resume goes on with a run from one of its checkpoints or, if number is 0, from the
// newest that is whole. With Options.Out it forks into that directory, and leaves the
// original as it is; only then may the GPU, the mode, the regions or the traces differ.
func (r *Runner) Resume(ctx context.Context, dir string, number int, o *Options) (result Result, err error) {
	saved, err := readSettings(r.fs(), dir)
	if err != nil {
		return Result{}, err
	}
	saved.Options.GPU = filepath.Join(dir, rundir.GPU)
	if o.Out != "" {
		return r.fork(ctx, dir, number, saved, o)
	}
	if err := checkSameModel(saved, o); err != nil {
		return Result{}, err
	}
	// This comes before the lock, since a finished run may have been made read-only.
	if number == 0 && isComplete(r.fs(), dir) {
		report.NewConsole(r.Log).Printf("%s has already finished", dir)
		return Result{Dir: dir}, nil
	}
	lock, err := rundir.Acquire(dir)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	saved.Options = o.over(&saved.Options)
	s, err := r.newSession(ctx, saved)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	s.dir = dir
	if s.store, err = checkpoint.OpenOn(s.files, dir); err != nil {
		return Result{}, err
	}
	return s.resume(number)
}

// checkSameModel lets a script repeat the options of a run, but not change what it measures.
func checkSameModel(saved *settings, o *Options) error {
	was, now := saved.Options, o.over(&saved.Options)
	core := func(o *Options) int { return *cmp.Or(o.TraceCore, new(int)) }
	same := cmp.Or(was.Mode, Timing) == cmp.Or(now.Mode, Timing) && was.timesTheSameAs(&now) && was.Error == now.Error && reflect.DeepEqual(was.Seed, now.Seed) &&
		was.Trace == now.Trace && core(&was) == core(&now) && was.TraceCycles == now.TraceCycles
	if same && (o.GPU != "" || len(o.Set) > 0) {
		before, beforeErr := GPU(was.GPU, nil)
		after, afterErr := GPU(now.GPU, now.Set)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		same = reflect.DeepEqual(before, after)
	}
	if !same {
		return input.Errorf("a run goes on with its own GPU, mode, regions and traces; to change those, fork it with --out NEW_DIR")
	}
	return nil
}

func (r *Runner) fork(ctx context.Context, from string, number int, saved *settings, o *Options) (Result, error) {
	// The original's points and its time limit were about that run.
	saved.Options.StopAt, saved.Options.CheckpointAt, saved.Options.TimeLimit = nil, nil, nil
	saved.Options = o.over(&saved.Options)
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
		return Result{}, input.Errorf("%s has no checkpoint to fork from; make one with --checkpoint-at, or use `warpsim run %s`", from, from)
	}
	s.mustRestore = true
	return s.create(from, func() error { return s.inherit(from, original, start) })
}

// inherit gives a new run directory one checkpoint of another, and all that it depends on.
func (s *session) inherit(from string, original *checkpoint.Store, c *checkpoint.Checkpoint) error {
	for _, name := range logNames() {
		if c.Logs[name].Bytes == 0 {
			continue
		}
		err := disk.ReadFile(s.files, filepath.Join(from, name), func(r *io.SectionReader) error {
			return disk.WriteFile(s.files, s.path(name), func(w io.Writer) error {
				_, err := io.CopyN(w, r, c.Logs[name].Bytes)
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	if s.settings.repeatsRecording() {
		if err := disk.CopyFile(s.files, filepath.Join(from, rundir.Recording), s.path(rundir.Recording)); err != nil {
			return err
		}
	}
	for _, name := range []string{stdin.Whole, stdin.Part} {
		if err := disk.CopyFile(s.files, filepath.Join(from, name), s.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	c.Number, c.Kept, c.Spent = 1, true, nil
	return s.store.Import(original, c)
}

// choose returns the checkpoint with a number or, for 0, the newest that is whole and that use accepts; or nil if there is none.
func (s *session) choose(store *checkpoint.Store, dir string, number int, use func(*checkpoint.Checkpoint) error) (*checkpoint.Checkpoint, error) {
	numbers, err := store.Numbers()
	if err != nil {
		return nil, err
	}
	if number != 0 {
		if !slices.Contains(numbers, number) {
			return nil, noSuchCheckpoint(dir, number, numbers)
		}
		numbers = []int{number}
	}
	for _, n := range slices.Backward(numbers) {
		c, err := loadWhole(s.files, store, dir, n)
		if err == nil {
			err = use(c)
		}
		switch {
		case err == nil:
			return c, nil
		case errors.Is(err, checkpoint.ErrNewerFormat):
			return nil, input.Bad(err)
		case number != 0 || s.mustRestore:
			return nil, fmt.Errorf("checkpoint %d cannot be used: %w", n, err)
		}
		s.console.Warn(fmt.Sprintf("checkpoint %d cannot be used, and is skipped: %v", n, err))
	}
	return nil, nil //nolint:nilnil // having none is no error
}

func noSuchCheckpoint(dir string, number int, numbers []int) error {
	return input.Errorf("%s has no checkpoint %d; it has %s", dir, number, cmp.Or(strings.Trim(fmt.Sprint(numbers), "[]"), "none"))
}

func loadWhole(files disk.FS, store *checkpoint.Store, dir string, number int) (*checkpoint.Checkpoint, error) {
	c, err := store.Load(number)
	if err != nil {
		return nil, err
	}
	for _, name := range logNames() {
		if err := rundir.CheckLog(files, filepath.Join(dir, name), c.Logs[name]); err != nil {
			return nil, err
		}
	}
	return c, store.CheckComplete(c)
}

// resume sets up the device, from a checkpoint if there is one, and runs the workload on it.
func (s *session) resume(number int) (Result, error) {
	if state, err := readSampling(s.files, s.dir); err != nil {
		return Result{}, err
	} else if state != nil && number == 0 {
		return s.sample(state)
	}
	// The device keeps its trace writer, so that has to exist first.
	s.deviceOptions.Trace.Output = traceWriter{s}
	start, err := s.choose(s.store, s.dir, number, func(c *checkpoint.Checkpoint) (err error) {
		s.device, err = s.store.Restore(c, s.gpu, s.deviceOptions)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	var header checkpoint.Header
	if start != nil {
		header = start.Header
		s.console.Printf("resuming %s from checkpoint %d, %s", s.dir, start.Number, report.Position(&start.Device.Progress))
	} else if s.device, err = sim.New(s.gpu, s.deviceOptions); err != nil {
		return Result{}, err
	}
	if err := s.goOnFrom(&header); err != nil {
		return Result{}, err
	}
	return s.run()
}
