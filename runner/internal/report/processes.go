package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/checkpoint/disk"
	"github.com/warpsim/warpsim/runner/internal/rundir"
)

// Process is what a run's statistics say of one of its other CUDA processes, whose own are in its run directory.
type Process struct {
	Name        string `json:"name"`
	Complete    bool   `json:"complete"`
	Launches    int    `json:"launches"`
	ThreadInsts int64  `json:"thread_insts"`
	// Cycles are those that were timed, or else the estimate's.
	Cycles    int64 `json:"cycles,omitempty"`
	Estimated bool  `json:"estimated,omitempty"`
}

// ReadProcess describes one of a run's peers.
func ReadProcess(run, name string) (Process, error) {
	var stats Stats
	dir := filepath.Join(run, rundir.Processes, name)
	if _, err := os.Stat(filepath.Join(dir, rundir.Stats)); err != nil {
		return Process{Name: name}, nil //nolint:nilerr // it has not stopped yet
	}
	err := ReadSummary(dir, &stats)
	stats.Complete = rundir.IsComplete(disk.OS(), dir)
	return stats.asProcess(name), err
}

func (s *Stats) asProcess(name string) Process {
	p := Process{Name: name, Complete: s.Complete, ThreadInsts: s.Total.ThreadInsts, Cycles: s.Total.Elapsed()}
	for _, g := range s.ByName {
		p.Launches += g.Launches
	}
	if s.Estimate != nil {
		p.Cycles, p.Estimated = s.Estimate.Cycles, s.Estimate.TimedWhole == ""
	}
	return p
}

// TimeBetweenProcesses is said wherever several are shown together.
const TimeBetweenProcesses = "each process has its own GPU and clock; communication and waiting between them are not modelled"

func (c *Console) summariseProcesses(s *Stats) {
	if len(s.Processes) == 0 {
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "process\tlaunches\tthread insts\tcycles\t")
	for _, p := range append([]Process{s.asProcess("main (above)")}, s.Processes...) {
		cycles := humanize.Comma(p.Cycles)
		switch {
		case p.Cycles == 0:
			cycles = "-"
		case p.Estimated:
			cycles = "about " + cycles
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t\n", p.Name, p.Launches, humanize.Comma(p.ThreadInsts), cycles)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	c.write(text.String())
	c.Printf("%s", TimeBetweenProcesses)
}

// Relay shows what another console has written.
func (c *Console) Relay(text string) {
	if text != "" {
		c.write(text)
	}
}
