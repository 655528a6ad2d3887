package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/runner/internal/sample"
)

// summariseEstimate writes a sampled run's groups, and its estimate.
func (c *Console) summariseEstimate(s *Stats) {
	const longestName = 56
	e := s.Estimate
	if e.TimedWhole != "" {
		c.Printf("%s cycles on %s, exactly: everything was timed, because %s", humanize.Comma(e.Cycles), s.GPU, e.TimedWhole)
		return
	}
	groups := slices.Clone(e.Groups)
	slices.SortStableFunc(groups, func(a, b sample.Group) int { return cmp.Compare(b.Weight, a.Weight) })
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "weight\tlaunches\tkernel\tthread insts\test. cycles\tsample\ttimed\t")
	for _, g := range groups[:min(len(groups), maxRows)] {
		how := "whole"
		if g.Sample.Windows > 0 {
			how = strconv.Itoa(g.Sample.Windows) + " windows"
		}
		fmt.Fprintf(table, "%.1f%%\t%d\t%s\t%s\t%s\t%v\t%s\t\n",
			100*g.Weight, g.Launches, shortName(g.Name, longestName), humanize.Comma(g.ThreadInsts), humanize.Comma(g.Cycles), g.Sample.From, how)
	}
	if len(groups) > maxRows {
		fmt.Fprintf(table, "\t\tand %d more\t\t\t\t\t\n", len(groups)-maxRows)
	}
	_ = table.Flush() // a strings.Builder cannot fail
	c.write(text.String())
	c.Printf("estimate for %s: %s cycles ± %.1f%% (95%% interval %s to %s)",
		s.GPU, humanize.Comma(e.Cycles), 50*float64(e.High-e.Low)/float64(e.Cycles), humanize.Comma(e.Low), humanize.Comma(e.High))
	c.Printf("estimated IPC %.1f, L1 hits %s, L2 hits %s, DRAM %s", e.IPC, percent(float64(e.L1.Hits), float64(e.L1.Accesses)),
		percent(float64(e.L2.Hits), float64(e.L2.Accesses)), humanize.IBytes(uint64(sectorBytes*(e.DRAM.Reads+e.DRAM.Writes))))
	c.Printf("estimated occupancy %s; stats.json has the stalls and every other counter, each with its interval", percent(e.Occupancy, 1))
	if e.Energy != nil {
		c.Printf("estimated energy %s, at %.0f W", humanize.SIWithDigits(e.Energy.Joules, 2, "J"), e.Energy.Watts)
	}
	c.warnOfRaces(e.Races)
	c.Printf("timed %s%% of %s thread instructions, %s", twoDigits(100*float64(e.TimedThreadInsts)/float64(e.ThreadInsts)), si(float64(e.ThreadInsts)), saving(&s.Host))
}

// warnOfRaces names each kernel once.
func (c *Console) warnOfRaces(races []sample.Race) {
	named := map[string]bool{}
	for _, r := range races {
		if named[r.Kernel] {
			continue
		}
		named[r.Kernel] = true
		cause := "a data race, or reads the clock or an SM's number"
		if r.HasAtomics {
			cause = "a race, which may be only the order of its atomics"
		}
		c.Warn(fmt.Sprintf("kernel %s has %s: in launch %d, timing and the profile computed %s different words, the first at %#x. "+
			"The estimate is for the work that the profile did.", Printable(r.Kernel), cause, r.Launch, humanize.Comma(r.Words), r.Address))
	}
}

// saving compares the time that sampling took with that of a full run.
func saving(h *Host) string {
	text := fmt.Sprintf("in %s s", twoDigits(h.SampleSeconds))
	if h.ProfileSeconds > 0 {
		text += " with the profile"
	}
	if h.FullRunSeconds <= 0 || h.SampleSeconds <= 0 {
		return text
	}
	text += fmt.Sprintf("; a full run would take about %s s, ", twoDigits(h.FullRunSeconds))
	if h.FullRunSeconds <= h.SampleSeconds {
		return text + "so sampling saved nothing"
	}
	return text + twoDigits(h.FullRunSeconds/h.SampleSeconds) + " times as long"
}

// twoDigits writes a number with at least two significant digits, and no exponent.
func twoDigits(x float64) string {
	decimals := 0
	if x > 0 {
		decimals = max(1-int(math.Floor(math.Log10(x))), 0)
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// ShowSampling shows how many samples have been timed.
func (c *Console) ShowSampling(a *Activity) {
	c.shownAt = a.At
	c.show(a.String(), int64(a.SamplesDone), int64(a.SamplesWanted))
}
