package run

import (
	"errors"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/option"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

var flipRounds = flag.Int("flips", 1, "how many `rounds` of bit flips each file of a run gets")

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// flip inverts one bit of a file, counted modulo its size.
func flip(t *testing.T, path string, bit uint) {
	t.Helper()
	data := must(os.ReadFile(path))
	data[bit/8%uint(len(data))] ^= 1 << (bit % 8)
	check(t, os.WriteFile(path, data, 0o600))
}

// filesOf lists every file of a run that has a bit to flip.
func filesOf(t *testing.T, dir string) (names []string) {
	t.Helper()
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && must(entry.Info()).Size() > 0 {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// finish resumes a run until it has ended, past any point that has to be reached again.
func finish(t *testing.T, r *Runner, dir string) error {
	t.Helper()
	for {
		result, err := r.Resume(t.Context(), dir, 0, &option.Options{})
		if err != nil || !result.Stopped {
			return err
		}
	}
}

// use makes a finished run from a run directory, and returns where that is.
type use func(t *testing.T, dir string) (string, error)

func resuming(t *testing.T, dir string) (string, error) {
	t.Helper()
	return dir, finish(t, new(Runner), dir)
}

func forking(t *testing.T, dir string) (string, error) {
	t.Helper()
	result, err := new(Runner).Resume(t.Context(), dir, 0, &option.Options{Out: t.TempDir()})
	return result.Dir, err
}

func replayingIn(mode option.Mode) use {
	return func(t *testing.T, dir string) (string, error) {
		t.Helper()
		result, err := new(Runner).Run(t.Context(), dir, &option.Options{Out: t.TempDir(), Mode: mode})
		return result.Dir, err
	}
}

// flippedRun is a run whose bits are flipped, with the uses that can be made of it. Resuming comes last, since it changes the run.
type flippedRun struct {
	dir   string
	uses  []use
	whole []map[string]string // the outcome of each use, without any flip
}

// checkUses requires each use of a run with a flipped bit to fail, or to give what it would have given anyway.
func (f *flippedRun) checkUses(t *testing.T, name string, bit uint, mayFail bool) {
	t.Helper()
	dir := copyOf(t, f.dir)
	flip(t, filepath.Join(dir, name), bit)
	for i, use := range f.uses {
		made, err := use(t, dir)
		if err != nil {
			if !mayFail || strings.Contains(err.Error(), "has a bug") {
				t.Errorf("with bit %d of %s flipped, use %d gives %v", bit, name, i, err)
			}
		} else if diff := cmp.Diff(f.whole[i], outcomeOf(made)); diff != "" {
			t.Errorf("with bit %d of %s flipped, use %d gives other results: %s", bit, name, i, diff)
		}
	}
}

// checkFlips tries many flips on Verify, which is quick. The uses get one of them, and any that Verify lets pass.
func (f *flippedRun) checkFlips(t *testing.T, name string, random *rand.Rand) {
	t.Helper()
	path, verified := filepath.Join(f.dir, name), 6
	if testing.Short() || slices.Contains([]string{"lock", rundir.Progress, rundir.Timeline}, filepath.Base(name)) {
		verified = 1
	}
	for i := range verified {
		bit := uint(random.Uint32())
		flip(t, path, bit)
		_, damage := Verify(f.dir)
		flip(t, path, bit)
		if damage == nil || i == 0 && !testing.Short() {
			f.checkUses(t, name, bit, damage != nil)
		}
	}
}

func TestEveryFlippedBitIsCaughtOrHarmless(t *testing.T) {
	t.Parallel()
	early, late := points("kernel=2,block=4"), points("kernel=3,cycle=100")
	recording := runJob(t.TempDir(), option.Options{Mode: option.Functional}).Dir
	for kind, c := range map[string]struct {
		source  string
		options option.Options
		uses    []use
	}{
		"finished":        {testJob, option.Options{CheckpointAt: late, Trace: "warp_scheduler"}, []use{forking, replayingIn(option.Timing), resuming}},
		"stopped":         {testJob, option.Options{CheckpointAt: early, StopAt: late, Trace: "warp_scheduler"}, []use{forking, resuming}},
		"stopped replay":  {recording, option.Options{StopAt: late}, []use{forking, resuming}},
		"sampled":         {sampledJob, option.Options{Mode: option.Sampled, Error: 0.1}, []use{replayingIn(option.Sampled), resuming}},
		"sampled as full": {testJob, option.Options{Mode: option.Sampled}, []use{resuming}},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c.options.Out = t.TempDir()
			f := &flippedRun{dir: must(new(Runner).Run(t.Context(), c.source, &c.options)).Dir, uses: c.uses}
			must(Verify(f.dir))
			if timedWhole := rundir.IsRun(filepath.Join(f.dir, rundir.FullRun)); timedWhole != (kind == "sampled as full") {
				t.Fatalf("that everything was timed is %v", timedWhole)
			}
			spare := copyOf(t, f.dir)
			for _, use := range f.uses {
				f.whole = append(f.whole, outcomeOf(must(use(t, spare))))
			}
			random := rand.New(rand.NewPCG(1, 2))
			for _, name := range slices.Repeat(filesOf(t, f.dir), *flipRounds) {
				f.checkFlips(t, name, random)
			}
		})
	}
}

func TestABadByteInALogCostsNoCheckpoint(t *testing.T) {
	t.Parallel()
	want := outcomeOf(runJob(t.TempDir(), option.Options{}).Dir)
	stopped := runJob(t.TempDir(), option.Options{CheckpointAt: points("kernel=3"), StopAt: points("kernel=6,cycle=100")}).Dir
	for _, name := range []string{rundir.Kernels, rundir.Journal} {
		dir := copyOf(t, stopped)
		flip(t, filepath.Join(dir, name), 80)
		fork := must(forking(t, dir))
		var log strings.Builder
		check(t, finish(t, &Runner{Log: &log}, dir))
		if said := log.String(); !strings.Contains(said, name) || !strings.Contains(said, "from checkpoint 2, ") {
			t.Errorf("after damage to %s, the resume says:\n%s", name, said)
		}
		if diff := cmp.Diff(want, outcomeOf(dir)) + cmp.Diff(want, outcomeOf(fork)); diff != "" {
			t.Errorf("after damage to %s: %s", name, diff)
		}
		must(Verify(dir))
	}
}

func TestAResumeRepairsAFinishedRun(t *testing.T) {
	t.Parallel()
	for _, mode := range []option.Mode{option.Timing, option.Sampled} {
		finished := runJob(t.TempDir(), option.Options{Mode: mode}).Dir
		for _, name := range []string{rundir.Stats, rundir.Journal, rundir.Kernels, rundir.ChecksumList, "outputs/noise.npy"} {
			dir := copyOf(t, finished)
			flip(t, filepath.Join(dir, name), 1000)
			if _, err := Verify(dir); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("in %s mode, verify says of a damaged %s: %v", mode, name, err)
			}
			check(t, finish(t, new(Runner), dir))
			if _, err := Verify(dir); err != nil || !cmp.Equal(outcomeOf(finished), outcomeOf(dir)) {
				t.Errorf("in %s mode, %s is not repaired: %v", mode, name, err)
			}
		}
	}
}

func TestAnEditedGPUIsRefusedAndALostOnePutBack(t *testing.T) {
	t.Parallel()
	dir := runJob(t.TempDir(), option.Options{StopAt: points("kernel=3,cycle=100")}).Dir
	path := filepath.Join(dir, rundir.GPU)
	check(t, os.WriteFile(path, []byte("extends = \"a100\"\n"), 0o600))
	for _, use := range []use{forking, resuming} {
		if _, err := use(t, dir); !errors.Is(err, input.ErrBad) || !strings.Contains(err.Error(), "--gpu EDITED.toml") {
			t.Errorf("an edited GPU gives %v", err)
		}
	}
	if err := rundir.CheckResults(disk.OS(), dir); !errors.Is(err, rundir.ErrChanged) {
		t.Errorf("the check for a report gives %v", err)
	}
	check(t, os.Remove(path))
	if diff := cmp.Diff(outcomeOf(runJob(t.TempDir(), option.Options{}).Dir), outcomeOf(must(resuming(t, dir)))); diff != "" {
		t.Error(diff)
	}
}
