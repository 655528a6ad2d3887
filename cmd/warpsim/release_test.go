package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/warpsim/warpsim/sim"
)

// firstRelease has runs that release 2aace6e wrote, what they were made from, and the statistics with which it finished them.
const (
	releases          = "../../runner/testdata/releases"
	firstRelease      = releases + "/2aace6e"
	firstReleaseModel = 1
)

func TestWhatAReleaseWroteIsNeverWrittenAgain(t *testing.T) {
	for dir, want := range map[string]string{
		releases + "/../format1": "h1:mB1l6YY4JroTpajtHEFxzFOnS2n4FWCRhr9l6WKU4a8=",
		firstRelease:             "h1:lQPwOfA2gfzSB/Le4ouGQmjVPsSH9WRBxrBg5Kejy4E=",
	} {
		if got, err := dirhash.HashDir(dir, "", dirhash.Hash1); got != want {
			t.Errorf("%s has changed (%s, %v); users have files like these, so put it back and change the code instead", dir, got, err)
		}
	}
}

// workspace is a directory with a copy of the first release's sources, and of one of its runs as "run".
type workspace struct {
	t   *testing.T
	dir string
}

func newWorkspace(t *testing.T, run string) workspace {
	t.Helper()
	w := workspace{t, t.TempDir()}
	w.check(os.CopyFS(w.dir, os.DirFS(filepath.Join(firstRelease, "sources"))))
	w.check(os.CopyFS(w.path("run"), os.DirFS(filepath.Join(firstRelease, "runs", run))))
	return w
}

func (w workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w workspace) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// run runs a command line that must end with a status and say some things, and returns all that it said.
func (w workspace) run(status int, line string, wanted ...string) string {
	w.t.Helper()
	words := strings.Fields(line)
	child := exec.Command(words[0], words[1:]...)
	child.Dir, child.Env = w.dir, append(os.Environ(), "WARPSIM_CACHE="+w.path("cache"))
	said, err := child.CombinedOutput()
	if child.ProcessState.ExitCode() != status || bytes.Contains(said, []byte("cannot be used")) {
		w.t.Fatalf("%s gives %v:\n%s", line, err, said)
	}
	for _, want := range wanted {
		if !bytes.Contains(said, []byte(want)) {
			w.t.Errorf("%s does not say %q:\n%s", line, want, said)
		}
	}
	return string(said)
}

// read does all that leaves a run as it is.
func (w workspace) read(run, kernel string) {
	w.t.Helper()
	w.run(0, "warpsim verify "+run, "is whole")
	w.run(0, "warpsim inspect "+run, "kernel")
	w.run(0, "warpsim report --per kernel "+run, kernel)
	w.run(0, "warpsim report --format html "+run, kernel)
}

// releasedStats is a stats.json, with the keys of its parts left as they are.
type releasedStats struct {
	Format     int
	GPU        string
	Complete   bool
	Kernels    []map[string]any
	Total      map[string]any
	Estimate   map[string]any
	Digest     string          `json:"memory_digest"`
	Status     int             `json:"exit_status"`
	Difference json.RawMessage `json:"first_difference"`
}

func (w workspace) stats(path string) (s releasedStats) {
	w.t.Helper()
	text, err := os.ReadFile(path)
	w.check(err)
	w.check(json.Unmarshal(text, &s))
	return s
}

// has checks that some figures are as the release had them. Later releases may have more.
func (w workspace) has(what string, got, want map[string]any) {
	w.t.Helper()
	for key, value := range want {
		if inner, isTable := value.(map[string]any); isTable {
			gotInner, _ := got[key].(map[string]any)
			w.has(what+"."+key, gotInner, inner)
		} else if !reflect.DeepEqual(got[key], value) {
			w.t.Errorf("%s.%s is %v, and the release has %v", what, key, got[key], value)
		}
	}
}

// computedTheSame checks what holds under every timing model: the results in memory, and the instructions that made them.
func (w workspace) computedTheSame(got, want *releasedStats) {
	w.t.Helper()
	if !got.Complete || got.Format != want.Format || got.GPU != want.GPU || got.Status != 0 || got.Difference != nil ||
		got.Digest != want.Digest || len(got.Kernels) != len(want.Kernels) {
		w.t.Fatalf("the run ends with\n%+v\nand the release's with\n%+v", got, want)
	}
	for i, k := range want.Kernels {
		counts := map[string]any{}
		for _, key := range []string{"name", "parent", "mode", "thread_insts", "warp_insts", "loads", "stores", "atomics"} {
			counts[key] = k[key]
		}
		w.has(fmt.Sprint("kernel ", i+1), got.Kernels[i], counts)
	}
}

// endsAsReleased compares a run that has been resumed, and said so much, with the same run as the release finished it.
func (w workspace) endsAsReleased(run, finished, said string) {
	w.t.Helper()
	w.run(0, "warpsim verify "+run, "is whole")
	got, want := w.stats(w.path(run+"/stats.json")), w.stats(filepath.Join(firstRelease, finished))
	w.computedTheSame(&got, &want)
	mixesModels := want.Total["mode"] == "timing" && sim.ModelVersion() != firstReleaseModel
	if strings.Contains(said, "empty caches") || strings.Contains(said, "caches keep their contents") != mixesModels ||
		strings.Contains(said, "the statistics mix the two") != mixesModels || strings.Contains(said, "2aace6e") != mixesModels {
		w.t.Errorf("under model %d, the resume says:\n%s", sim.ModelVersion(), said)
	}
	if strings.Contains(said, "another GPU") {
		w.t.Errorf("the release's gpu.toml is taken for another GPU:\n%s", said)
	}
	if !mixesModels {
		w.has("total (if the model has changed, raise its version)", got.Total, want.Total)
		return
	}
	// Whatever was timed before the stop still counts, and the new model adds to it.
	stopped := w.stats(filepath.Join(firstRelease, "runs", strings.TrimSuffix(filepath.Base(finished), ".json"), "stats.json"))
	w.has("kernel 1", got.Kernels[0], want.Kernels[0])
	if before, after := stopped.Total["cycles"].(float64), got.Total["cycles"].(float64); after <= before {
		w.t.Errorf("the run had %v cycles when it stopped, and ends with %v", before, after)
	}
}

// Each job also checks its own results, against a formula.
func TestTheReleasesStoppedJobsResume(t *testing.T) {
	for _, kernel := range []string{"textures", "heap", "recursion", "launches", "mbarrier"} {
		for mode, otherMode := range map[string]string{"functional": "timing", "timing": "functional"} {
			name := kernel + "-" + mode
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				w, finished := newWorkspace(t, name), "finished/"+name+".json"
				w.read("run", kernel)
				w.run(0, "warpsim inspect --stacks run", "tp: N")
				want := w.stats(filepath.Join(firstRelease, finished))

				// The first checkpoint of "launches" has children that are not queued yet.
				for fork, options := range map[string]string{"same": "--checkpoint 1", "other": "--mode " + otherMode} {
					w.run(0, "warpsim resume run --out "+fork+" "+options)
					got := w.stats(w.path(fork + "/stats.json"))
					if got.Digest != want.Digest || got.Total["thread_insts"] != want.Total["thread_insts"] || got.Difference != nil {
						t.Errorf("the fork with %s ends with %+v", options, got)
					}
				}
				w.endsAsReleased("run", finished, w.run(0, "warpsim resume run", "from checkpoint"))
			})
		}
	}
}

func TestTheReleasesStoppedProgramResumes(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t, "live")
	w.read("run", "scale")
	w.run(0, "warpsim dropin lib")
	w.run(0, "cc live.c -o live -Llib -l:libcuda.so.1")
	said := w.run(0, "warpsim resume run", "from checkpoint 1")
	w.endsAsReleased("run", "finished/live.json", said)

	// The program reads its factor of 25 from the standard input that the release kept.
	want := fmt.Sprintf("step 1: %d\nstep 2: %d\nstep 3: %d\n", 7+25*127, 7+50*127, 7+75*127)
	if kept, err := os.ReadFile(w.path("run/stdout.log")); string(kept) != want || strings.Contains(said, "arguments") {
		t.Errorf("its output is %q (%v), and the resume says:\n%s", kept, err, said)
	}
	w.run(0, "warpsim run run --out again")
	got, released := w.stats(w.path("again/stats.json")), w.stats(filepath.Join(firstRelease, "finished/live.json"))
	w.computedTheSame(&got, &released)
}

func TestTheReleasesSampledRunsGoOn(t *testing.T) {
	for name, c := range map[string]struct{ line, result string }{
		"sampled":         {"warpsim sample run --out again", "again"},
		"sampled-stopped": {"warpsim resume run", "run"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t, name)
			w.read("run", "repeat")
			said := w.run(0, c.line, "estimate for small")
			w.run(0, "warpsim verify "+c.result, "is whole")
			got, want := w.stats(w.path(c.result+"/stats.json")), w.stats(filepath.Join(firstRelease, "runs/sampled/stats.json"))
			w.computedTheSame(&got, &want)
			sameModel, redone := sim.ModelVersion() == firstReleaseModel, strings.Contains(said, " again\n")
			if c.result == "run" && !sameModel && !redone {
				t.Errorf("samples of two models are mixed:\n%s", said)
			}
			if sameModel && !redone {
				w.has("estimate", got.Estimate, want.Estimate)
			}

			// Under any model, the estimate is near a full run's cycles.
			w.run(0, "warpsim run "+c.result+" --out full")
			estimate, exact := got.Estimate["cycles"].(float64), w.stats(w.path("full/stats.json")).Total["cycles"].(float64)
			if estimate < 0.95*exact || estimate > 1.05*exact {
				t.Errorf("the estimate is %v cycles, and a full run has %v", estimate, exact)
			}
		})
	}
}

// The batch lacks its copy of the release's binary, to which it would otherwise hand over.
func TestTheReleasesBatchGoesOn(t *testing.T) {
	t.Parallel()
	const stoppedCell, functionalCell = "run/cells/short+small+l2.size=16KiB", "run/cells/heap+small+l2.size=8KiB"
	w := newWorkspace(t, "batch")
	w.run(0, "warpsim status run", "4 cells: 3 done, 1 stopped")
	w.run(0, "warpsim report run --format csv", "heap", "short", "16 KiB")
	w.run(0, "warpsim report run --format html", "short")
	w.run(0, "warpsim verify "+functionalCell, "is whole")
	w.read(stoppedCell, "repeat")
	w.run(0, "warpsim resume "+stoppedCell+" --out fork")

	w.run(exitBadInput, "warpsim batch study.toml --out run", "--this-build")
	kept := w.stats(w.path(functionalCell + "/stats.json"))
	w.run(0, "warpsim batch study.toml --out run --this-build", "build of 2 tasks changed", "4 cells: 4 done")
	if now := w.stats(w.path(functionalCell + "/stats.json")); !reflect.DeepEqual(now, kept) {
		t.Error("a functional cell has changed")
	}
	forked, redone := w.stats(w.path("fork/stats.json")), w.stats(w.path(stoppedCell+"/stats.json"))
	w.computedTheSame(&redone, &forked)
	if sim.ModelVersion() == firstReleaseModel {
		// A counter that the release lacked starts from zero in a fork of its checkpoint.
		released := w.stats(filepath.Join(firstRelease, "runs", strings.Replace(stoppedCell, "run", "batch", 1), "stats.json"))
		maps.DeleteFunc(forked.Total, func(key string, _ any) bool { return released.Total[key] == nil })
		w.has("total", redone.Total, forked.Total)
	}
}
