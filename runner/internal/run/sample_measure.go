package run

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/host"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

// setUpBench finds the profile's checkpoints. They only save time, so one that is damaged is left out.
func (m *sampler) setUpBench() error {
	m.bench = sample.Bench{Plan: m.plan, GPU: m.gpu, Options: m.options, Files: m.files, Journal: m.path(rundir.Journal), Store: m.store}
	return m.eachWhole(m.store, m.dir, func(c *checkpoint.Checkpoint) {
		m.bench.Starts = append(m.bench.Starts, sample.Start{Number: c.Number, ThreadInsts: c.Device.Progress.ThreadInsts})
		m.deviceBytes = max(m.deviceBytes, int64(len(c.Device.Chunks))*sim.ChunkSize)
	})
}

// workers is how many samples can be timed at once: each needs a thread, and a device of its own.
func (m *sampler) workers() int {
	return int(max(min(int64(m.deviceOptions.Threads), host.AvailableMemory()/max(256<<20, 2*m.deviceBytes)), 1))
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
				measured, err := m.bench.Measure(ctx, &jobs[i], max(m.deviceOptions.Threads/workers, 1))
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
