package run

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"reflect"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// Resume goes on from a checkpoint, or for 0 from the newest that is whole: in place or, with Options.Out, in a fork.
func (r *Runner) Resume(ctx context.Context, dir string, number int, o *option.Options) (result Result, err error) {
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
	if number == 0 && rundir.IsComplete(r.fs(), dir) {
		report.NewConsole(r.Log).Printf("%s has already finished", dir)
		return Result{Dir: dir}, nil
	}
	lock, err := rundir.Await(ctx, dir)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()
	saved.Options = o.Over(&saved.Options)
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
func checkSameModel(saved *settings, o *option.Options) error {
	was, now := saved.Options, o.Over(&saved.Options)
	core := func(o *option.Options) int { return *cmp.Or(o.TraceCore, new(int)) }
	same := cmp.Or(was.Mode, option.Timing) == cmp.Or(now.Mode, option.Timing) && was.TimesTheSameAs(&now) && was.Error == now.Error && reflect.DeepEqual(was.Seed, now.Seed) &&
		was.Trace == now.Trace && core(&was) == core(&now) && was.TraceCycles == now.TraceCycles
	if same && (o.GPU != "" || len(o.Set) > 0) {
		before, _, beforeErr := gpuconfig.Load(was.GPU, nil)
		after, _, afterErr := gpuconfig.Load(now.GPU, now.Set)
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
