package batch

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/warpsim/warpsim/runner/internal/report"
)

const (
	// maxListed is the most tasks that are all listed without being asked for.
	maxListed = 100
	// silenceNoted is, in seconds, several times as long as a run that is well goes without a word.
	silenceNoted = 60
)

// Summary counts the cells in each state.
func (s *Status) Summary() string {
	var parts []string
	cells := 0
	for _, state := range []State{Done, Running, Queued, Stopped, Dead, Damaged, Failed, Blocked, Pending} {
		if n := s.Counts[state]; n > 0 {
			parts, cells = append(parts, fmt.Sprintf("%d %s", n, state)), cells+n
		}
	}
	return count(cells, "cell") + ": " + strings.Join(parts, ", ")
}

// WriteText writes a table for people. Of a large batch, it leaves out what needs no attention unless all is set.
func (s *Status) WriteText(to io.Writer, all bool) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "task\tstate\trestarts\ttime\tdetail")
	omitted := 0
	for _, t := range s.Tasks {
		if !all && len(s.Tasks) > maxListed && (t.State == Done || t.State == Pending || t.State == Queued || t.State == Blocked) {
			omitted++
			continue
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%v\t%s\n", report.Printable(t.Name), t.State, t.Restarts, report.Seconds(t.WallSeconds), t.detail())
	}
	if omitted > 0 {
		fmt.Fprintf(table, "and %d more, which --all lists\n", omitted)
	}
	fmt.Fprintln(table, s.Summary())
	return table.Flush()
}

func (t *TaskStatus) detail() string {
	var parts []string
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	cause, _, _ := strings.Cut(t.Cause, "\n")
	add(t.SlurmJob != "" && t.SlurmCluster == "", "job %s", t.SlurmJob)
	add(t.SlurmCluster != "", "job %s on %s", t.SlurmJob, t.SlurmCluster)
	add(cause != "", "%s", cause)
	add(t.Helping != "", "needs %s", t.Helping)
	add(t.Share > 0, "%.0f%% done", 100*t.Share)
	add(t.SecondsLeft > 0, "about %v to go", report.Seconds(t.SecondsLeft))
	add(t.Activity != nil, "%v", t.Activity)
	add(t.SilentSeconds > silenceNoted, "alive, but silent for %v", report.Seconds(t.SilentSeconds))
	return report.Printable(strings.Join(parts, "; "))
}

// WriteList writes the name and the state of each cell, and then a summary.
func (s *Status) WriteList(to io.Writer) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	for _, t := range s.Tasks {
		fmt.Fprintf(table, "%s\t%s\n", report.Printable(t.Name), t.State)
	}
	fmt.Fprintln(table, s.Summary())
	return table.Flush()
}
