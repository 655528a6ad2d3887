package run

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
	"github.com/warpsim/warpsim/sim"
)

const testJob = "testdata/mix.toml"

// TestMain seeds the property tests and keeps them quick, unless their flags say otherwise.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "20")); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// outcomeOf is all that a finished run has produced, outside of "host".
func outcomeOf(dir string) map[string]string {
	var stats map[string]json.RawMessage
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "stats.json"))), &stats); err != nil {
		panic(err)
	}
	outcome := map[string]string{}
	for key, value := range stats {
		outcome[key] = string(value)
	}
	delete(outcome, "host")
	for _, name := range []string{"trace.log", "outputs/noise.npy", "journal.cbor"} {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		outcome[name] = string(data)
	}
	return outcome
}

func runJob(dir string, o option.Options) Result {
	o.Out = dir
	return must(new(Runner).Run(context.Background(), testJob, &o))
}

func points(texts ...string) (list option.Points) {
	for _, text := range texts {
		var p sim.Point
		if err := p.UnmarshalText([]byte(text)); err != nil {
			panic(err)
		}
		list = append(list, p)
	}
	return list
}

func TestRandomStopsChangeNothing(t *testing.T) {
	t.Parallel()
	options := option.Options{Trace: "warp_scheduler,interconnect"}
	whole := runJob(t.TempDir(), options)
	want := outcomeOf(whole.Dir)
	if whole.Status != 0 || want["complete"] != "true" || want["trace.log"] == "" {
		t.Fatalf("got %+v", whole)
	}
	rapid.Check(t, func(r *rapid.T) {
		o := options
		o.StopAt = rapid.SliceOfN(rapid.Custom(func(r *rapid.T) sim.Point {
			p := sim.Point{ID: rapid.IntRange(1, 6).Draw(r, "kernel"), Unit: rapid.SampledFrom([]sim.Unit{sim.Start, sim.Insts, sim.Cycles, sim.Blocks}).Draw(r, "unit")}
			p.Count = rapid.Int64Range(0, map[sim.Unit]int64{sim.Insts: 9600, sim.Cycles: 600, sim.Blocks: 10}[p.Unit]).Draw(r, "count")
			return p
		}), 1, 5).Draw(r, "points")
		result := runJob(t.TempDir(), o)
		for stops := 0; result.Stopped; stops++ {
			if stops == len(o.StopAt) {
				r.Fatalf("the run stops at a point that is spent")
			}
			moved := filepath.Join(t.TempDir(), "moved")
			if err := os.Rename(result.Dir, moved); err != nil {
				r.Fatal(err)
			}
			result = must(new(Runner).Resume(context.Background(), moved, 0, &option.Options{Threads: 1 + stops}))
		}
		if diff := cmp.Diff(want, outcomeOf(result.Dir)); diff != "" {
			r.Fatal(diff)
		}
	})
}

// recoverRun finishes a run that has been cut short, as its user would.
func recoverRun(t *testing.T, dir string) map[string]string {
	t.Helper()
	var log strings.Builder
	r := &Runner{Log: &log}
	_, err := r.Resume(context.Background(), dir, 0, &option.Options{CheckpointEvery: new(input.Duration)})
	if errors.Is(err, input.ErrBad) { // it did not get as far as being a run
		_, err = r.Run(context.Background(), testJob, &option.Options{Out: dir})
	}
	if err != nil || strings.Contains(log.String(), "cannot be used") {
		t.Fatalf("%v\n%s", err, &log)
	}
	if _, err := Verify(dir); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return outcomeOf(dir)
}

func TestFailingOrLosingPowerAtEveryWriteLosesNothing(t *testing.T) {
	t.Parallel()
	want, random := outcomeOf(runJob(t.TempDir(), option.Options{}).Dir), rand.New(rand.NewPCG(1, 2))
	// With a checkpoint at every chance, old ones are pruned too.
	options, stride := option.Options{CheckpointEvery: new(input.Duration(1)), Threads: 1}, 1
	if testing.Short() {
		stride = 17
	}
	for _, powerLoss := range []bool{false, true} {
		for at := 1; ; at += stride {
			files, o := newFaultyFS(at, powerLoss), options
			o.Out = t.TempDir()
			_, err := (&Runner{files: files, inForeground: true}).Run(context.Background(), testJob, &o)
			if files.count < at {
				break
			}
			if err != nil && !errors.Is(err, errInjected) {
				t.Fatalf("failing operation %d gives %v", at, err)
			}
			if powerLoss {
				files.losePower(random)
			}
			// The checksum of stats.json is written a moment before the file.
			if _, err := Verify(o.Out); err != nil && rundir.IsRun(o.Out) && !strings.Contains(err.Error(), "stats.json is missing") {
				t.Errorf("operation %d, with power loss %v, looks like damage: %v", at, powerLoss, err)
			}
			if diff := cmp.Diff(want, recoverRun(t, o.Out)); diff != "" {
				t.Fatalf("after operation %d, with power loss %v: %s", at, powerLoss, diff)
			}
		}
	}
}

func TestADamagedCheckpointIsNamedAndSkipped(t *testing.T) {
	t.Parallel()
	want := outcomeOf(runJob(t.TempDir(), option.Options{}).Dir)
	for _, pattern := range []string{"checkpoints/000002.cbor", "data/memory-*"} {
		dir := runJob(t.TempDir(), option.Options{CheckpointAt: points("kernel=1,block=4"), StopAt: points("kernel=3,cycle=100")}).Dir
		for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
			data := must(os.ReadFile(path))
			data[len(data)/2] ^= 1
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var log strings.Builder
		r := &Runner{Log: &log}
		if _, err := Verify(dir); err == nil {
			t.Errorf("verify misses damage to %s", pattern)
		}
		for must(r.Resume(context.Background(), dir, 0, &option.Options{})).Stopped {
			log.WriteString("stopped again\n")
		}
		if diff := cmp.Diff(want, outcomeOf(dir)); diff != "" || !strings.Contains(log.String(), "checkpoint 2 cannot be used") {
			t.Errorf("after damage to %s: %s\n%s", pattern, diff, &log)
		}
	}
}

func TestPeriodicCheckpointsArePrunedAndThoseAtPointsKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must((&Runner{inForeground: true}).Run(context.Background(), testJob, &option.Options{Out: dir, CheckpointAt: points("kernel=1,block=3"), CheckpointEvery: new(input.Duration(1))}))
	store := must(checkpoint.Open(dir))
	numbers, packs := must(store.Numbers()), must(filepath.Glob(filepath.Join(dir, "data/memory-*")))
	if len(numbers) > 1+periodicKept || slices.Max(numbers) <= len(numbers) || must(store.Load(numbers[0])).Reason != "kernel=1,block=3" || len(packs) > len(numbers) {
		t.Errorf("there are the checkpoints %v and the packs %v", numbers, packs)
	}
	want := outcomeOf(dir)
	must(new(Runner).Resume(context.Background(), dir, numbers[0], &option.Options{CheckpointEvery: new(input.Duration)}))
	if _, err := Verify(dir); err != nil || !cmp.Equal(want, outcomeOf(dir)) {
		t.Errorf("resuming from an early checkpoint changes the run, or spoils the later ones: %v", err)
	}
}

func TestARecordingOrAForkGivesWhatTheJobWould(t *testing.T) {
	t.Parallel()
	ctx, r := context.Background(), new(Runner)
	timed := option.Options{Kernels: "4-", WarmUp: new(option.Count), Set: []string{"core.scheduler=lrr", "l2.filled_by_copies=false"}}
	want := outcomeOf(runJob(t.TempDir(), timed).Dir)
	original := runJob(t.TempDir(), option.Options{Mode: option.Functional, CheckpointAt: points("kernel=4")}).Dir
	before := outcomeOf(original)

	timed.Out = t.TempDir()
	must(r.Resume(ctx, original, 1, &timed))
	if diff := cmp.Diff(want, outcomeOf(timed.Out)) + cmp.Diff(before, outcomeOf(original)); diff != "" {
		t.Errorf("fork: %s", diff)
	}

	timed.Out, timed.StopAt = t.TempDir(), points("kernel=5,cycle=50")
	must(r.Run(ctx, original, &timed))
	if err := os.RemoveAll(original); err != nil {
		t.Fatal(err)
	}
	must(r.Resume(ctx, timed.Out, 0, &option.Options{}))
	want["outputs/noise.npy"] = "" // only the job knows of that
	if diff := cmp.Diff(want, outcomeOf(timed.Out)); diff != "" {
		t.Errorf("recording: %s", diff)
	}
}

func TestCancellingStopsAtACheckpoint(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	result := must(new(Runner).Run(ctx, testJob, &option.Options{Out: t.TempDir()}))
	if !result.Stopped || outcomeOf(result.Dir)["complete"] != "false" || recoverRun(t, result.Dir)["complete"] != "true" {
		t.Errorf("got %+v", result)
	}
}

func TestANewRunIgnoresWhatAKilledForkLeft(t *testing.T) {
	t.Parallel()
	want := outcomeOf(runJob(t.TempDir(), option.Options{}).Dir)
	dir := runJob(t.TempDir(), option.Options{Mode: option.Functional, StopAt: points("kernel=4")}).Dir
	if err := os.Remove(filepath.Join(dir, "run.cbor")); err != nil {
		t.Fatal(err)
	}
	if _, err := new(Runner).Run(t.Context(), testJob, &option.Options{Out: dir}); !errors.Is(err, input.ErrBad) {
		t.Errorf("a run that has lost only its settings is overwritten: %v", err)
	}
	if err := os.Remove(filepath.Join(dir, "stats.json")); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, outcomeOf(runJob(dir, option.Options{}).Dir)); diff != "" {
		t.Error(diff)
	}
}
