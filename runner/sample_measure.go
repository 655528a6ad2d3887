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

	"github.com/warpsim/warpsim/checkpoint/disk"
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
		m.starts = append(m.starts, start{n, c.Device.Progress.ThreadInsts, int64(len(c.Device.Chunks)) * sim.ChunkSize})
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
	before, windows := m.plan.WarmUp(j, &basis, int64(m.options.warmUp(m.gpu)))
	if given := m.options.WarmUp; given != nil {
		before, windows = min(int64(*given), j.Start), int64(*given)
	}
	t := &trial{session: session{gpu: m.gpu, store: m.store}, context: ctx, job: j, warmFrom: j.Start - before, windowWarmUp: windows}
	journalAt, err := t.restore(m.starts, sim.Options{Threads: threads, Portable: m.options.Portable})
	if err != nil {
		return nil, err
	}
	err = disk.ReadFile(m.files, m.path(rundir.Journal), func(file *io.SectionReader) error {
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
