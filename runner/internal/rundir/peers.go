package rundir

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Processes is the directory that has a run for each CUDA process but the main one, if there are several.
const Processes = "processes"

// PeersOf names the runs in a run's Processes, with their numbers in order.
func PeersOf(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, Processes)) // most runs have none
	for _, entry := range entries {
		if IsRun(filepath.Join(dir, Processes, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return names
}
