package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// spinTolerance is how far a survey's instruction count may be from the profile's. Beyond it warps were spinning
// on each other, which says nothing of how long they would if timed.
const spinTolerance = 0.03

// start is a checkpoint of the profile.
type start struct {
	number      int
	threadInsts int64
	bytes       int64 // of device memory
}

func (m *sampler) findStarts() error {
	numbers, err := m.store.Numbers()
	for _, n := range numbers {
		c, err := m.store.Load(n)
		if err == nil {
			err = m.store.CheckComplete(c)
		}
		if err != nil {
			m.Warn(fmt.Sprintf("checkpoint %d cannot be used, and is skipped: %v", n, err))
			continue
		}
		m.starts = append(m.starts, start{n, c.Device.Progress.ThreadInsts, int64(len(c.Memory)) * sim.ChunkSize})
	}
	return err
}

// workers is how many samples can be timed at once: each needs a thread, and a device of its own.
func (m *sampler) workers() int {
	each := int64(256 << 20)
	for _, s := range m.starts {
		each = max(each, 2*s.bytes)
	}
	return int(max(min(int64(m.deviceOptions.Threads), host.AvailableMemory()/each), 1))
}

// measureAll does jobs in parallel, and saves each as it ends.
func (m *sampler) measureAll(jobs []sample.Job) error {
	// The longest go first, so that none is left to run alone.
	slices.SortStableFunc(jobs, func(a, b sample.Job) int { return cmp.Compare(b.End-b.Start, a.End-a.Start) })
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	workers := min(m.workers(), len(jobs))
	var mutex sync.Mutex
	done, wanted := make(chan error, 1), len(m.state.Measured)+len(jobs)
	go func() {
		var pool errgroup.Group
		pool.SetLimit(workers)
		for i := range jobs {
			pool.Go(func() error {
				measured, err := m.measure(ctx, &jobs[i], max(m.deviceOptions.Threads/workers, 1))
				if err == nil {
					mutex.Lock()
					defer mutex.Unlock()
					m.state.Measured[jobs[i].Key()] = measured
					err = m.save()
				}
				if err != nil {
					cancel(err)
				}
				return err
			})
		}
		done <- pool.Wait()
	}()
	for tick := time.Tick(50 * time.Millisecond); ; {
		select {
		case err := <-done:
			return err
		case now := <-tick:
			if reason := m.reasonToStop(now, 0); reason != "" && ctx.Err() == nil {
				m.console.Printf("stopping: %s", reason)
				cancel(errStopped)
			}
			mutex.Lock()
			activity := report.Activity{At: now, SamplesDone: len(m.state.Measured), SamplesWanted: wanted}
			mutex.Unlock()
			m.showSampling(&activity)
		}
	}
}

// measure does a job on a device of its own. Which checkpoint that starts from has no effect on the result.
func (m *sampler) measure(ctx context.Context, j *sample.Job, threads int) (measured *sample.Measurement, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	basis := sample.BasisOf(m.gpu)
	before, windows := m.plan.WarmUp(j, &basis, int64(warmUpPerByte*m.gpu.L2.Size))
	if given := m.options.WarmUp; given != nil {
		before, windows = min(int64(*given), j.Start), int64(*given)
	}
	t := &trial{session: session{gpu: m.gpu, store: m.store}, context: ctx, job: j, warmFrom: j.Start - before, windowWarmUp: windows}
	journalAt, err := t.restore(m.starts, sim.Options{Threads: threads, Portable: m.options.Portable})
	if err != nil {
		return nil, err
	}
	err = checkpoint.ReadFile(m.files, m.path(rundir.Journal), func(file *io.SectionReader) error {
		return t.replay(command.NewReader(m.path(rundir.Journal), io.NewSectionReader(file, journalAt, file.Size()-journalAt)))
	})
	if err = errors.Join(err, t.device.Close()); err != nil {
		return nil, fmt.Errorf("timing the sample from %v: %w", j.Region().From, err)
	}
	if measured = t.measured; t.warmFrom > 0 || j.Survey != nil {
		basis.AllowForCold(j.Unit, measured)
	}
	uncut := j.Start == j.LaunchStart && j.End == j.LaunchEnd
	if s := measured.Survey; s != nil && (s.Windows == 0 || uncut && math.Abs(float64(s.WarpInsts)/float64(j.WarpInsts)-1) > spinTolerance) {
		if measured, err = m.measure(ctx, j.Whole(), threads); err == nil {
			measured.TimedThreadInsts += s.TimedThreadInsts
		}
	}
	return measured, err
}

// trial is the timing of one job.
type trial struct {
	session
	context                context.Context
	job                    *sample.Job
	warmFrom, windowWarmUp int64

	points   []sim.Point // still to come, in order
	timing   time.Duration
	measured *sample.Measurement
}

// restore makes the device, and returns where in the journal it stands.
func (t *trial) restore(starts []start, o sim.Options) (journalAt int64, err error) {
	t.points = []sim.Point{{Unit: sim.Insts, Count: t.warmFrom}}
	if o.Timed = func(int, string, int) bool { return t.job.Survey == nil }; t.job.Survey == nil {
		o.Regions = []sim.Region{t.job.Region()}
	} else {
		t.points = append(t.points, t.job.Region().From)
	}
	var latest start
	for _, s := range starts {
		// Some work must pass the caches by, or what is in them would depend on the checkpoint.
		if s.threadInsts < t.warmFrom && s.threadInsts > latest.threadInsts {
			latest = s
		}
	}
	if latest.number == 0 {
		if t.device, err = sim.New(t.gpu, o); err == nil && t.warmFrom == 0 {
			t.beginWarming()
		}
		return 0, err
	}
	c, err := t.store.Load(latest.number)
	if err != nil {
		return 0, err
	}
	t.device, err = sim.Restore(t.gpu, o, &c.Device)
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
		for !t.mayAct(c) {
			if err := t.step(); err != nil || t.measured != nil {
				return err
			}
		}
		switch {
		case c.Op == command.End:
			return errors.New("the recording ended before it: when it is timed, the work depends on the order of blocks or on the clock")
		case c.OnlyReads():
		default:
			if _, err := t.answer(c); err != nil {
				return err
			}
		}
	}
}

func (t *trial) step() error {
	began, before := time.Now(), t.device.Progress()
	reached, err := t.device.Advance(t.points[:min(len(t.points), 1)])
	if t.device.TakeFinished(); before.Current.Timed {
		t.timing += time.Since(began)
	}
	t.device.TakeOutput()
	switch {
	case err != nil:
		return err
	case len(reached) > 0 && t.job.Survey != nil && len(t.points) == 1:
		return t.survey()
	case len(reached) > 0:
		t.beginWarming()
	case t.job.Survey == nil && t.device.TimingOver():
		_, totals := t.device.Stats()
		r := &totals.Regions[0]
		timed := r.TimedThreadInsts + totals.WarmUp.FillInsts
		t.measured = &sample.Measurement{
			Cycles: float64(max(r.Cycles, 1)), TimedThreadInsts: timed, Traffic: r.Traffic,
			FullSeconds: t.timing.Seconds() * float64(r.TimedThreadInsts) / float64(max(timed, 1)),
		}
	}
	return context.Cause(t.context)
}

func (t *trial) beginWarming() {
	t.device.WarmFromHere()
	t.points = t.points[1:]
}

func (t *trial) survey() error {
	plan, last := *t.job.Survey, time.Now()
	plan.WarmUp = t.windowWarmUp
	result, err := t.device.Survey(plan, func(timed bool) error {
		if timed {
			t.timing += time.Since(last)
		}
		last = time.Now()
		return context.Cause(t.context)
	})
	t.measured = &sample.Measurement{
		Cycles: result.Cycles + result.LaunchCycles, TimedThreadInsts: result.TimedThreadInsts, Traffic: result.Traffic, Survey: &result,
		FullSeconds: t.timing.Seconds() * float64(t.job.End-t.job.Start) / float64(max(result.TimedThreadInsts, 1)),
	}
	return err
}
