package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/warpsim/warpsim/sim"
)

// maxRanked is the length of a ranking.
const maxRanked = 8

// Region returns what was measured of a region, or nil if it never began.
func (s *Stats) Region(r sim.Region) *sim.RegionStats {
	for i := range slices.Backward(s.Regions) {
		if found := &s.Regions[i]; found.From == r.From.String() && found.To == r.To.String() {
			return found
		}
	}
	return nil
}

// RegionName says where a region lies.
func RegionName(r *sim.RegionStats) string {
	return fmt.Sprintf("from %s to %s", cmp.Or(r.From, "the start"), cmp.Or(r.To, "the end"))
}

// summariseTimed says how much of a run the timed statistics cover, unless that is all of it.
func (c *Console) summariseTimed(s *Stats) {
	for i := range s.Regions {
		r := &s.Regions[i]
		c.Printf("region %d, %s: %s cycles for %s thread instructions", i+1, RegionName(r), humanize.Comma(r.Cycles), humanize.Comma(r.TimedThreadInsts))
	}
	if t, w := s.Total.Timed, &s.WarmUp; t != nil && t.TimedThreadInsts < s.Total.ThreadInsts {
		c.Printf("cycles, IPC and the memory counters cover only the %.3g%% of the thread instructions that were timed; before those, %s warmed the caches and %s filled the pipelines",
			100*float64(t.TimedThreadInsts)/float64(s.Total.ThreadInsts), si(float64(w.FunctionalInsts)), si(float64(w.FillInsts)))
	}
	if s.EndedEarly {
		c.Printf("the run was ended after its last region")
	}
}

type ranked struct {
	name        string
	launches    int
	threadInsts int64
	largest     sim.Span
}

// Rank shows where a run's work is, by kernel and by marked range, with the options that would time it.
func (c *Console) Rank(s *Stats) {
	var kernels, ranges []ranked
	for _, g := range s.ByName {
		kernels = append(kernels, ranked{g.Name, g.Launches, g.ThreadInsts, g.Largest})
	}
	for _, r := range s.ByRange {
		ranges = append(ranges, ranked{r.Name, r.Launches, r.ThreadInsts, r.Largest})
	}
	if len(kernels) > 1 || len(kernels) == 1 && kernels[0].launches > 1 {
		c.rank("kernel", "launch", kernels, s.Total.ThreadInsts)
	}
	if len(ranges) > 0 {
		c.rank("range", "pass", ranges, s.Total.ThreadInsts)
	}
}

func (c *Console) rank(kind, instance string, list []ranked, total int64) {
	const longestName = 56
	slices.SortStableFunc(list, func(a, b ranked) int { return cmp.Compare(b.threadInsts, a.threadInsts) })
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "  work\tlaunches\t%s\tto time its largest %s\n", kind, instance)
	for _, r := range list[:min(len(list), maxRanked)] {
		fmt.Fprintf(table, "  %s\t%d\t%s\t--from %v --to %v\n", percent(float64(r.threadInsts), float64(total)), r.launches,
			shortName(strings.Join(strings.Fields(r.name), " "), longestName), sim.Point{ID: r.largest.First}, sim.Point{ID: r.largest.Last + 1})
	}
	_ = table.Flush() // a strings.Builder cannot fail
	c.write(text.String())
}
