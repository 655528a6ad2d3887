package sample_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/gpuconfig"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/run"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/runner/internal/sample"
	"github.com/warpsim/warpsim/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// benchOf profiles a job that has many small launches and one large one, and returns the jobs of its first round.
func benchOf(t *testing.T) (*sample.Bench, []sample.Job) {
	t.Helper()
	options := &option.Options{Mode: option.Sampled, Error: 0.1, Threads: 1, Out: t.TempDir()}
	dir := must(new(run.Runner).Run(t.Context(), "../run/testdata/sampled.toml", options)).Dir
	gpu, _, err := gpuconfig.Load(filepath.Join(dir, rundir.GPU), nil)
	if err != nil {
		t.Fatal(err)
	}
	journal, kernels := must(os.Open(filepath.Join(dir, rundir.Journal))), must(os.Open(filepath.Join(dir, rundir.Kernels)))
	store := must(checkpoint.Open(dir))
	t.Cleanup(func() { must(0, errors.Join(journal.Close(), kernels.Close(), store.Close())) })
	profile := sample.NewProfile(sample.BasisOf(gpu), sample.BasisOf(gpu), &sim.Options{Timed: true})
	host := sample.NewHost(command.NewReader(journal.Name(), journal))
	must(0, report.ReadLog(kernels, func(k *sim.KernelStats) { must(0, profile.Add(k, host.Next)) }))
	plan := must(sample.NewPlan(profile, &sample.Design{Basis: profile.Basis, Error: 0.1}, nil))
	bench := &sample.Bench{
		GPU: gpu, Options: options, Files: disk.OS(), Journal: journal.Name(), Store: store,
		Unfinished: t.TempDir(), Warn: func(message string) { t.Error(message) },
	}
	return bench, plan.Next()
}

// slot is a queue's, which ends once a job has looked at it so often.
type slot struct {
	context.Context //nolint:containedctx // it is one
	looksLeft       int
}

func (s *slot) Err() error {
	s.looksLeft--
	if s.looksLeft < 0 {
		return context.Canceled
	}
	return nil
}

func TestAJobGoesOnExactlyInSlotsThatAreTooShortForIt(t *testing.T) {
	t.Parallel()
	const unlimited, slots = 1 << 30, 9
	bench, jobs := benchOf(t)
	oneThread, surveys := func() int { return 1 }, 0
	for _, j := range jobs {
		long := &slot{context.Background(), unlimited}
		want := must(bench.Measure(long, &j, oneThread))
		looks := max((unlimited-long.looksLeft)/slots, 2)
		got, err := bench.Measure(&slot{context.Background(), looks}, &j, oneThread)
		attempts := 1
		for ; errors.Is(err, context.Canceled) && attempts < 3*slots; attempts++ {
			got, err = bench.Measure(&slot{context.Background(), looks}, &j, oneThread)
		}
		if err != nil || attempts < 3 {
			t.Fatalf("after %d attempts: %v", attempts, err)
		}
		for i := range want {
			got[i].FullSeconds = want[i].FullSeconds
			if !reflect.DeepEqual(got[i], want[i]) {
				t.Errorf("launch %d: got %+v, want %+v", j.Samples[i].First, got[i], want[i])
			}
		}
		if want[0].Survey != nil {
			surveys++
		}
	}
	if surveys != 1 || len(jobs) < 2 {
		t.Errorf("of %d jobs, %d are surveys", len(jobs), surveys)
	}
}
