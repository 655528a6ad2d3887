package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// The fixture is the job of format 1's, stopped by version 2 of the model while stores were waiting for the end of an epoch.
func TestFormat2ResumesAndForks(t *testing.T) {
	t.Parallel()
	const fixture, itsModel = "testdata/format2/run", 2
	check(t, new(runner.Runner).Verify(&strings.Builder{}, fixture))
	for _, o := range []*runner.Options{nil, {Mode: runner.Functional, Out: t.TempDir()}, {GPU: "a100", Out: t.TempDir()}} {
		dir := filepath.Join(t.TempDir(), "run")
		check(t, os.CopyFS(dir, os.DirFS(fixture)))
		resumed, _ := finishFixture(t, dir, braidTimedStop, o)
		if o != nil || sim.ModelVersion() != itsModel {
			continue
		}
		replayed := must(new(runner.Runner).Run(t.Context(), resumed.Dir, &runner.Options{Out: t.TempDir(), Kernels: "2-"}))
		if got, want := statisticsOf(t, resumed.Dir).Total.Cycles, statisticsOf(t, replayed.Dir).Total.Cycles; got != want {
			t.Errorf("the resume gives %d cycles, not %d; if the model has changed, raise timing.ModelVersion", got, want)
		}
	}
}
