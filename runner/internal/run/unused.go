package run

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/sim"
)

// reportUnused names the options that turned out to mean nothing in this run.
func (s *session) reportUnused(stats *report.Stats) {
	var kernels, ranges []string
	for _, g := range stats.ByName {
		kernels = append(kernels, g.Name)
	}
	for _, r := range stats.ByRange {
		ranges = append(ranges, r.Name)
	}
	progress := s.device.Progress()
	neverReached := func(point sim.Point) {
		hint := ""
		if point.Name != "" && !slices.Contains(kernels, point.Name) {
			hint = "; no kernel has that name" + input.Suggest(point.Name, kernels)
		}
		s.Warn(fmt.Sprintf("the point %v was never reached: the run had %d launches, %d thread instructions and %d timed cycles%s",
			point, progress.Launches, progress.ThreadInsts, progress.Cycles, hint))
	}
	for _, point := range s.stops.points {
		neverReached(point)
	}
	for _, r := range s.deviceOptions.Regions {
		switch found := stats.Region(r); {
		case found == nil:
			neverReached(r.From)
		case found.Unfinished:
			neverReached(r.To)
		case found.Cycles == 0:
			s.Warn(fmt.Sprintf("nothing was timed in the region %s", report.RegionName(found)))
		}
	}
	switch o := s.options; {
	case stats.Total.Timed != nil:
	case o.Range != "" && len(ranges) == 0:
		s.Warn(fmt.Sprintf("--range %s: the program launched nothing inside any range, so nothing was timed", o.Range))
	case o.Range != "":
		s.Warn(fmt.Sprintf("--range %s held none of the launches to be timed, so nothing was%s", o.Range, input.Suggest(o.Range, ranges)))
	case o.Kernels != "":
		s.Warn(fmt.Sprintf("--kernels %s matched none of the %d launches, so nothing was timed%s", o.Kernels, progress.Launches, input.Suggest(o.Kernels, kernels)))
	}
}
