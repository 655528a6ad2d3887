package runner

import (
	"io"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/runner/internal/report/page"
)

// writeFigure draws a table's sources. Without a baseline, the first config is taken for it.
func (r *Runner) writeFigure(out io.Writer, t *report.Table, baseline map[string]string, stats []string, format page.FigureFormat) error {
	if len(stats) > 1 || len(stats) == 1 && strings.ContainsAny(stats[0], "*?[") {
		return input.Errorf("a figure shows one statistic, such as --stats energy.joules, or without --stats the speed-up")
	}
	stat := strings.ToLower(strings.Join(stats, ""))
	if stat != "" {
		stats = []string{stat, stat + "_*"} // the second finds the ends of its interval
	}
	if len(baseline) == 0 && len(t.Sources) > 0 {
		baseline = map[string]string{}
		for _, label := range t.Labels() {
			if label != report.JobLabel {
				baseline[label] = t.Sources[0].Labels[label]
			}
		}
	}
	if err := t.FillOptional(stats, stats[:min(len(stats), 1)]); err != nil {
		return err
	}
	if err := t.Compare(baseline); err != nil {
		return err
	}
	for _, note := range append(t.Notes, "the figure is relative to "+t.BaselineName()) {
		report.NewConsole(r.Log).Printf("%s", note)
	}
	return page.WriteFigure(out, t, stat, format)
}
