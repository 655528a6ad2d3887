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

// phaseTimes adds up the parallel phases of a run whose tasks are timed one by one.
type phaseTimes struct {
	// whole is all their work, and slowest that of the thread that would finish each phase last.
	whole, slowest time.Duration
}

// observe gives each task to the thread that would be free first.
func (p *phaseTimes) observe(threads, tasks int, work func(task int)) {
	shares, began := make([]time.Duration, threads), time.Now()
	before := time.Duration(0)
	for task := range tasks {
		work(task)
		after := time.Since(began)
		shares[slices.Index(shares, slices.Min(shares))] += after - before
		before = after
	}
	p.slowest += slices.Max(shares)
	p.whole += time.Since(began)
}

// secondsOn times the recording on one host thread, as if it had so many. It returns the time outside
// the parallel phases, and the time of the whole run if each phase took as long as its slowest share.
func secondsOn(b *testing.B, threads int) (serial, all float64) {
	b.Helper()
	var phases phaseTimes
	workers.Observer = phases.observe
	defer func() { workers.Observer = nil }()
	result := must(new(runner.Runner).Run(b.Context(), *recording, &runner.Options{Out: b.TempDir(), Threads: threads, Mode: runner.Timing}))
	var stats struct {
		Host struct {
			SimSeconds float64 `json:"sim_seconds"`
		}
	}
	check(b, json.Unmarshal(must(os.ReadFile(filepath.Join(result.Dir, "stats.json"))), &stats))
	serial = stats.Host.SimSeconds - phases.whole.Seconds()
	return serial, serial + phases.slowest.Seconds()
}

// BenchmarkEpochs gives the speed-ups that the serial part and the slowest share of each phase allow.
// They are bounds: they leave out waking the threads, and their contention for the host's caches and memory.
func BenchmarkEpochs(b *testing.B) {
	threads := []int{1, 16, 64}
	serial, fastest := math.Inf(1), slices.Repeat([]float64{math.Inf(1)}, len(threads))
	for b.Loop() {
		for i, count := range threads {
			outside, all := secondsOn(b, count)
			serial, fastest[i] = min(serial, outside), min(fastest[i], all)
		}
	}
	b.ReportMetric(100*serial/fastest[0], "%serial")
	for i := 1; i < len(threads); i++ {
		b.ReportMetric(fastest[0]/fastest[i], fmt.Sprint("bound-at-", threads[i]))
	}
}
