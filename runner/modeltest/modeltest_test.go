package modeltest_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/runner/modeltest"
	"github.com/warpsim/warpsim/sim/model"
)

// everyThird lets each third turn pass. Where it counts them is what the tests vary.
type everyThird struct {
	place   string
	own     int64
	omitted int64 `state:"-"`
}

var sharedTurns atomic.Int64

func (p *everyThird) Pick(ready model.WarpSet, warps model.Warps) int {
	p.own++
	p.omitted++
	var turn int64
	switch p.place {
	case "instance":
		turn = p.own
	case "omitted":
		turn = p.omitted
	case "package":
		turn = sharedTurns.Add(1) * 0x9e3779b9 >> 20
	}
	if turn%3 == 0 {
		return model.None
	}
	return warps.Oldest(ready)
}

type withFunction struct {
	everyThird
	next func() int
}

// watcher counts all that a probe can see.
type watcher struct{ issues, l1Sectors, l2Sectors, filled, evictions *model.Counter }

func (w *watcher) Issued(*model.Issue) { w.issues.Add(1) }

func (w *watcher) Accessed(level model.Level, access *model.Access, _ model.Outcome) {
	counter := w.l1Sectors
	if level == model.L2 {
		counter = w.l2Sectors
	}
	counter.Add(int64(access.Sectors.Count()))
}

func (w *watcher) Filled(level model.Level, access *model.Access) {
	if level == model.L2 {
		w.filled.Add(int64(access.Sectors.Count()))
	}
}

func (w *watcher) Evicted(model.Level, model.Line, *model.Access) { w.evictions.Add(1) }

func init() {
	model.RegisterWarpScheduler("every_third", func(s model.Setup, _ model.SubCoreShape) model.WarpScheduler {
		return &everyThird{place: s.Word("place", "instance", "omitted", "package", "nowhere")}
	})
	model.RegisterWarpScheduler("with_function", func(model.Setup, model.SubCoreShape) model.WarpScheduler {
		return &withFunction{next: func() int { return 0 }}
	})
	model.RegisterProbe("watcher", func(s model.Setup, _ model.Place) model.Probe {
		s.Bool("unused", false)
		return &watcher{
			issues: s.Energy("issues", s.Float("picojoules", 0, 0, 10)), l1Sectors: s.Counter("l1"), l2Sectors: s.Counter("l2"),
			filled: s.Counter("filled"), evictions: s.Counter("evictions"),
		}
	})
	model.RegisterProbe("blind", func(model.Setup, model.Place) model.Probe { return &everyThird{} })
}

// recorder keeps what would fail a test.
type recorder struct {
	*testing.T
	complaints string
}

func (r *recorder) Errorf(format string, args ...any) { r.complaints += fmt.Sprintf(format, args...) }

func TestCheckTellsEachFaultOfAMechanism(t *testing.T) {
	t.Parallel()
	const scheduler = "core.scheduler=every_third core.scheduler_options.place="
	for settings, want := range map[string]string{
		scheduler + "instance":         "",
		scheduler + "omitted":          "stopped and resumed gives other statistics",
		scheduler + "package":          "a second run, on four host threads, gives other statistics",
		scheduler + "nowhere":          "deadlock or starvation",
		"core.scheduler=with_function": "the state of with_function cannot be checkpointed: *modeltest_test.withFunction.next is a func",
	} {
		r := &recorder{T: t}
		modeltest.Check(r, modeltest.Options{Set: strings.Fields(settings + " core.count=4"), Jobs: []string{"gather"}})
		if !strings.Contains(r.complaints, want) || want == "" && r.complaints != "" {
			t.Errorf("%s: got %q, want %q", settings, r.complaints, want)
		}
	}
}

func TestAProbeSeesWhatTheCountersCount(t *testing.T) {
	t.Parallel()
	settings := []string{"l2.filled_by_copies=false", "l2.size=1MiB"}
	plain := modeltest.Run(t, "gather", modeltest.Options{Set: settings})
	w := modeltest.Run(t, "gather", modeltest.Options{Set: append(settings, "probe=watcher", "probe_options.picojoules=2.5")})
	for name, want := range map[string]int64{
		"issues": w.Activity.Operations.Total(), "l1": w.L1.Accesses, "l2": w.L2.Accesses, "filled": w.DRAM.Reads, "evictions": w.L1.Evictions + w.L2.Evictions,
	} {
		if got := w.Policies["probe."+name]; got != want || want == 0 {
			t.Errorf("the probe counts %d %s, not %d", got, name, want)
		}
	}
	charged := 2.5e-12 * float64(w.Activity.Operations.Total())
	if added := w.Energy.Joules - plain.Energy.Joules; w.Cycles != plain.Cycles || added < 0.999*charged || added > 1.001*charged {
		t.Errorf("it takes %d cycles, not %d, and adds %v J, not %v", w.Cycles, plain.Cycles, added, charged)
	}
}

func TestParametersOfTheWrongKindAreRefusedByKey(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"probe=watcher probe_options.picojoules=11":                         "probe_options.picojoules: 11 is not a number from 0 to 10",
		"probe=watcher probe_options.picojoules=nan":                        "probe_options.picojoules: nan is not a number",
		"probe=watcher probe_options.unused=perhaps":                        `probe_options.unused: "perhaps" is not true or false`,
		"probe=watcher probe_options.other=0.5":                             "probe_options.other: watcher has no such parameter",
		"probe=watcher probe_options.unused=[1]":                            "unused: expected a number, a word, true or false",
		"probe=blind":                                                       "blind has none of the methods",
		"l1.prefetcher=stride l1.prefetcher_options.degree=1.5":             "l1.prefetcher_options.degree: 1.5 is not a whole number",
		"core.scheduler=every_third core.scheduler_options.place=elsewhere": "is not one of instance, omitted",
		"l2.prefetcher=markov":                                              `l2.prefetcher: "markov" is not one of next_line, stride`,
	} {
		if _, err := runner.GPU("v100", strings.Fields(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestARunWhoseSchedulerNeverChoosesEndsAndNamesIt(t *testing.T) {
	t.Parallel()
	settings := []string{"core.count=1", "core.sub_cores=1", "core.scheduler=every_third", "core.scheduler_options.place=nowhere"}
	_, err := new(runner.Runner).Run(t.Context(), "../../configs/jobs/thrash/job.toml", &runner.Options{Out: t.TempDir(), Set: settings})
	if err == nil || !strings.Contains(err.Error(), "a bug in an extension (core.scheduler=every_third), or else in warpsim: deadlock") {
		t.Errorf("got %v", err)
	}
}
