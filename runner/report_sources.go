package runner

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/batch"
	"github.com/warpsim/warpsim/runner/internal/batch/study"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// The labels that tell apart the directories that were named.
const (
	runLabel   = "run"
	batchLabel = "batch"
)

// addPeers follows each run that has several processes with the others, as runs or jobs of their own.
func addPeers(t *report.Table) {
	var all []*report.Source
	for _, main := range t.Sources {
		all = append(all, main)
		for _, name := range rundir.PeersOf(main.Dir) {
			peer := *main
			peer.Dir, peer.Labels = filepath.Join(main.Dir, rundir.Processes, name), maps.Clone(main.Labels)
			if _, isRun := main.Labels[runLabel]; isRun {
				peer.Labels[runLabel] = peer.Dir
			} else {
				peer.Labels[study.JobLabel] += "/" + name
			}
			all = append(all, &peer)
		}
	}
	if len(all) > len(t.Sources) {
		t.Notes = append(t.Notes, report.TimeBetweenProcesses)
	}
	t.Sources = all
}

// addSources returns the baseline of the first batch.
func addSources(t *report.Table, dirs []string) (baseline map[string]string, err error) {
	defer addPeers(t)
	if len(dirs) == 0 {
		return nil, input.Errorf("there is nothing to report on")
	}
	runs := slices.DeleteFunc(slices.Clone(dirs), batch.Is)
	switch {
	case len(runs) == len(dirs):
		t.Axes = [][]string{{runLabel, study.GPULabel}}
		return nil, addRuns(t, runs)
	case len(runs) > 0:
		return nil, input.Errorf("%s is not a batch; report on batches or on runs, such as a batch's cells/*", runs[0])
	case len(dirs) > 1:
		t.Axes = [][]string{{batchLabel}}
	}
	for _, dir := range slices.Backward(dirs) {
		baseline, err = prependBatch(t, filepath.Clean(dir))
		if err != nil {
			return nil, err
		}
	}
	return baseline, nil
}

func addRuns(t *report.Table, dirs []string) error {
	for _, dir := range dirs {
		dir = filepath.Clean(dir)
		ending, err := report.ReadEnding(dir)
		if err != nil && !rundir.IsRun(dir) {
			return input.Errorf("%s is not the directory of a batch or a run", dir)
		} else if err != nil {
			return err
		}
		status := batch.OfRun(dir).Tasks[0]
		labels := map[string]string{runLabel: dir, study.GPULabel: ending.GPU}
		t.Sources = append(t.Sources, &report.Source{Dir: dir, Labels: labels, State: string(status.State), Cause: status.Cause})
	}
	return nil
}

func prependBatch(t *report.Table, dir string) (baseline map[string]string, err error) {
	d, err := batch.At(dir)
	if err != nil {
		return nil, err
	}
	plan, err := d.ReadPlan()
	if err != nil {
		return nil, err
	}
	for _, axis := range plan.Axes {
		known := t.Labels()
		axis = slices.DeleteFunc(axis, func(label string) bool { return slices.Contains(known, label) })
		if len(axis) > 0 {
			t.Axes = append(t.Axes, axis)
		}
	}
	var sources []*report.Source
	for i, status := range d.Results(plan).Tasks {
		if plan.Tasks[i].IsCell() {
			labels := map[string]string{batchLabel: dir}
			maps.Copy(labels, status.Labels)
			sources = append(sources, &report.Source{
				Dir: filepath.Join(dir, status.Name), Labels: labels, State: string(status.State), Cause: status.Cause, Unread: status.State != batch.Done,
			})
		}
	}
	t.Sources = append(sources, t.Sources...)
	return plan.Baseline, nil
}

// parseBaseline takes a directory or labels. A cell stands for its config, in every job.
func parseBaseline(t *report.Table, text string) (map[string]string, error) {
	labels, dir := map[string]string{}, filepath.Clean(text)
	for _, s := range t.Sources {
		switch {
		case s.Labels[runLabel] == dir:
			return map[string]string{runLabel: dir}, nil
		case s.Labels[batchLabel] == dir:
			return map[string]string{batchLabel: dir}, nil
		case s.Dir == dir || filepath.Base(s.Dir) == dir:
			for _, label := range t.ConfigLabels() {
				labels[label] = s.Labels[label]
			}
			return labels, nil
		}
	}
	for item := range strings.SplitSeq(text, ",") {
		label, value, found := strings.Cut(item, "=")
		if !found {
			return nil, input.Errorf("--baseline %s is neither one of the runs nor labels such as gpu=v100,l2.size=6MiB", text)
		}
		labels[strings.ToLower(strings.TrimSpace(label))] = strings.TrimSpace(value)
	}
	return labels, nil
}
