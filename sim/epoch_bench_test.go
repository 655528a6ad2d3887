package sim_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim/internal/workers"
)

var recording = flag.String("recording", "../configs/jobs/heat/job.toml", "the job or the run directory that BenchmarkEpochs times")

// timeTable has the fastest that each part of a run has been. Runs repeat task for task,
// so taking the least of several leaves out the moments at which the host did something else.
type timeTable struct {
	threads int
	phases  []phaseTimes
	// serial is the time outside the parallel phases.
	serial float64
}

type phaseTimes struct {
	threads int
	tasks   []time.Duration
}

// measure runs the recording on one host thread, as if it had the table's number.
func (t *timeTable) measure(b *testing.B) {
	b.Helper()
	next, parallel := 0, time.Duration(0)
	workers.Observer = func(threads, tasks int, work func(task int)) {
		began := time.Now()
		if next == len(t.phases) {
			t.phases = append(t.phases, phaseTimes{threads: threads, tasks: slices.Repeat([]time.Duration{math.MaxInt64}, tasks)})
		}
		fastest, before := t.phases[next].tasks, time.Since(began)
		for task := range tasks {
			work(task)
			after := time.Since(began)
			fastest[task], before = min(fastest[task], after-before), after
		}
		next++
		parallel += before
	}
	defer func() { workers.Observer = nil }()
	result := must(new(runner.Runner).Run(b.Context(), *recording, &runner.Options{Out: b.TempDir(), Threads: t.threads, Mode: runner.Timing}))
	var stats struct {
		Host struct {
			SimSeconds float64 `json:"sim_seconds"`
		}
	}
	check(b, json.Unmarshal(must(os.ReadFile(filepath.Join(result.Dir, "stats.json"))), &stats))
	t.serial = min(t.serial, stats.Host.SimSeconds-parallel.Seconds())
}

// seconds is the serial part, and the slowest share of each phase if each task went to the thread that was free first.
func (t *timeTable) seconds() float64 {
	total := t.serial
	for _, phase := range t.phases {
		shares := make([]time.Duration, phase.threads)
		for _, took := range phase.tasks {
			shares[slices.Index(shares, slices.Min(shares))] += took
		}
		total += slices.Max(shares).Seconds()
	}
	return total
}

// BenchmarkEpochs gives the speed-ups that the serial part and the slowest share of each phase allow.
// They are bounds: they leave out waking the threads, and their contention for the host's caches and memory.
func BenchmarkEpochs(b *testing.B) {
	var tables []*timeTable
	for _, threads := range []int{1, 16, 64} {
		tables = append(tables, &timeTable{threads: threads, serial: math.Inf(1)})
	}
	for b.Loop() {
		for _, table := range tables {
			table.measure(b)
		}
	}
	alone := tables[0]
	b.ReportMetric(100*alone.serial/alone.seconds(), "%serial")
	for _, table := range tables[1:] {
		b.ReportMetric(alone.seconds()/table.seconds(), fmt.Sprint("bound-at-", table.threads))
	}
}
