// Package modeltest tests mechanisms that have been registered with package model, in whole runs of small jobs.
package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/warpsim/warpsim/configs"
	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

// Options say what to test.
type Options struct {
	_ struct{}
	// GPU is a preset or a file, and by default v100. Set chooses the mechanism on it, as in "l1.prefetcher=stride".
	GPU string
	Set []string
	// Jobs are for Check. Each is a job file, or the name of one that `warpsim examples` writes.
	// The default is gather, strided and thrash.
	Jobs []string
}

// mostSlowdown is how many times as long as usual a job may take before it counts as stuck.
const mostSlowdown = 50

// Run runs a job, which is named as in Options.Jobs, and returns its total.
// The test fails if the job's results are wrong, or if it gets stuck.
func Run(tb testing.TB, job string, o Options) *sim.Work {
	tb.Helper()
	trial, err := newTrial(tb, job, &o)
	if err != nil {
		tb.Fatalf("%s: %v", job, err)
	}
	whole, err := trial.run(runner.Options{Threads: 1})
	if err != nil {
		tb.Fatalf("%s: %v", job, err)
	}
	return &whole.Total
}

// Check fails the test unless, for each job, a mechanism
//   - lets it finish with the right results, in at most 50 times the cycles that it takes without Options.Set;
//   - gives the same statistics on one host thread as on several;
//   - gives the same again if the run is stopped and resumed several times, with or without warming.
func Check(tb testing.TB, o Options) {
	tb.Helper()
	jobs := o.Jobs
	if len(jobs) == 0 {
		jobs = []string{"gather", "strided", "thrash"}
	}
	for _, job := range jobs {
		trial, err := newTrial(tb, job, &o)
		if err == nil {
			err = trial.check()
		}
		if err != nil {
			tb.Errorf("%s: %v", job, err)
		}
	}
}

// trial is one job with one mechanism.
type trial struct {
	tb      testing.TB
	path    string
	options *Options
	// stuckAt is the cycle by which it must have finished.
	stuckAt sim.Point
}

// outcome is the part of stats.json that has to be the same each time.
type outcome struct {
	sim.Totals
	Kernels      []sim.KernelStats `json:"kernels"`
	MemoryDigest string            `json:"memory_digest"`
}

func newTrial(tb testing.TB, job string, o *Options) (*trial, error) {
	tb.Helper()
	path := job
	if _, err := fs.Stat(configs.Examples(), "jobs/"+job+"/job.toml"); err == nil {
		dir := tb.TempDir()
		path = filepath.Join(dir, "jobs", job, "job.toml")
		err := os.CopyFS(dir, configs.Examples())
		if err != nil {
			return nil, err
		}
	}
	plain := trial{tb: tb, path: path, options: &Options{GPU: o.GPU}, stuckAt: sim.Point{Unit: sim.Cycles, Count: 1 << 40}}
	usual, err := plain.run(runner.Options{Threads: 1})
	if err != nil {
		return nil, fmt.Errorf("without the mechanism: %w", err)
	}
	if usual.Total.Timed == nil {
		return nil, errors.New("the job times nothing")
	}
	return &trial{tb: tb, path: path, options: o, stuckAt: sim.Point{Unit: sim.Cycles, Count: mostSlowdown * usual.Total.Cycles}}, nil
}

func (r *trial) check() error {
	whole, err := r.run(runner.Options{Threads: 1})
	if err != nil {
		return err
	}
	err = r.compare(whole, runner.Options{Threads: 4},
		"a second run, on four host threads, gives other statistics; look for what instances share, such as a package's variable, and for ranges over maps")
	if err != nil {
		return err
	}

	const lostState = "a run that is stopped and resumed gives other statistics; look for state outside the instance, or in a field that is tagged to be left out"
	var stops runner.Points
	for fifth := range int64(4) {
		stops = append(stops, sim.Point{Unit: sim.Insts, Count: whole.Total.ThreadInsts * (fifth + 1) / 5})
	}
	err = r.compare(whole, runner.Options{Threads: 1, StopAt: stops}, lostState)
	if err != nil {
		return err
	}

	warming := runner.Options{Threads: 1, From: sim.Point{Unit: sim.Insts, Count: whole.Total.ThreadInsts / 2}}
	warmed, err := r.run(warming)
	if err != nil {
		return fmt.Errorf("after warming: %w", err)
	}
	warming.StopAt = stops
	return r.compare(warmed, warming, "with warming, "+lostState)
}

func (r *trial) compare(want *outcome, o runner.Options, complaint string) error {
	const mostLines = 40
	got, err := r.run(o)
	if err != nil {
		return err
	}
	if difference := gocmp.Diff(want, got); difference != "" {
		lines := strings.Split(difference, "\n")
		return fmt.Errorf("%s:\n%s", complaint, strings.Join(lines[:min(len(lines), mostLines)], "\n"))
	}
	return nil
}

// run runs the job to its end, and resumes it after each stop.
func (r *trial) run(o runner.Options) (*outcome, error) {
	o.Out, o.GPU, o.Set = r.tb.TempDir(), r.options.GPU, r.options.Set
	o.StopAt = append(slices.Clone(o.StopAt), r.stuckAt)
	var log strings.Builder
	runs := runner.Runner{Log: &log}
	result, err := runs.Run(r.tb.Context(), r.path, &o)
	for ; err == nil; result, err = runs.Resume(r.tb.Context(), o.Out, 0, nil) {
		got, err := readOutcome(o.Out)
		switch {
		case err != nil || !result.Stopped && result.Status == 0:
			return got, err
		case !result.Stopped:
			return nil, fmt.Errorf("its results are wrong:\n%s", log.String())
		case got.Total.Elapsed()+got.WarmUp.FillCycles >= r.stuckAt.Count:
			return nil, fmt.Errorf("deadlock or starvation: it has not finished after %d cycles, which is %d times as long as usual", r.stuckAt.Count, mostSlowdown)
		}
	}
	return nil, err
}

func readOutcome(dir string) (*outcome, error) {
	o := &outcome{}
	text, err := os.ReadFile(filepath.Join(dir, rundir.Stats))
	return o, cmp.Or(err, json.Unmarshal(text, o))
}
