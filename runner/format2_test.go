package runner_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner"
	"github.com/warpsim/warpsim/sim"
)

// The fixtures are the job of format 1's, stopped by versions 2 and 4 of the model in the middle of an epoch.
func TestFormat2ResumesAndForks(t *testing.T) {
	t.Parallel()
	resumeAndForkFormat2(t, "testdata/format2/run", 2)
	resumeAndForkFormat2(t, "testdata/format2/model-4", 4)
}

func resumeAndForkFormat2(t *testing.T, fixture string, itsModel int) {
	t.Helper()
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
