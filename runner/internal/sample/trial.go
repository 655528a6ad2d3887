package sample

import (
	"context"
	"errors"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// trial is the timing of one job.
type trial struct {
	command.Executor
	context                context.Context
	job                    *Job
	warmFrom, windowWarmUp int64

	points   []sim.Point // still to come, in order
	timing   time.Duration
	measured *Measurement
}

// restore makes the device, and returns where in the journal it stands.
func (t *trial) restore(starts []Start, o sim.Options) (journalAt int64, err error) {
	t.points = []sim.Point{{Unit: sim.Insts, Count: t.warmFrom}}
	if o.Timed = t.job.Survey == nil; o.Timed {
		o.Regions = []sim.Region{t.job.Region()}
	} else {
		t.points = append(t.points, t.job.Region().From)
	}
	var latest Start
	for _, s := range starts {
		// Some work must pass the caches by, or what is in them would depend on the checkpoint.
		if s.ThreadInsts < t.warmFrom && s.ThreadInsts > latest.ThreadInsts {
			latest = s
		}
	}
	if latest.Number == 0 {
		if t.Device, err = sim.New(t.GPU, o); err == nil && t.warmFrom == 0 {
			err = t.beginWarming()
		}
		return 0, err
	}
	c, err := t.Store.Load(latest.Number)
	if err != nil {
		return 0, err
	}
	t.Device, err = sim.Restore(t.GPU, o, c.Device)
	return c.Logs[rundir.Journal].Bytes, err
}

// replay gives the device the profile's commands until the job is done.
func (t *trial) replay(journal *command.Reader) error {
	for {
		record, err := journal.Next()
		if err != nil {
			return err
		}
		c := &record.Command
		for !t.Ready(c) {
			if err := t.step(); err != nil || t.measured != nil {
				return err
			}
		}
		switch {
		case c.Op == command.End:
			return errors.New("the recording ended before it: when it is timed, the work depends on the order of blocks or on the clock")
		case c.OnlyReads():
		default:
			if _, err := t.Answer(c); err != nil {
				return err
			}
		}
	}
}

func (t *trial) step() error {
	began, before := time.Now(), t.Device.Progress()
	reached, err := t.Device.Advance(t.points[:min(len(t.points), 1)])
	if t.Device.TakeFinished(); before.Current.Timed {
		t.timing += time.Since(began)
	}
	t.Device.TakeOutput()
	switch {
	case err != nil:
		return err
	case len(reached) > 0 && t.job.Survey != nil && len(t.points) == 1:
		return t.survey()
	case len(reached) > 0:
		return t.beginWarming()
	case t.job.Survey == nil && t.Device.TimingOver():
		_, totals := t.Device.Stats()
		r := &totals.Regions[0]
		timed := r.TimedThreadInsts + totals.WarmUp.FillInsts
		t.measured = &Measurement{
			Cycles: float64(max(r.Cycles, 1)), TimedThreadInsts: timed, Traffic: r.Traffic,
			FullSeconds: t.timing.Seconds() * float64(r.TimedThreadInsts) / float64(max(timed, 1)),
		}
	}
	return context.Cause(t.context)
}

func (t *trial) beginWarming() error {
	t.points = t.points[1:]
	return t.Device.WarmFromHere()
}

func (t *trial) survey() error {
	plan, last := *t.job.Survey, time.Now()
	plan.WarmUp = t.windowWarmUp
	result, err := t.Device.Survey(&plan, func(timed bool) error {
		if timed {
			t.timing += time.Since(last)
		}
		last = time.Now()
		return context.Cause(t.context)
	})
	if err != nil {
		return err
	}
	t.measured = &Measurement{
		Cycles: result.Cycles + result.LaunchCycles, TimedThreadInsts: result.TimedThreadInsts, Traffic: result.Traffic, Survey: result,
		FullSeconds: t.timing.Seconds() * float64(t.job.End-t.job.Start) / float64(max(result.TimedThreadInsts, 1)),
	}
	return nil
}
