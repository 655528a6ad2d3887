package runner_test

import (
	"path/filepath"
	"testing"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner"
)

// A resume compares the hashes only under the same model, so this test compares them itself.
func TestTheReleasesConfigHashesStillMatch(t *testing.T) {
	t.Parallel()
	runs := filepath.Join(releases, "2aace6e", "runs")
	dirs := []string{fixture, filepath.Join(runs, "live"), filepath.Join(runs, "batch", "cells", "short+small+l2.size=16KiB")}
	for _, kernel := range []string{"textures", "heap", "recursion", "launches", "mbarrier"} {
		dirs = append(dirs, filepath.Join(runs, kernel+"-timing"))
	}
	for _, dir := range dirs {
		store, path := must(checkpoint.Open(dir)), filepath.Join(dir, "gpu.toml")
		numbers := must(store.Numbers())
		saved := must(store.Load(numbers[len(numbers)-1])).Device
		if saved.TimedOnAnotherGPU(must(runner.GPU(path, nil))) {
			t.Errorf("%s has another hash now; a key that it lacks must load as zero", path)
		}
		if !saved.TimedOnAnotherGPU(must(runner.GPU(path, []string{"l2.latency=77"}))) {
			t.Errorf("a change to %s is not noticed", path)
		}
	}
}
