package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/report"
	"github.com/warpsim/warpsim/sim"
)

const (
	// profilerRange is the name of the range from cudaProfilerStart to cudaProfilerStop.
	profilerRange = "cudaProfilerStart"
	// warmUpPerByte, times the size of L2, is the default warm-up. Code that takes longer to fill the cache hardly depends on it.
	warmUpPerByte = 64
)

var errTimingOver = errors.New("the last region has ended")

// Count is a number of thread instructions, written like 400000000 or 4e8.
type Count int64

// UnmarshalText reads a count.
func (c *Count) UnmarshalText(text []byte) error {
	var p sim.Point
	if err := p.UnmarshalText(fmt.Appendf(nil, "%s=%s", sim.Insts, text)); err != nil {
		return fmt.Errorf("%q is not a number of thread instructions; write it like 400000000 or 4e8", text)
	}
	*c = Count(p.Count)
	return nil
}

// MarshalText writes a count as UnmarshalText reads it.
func (c Count) MarshalText() ([]byte, error) { return fmt.Append(nil, int64(c)), nil }

func (o *Options) regions() []sim.Region {
	if whole := (sim.Region{}); (sim.Region{From: o.From, To: o.To}) != whole {
		return []sim.Region{{From: o.From, To: o.To}}
	}
	return o.Regions
}

// choosesTimedWork reports whether only a part of the run is to be timed.
func (o *Options) choosesTimedWork() bool {
	return o.Kernels != "" || o.Range != "" || len(o.regions()) > 0
}

func (o *Options) timesTheSameAs(other *Options) bool {
	warmUp := func(o *Options) Count { return *cmp.Or(o.WarmUp, new(Count(-1))) }
	return o.Kernels == other.Kernels && o.Range == other.Range && slices.Equal(o.regions(), other.regions()) && warmUp(o) == warmUp(other)
}

func (o *Options) warmUp(gpu *sim.Config) Count {
	return *cmp.Or(o.WarmUp, new(Count(warmUpPerByte*gpu.L2.Size)))
}

// chooseTimedWork checks the options that say what to time, and gives them to a device.
func (o *Options) chooseTimedWork(gpu *sim.Config, device *sim.Options) (err error) {
	if device.Kernels, err = sim.ParseSelection(o.Kernels); err != nil {
		return input.Errorf("--kernels %s: %w", o.Kernels, err)
	}
	if device.Ranges, err = sim.ParseSelection(o.Range); err != nil {
		return input.Errorf("--range %s: %w", o.Range, err)
	}
	device.Timed, device.Regions, device.WarmUp = true, o.regions(), int64(o.warmUp(gpu))
	ends := len(device.Regions) > 0 && device.Regions[len(device.Regions)-1].To != sim.Point{}
	switch {
	case !device.Ranges.ByName():
		return input.Errorf("--range %s: give the names of NVTX ranges, such as step, step#3 or layer*, or %s", o.Range, profilerRange)
	case o.EndAfterRegions && !ends && !device.Kernels.Ends() && !device.Ranges.Ends():
		return input.Errorf("--end-after-regions needs to know the last one: give --to, or --kernels or --range with an end, such as 3-5 or step#3")
	}
	return o.checkRegions()
}

func (o *Options) checkRegions() error {
	if len(o.Regions) > 0 && (o.From != sim.Point{} || o.To != sim.Point{}) {
		return input.Errorf("give either from and to, or [[region]] tables")
	}
	var points []sim.Point
	for _, r := range o.regions() {
		points = append(points, r.From, r.To)
	}
	for i, p := range points {
		switch {
		case p.Unit == sim.WarmUp:
			return input.Errorf("a region cannot start or end at %v, which is a point for --stop-at and --checkpoint-at", p)
		case p == sim.Point{} && i > 0 && i < len(points)-1:
			return input.Errorf("region %d needs both from and to; only the first may lack from, and only the last to", i/2+1)
		case i > 0 && (surelyBefore(p, points[i-1]) || i%2 == 1 && p == points[i-1] && p != sim.Point{}):
			return input.Errorf("regions must be in order and not empty, but %v does not come after %v", p, points[i-1])
		}
	}
	return nil
}

// surelyBefore orders those points that can be ordered without running anything.
func surelyBefore(a, b sim.Point) bool {
	switch {
	case a == sim.Point{} || b == sim.Point{} || a.Name != b.Name || (a.ID == 0) != (b.ID == 0):
		return false
	case a.ID != b.ID || a.Nth != b.Nth:
		return a.ID < b.ID || a.Nth < b.Nth
	default:
		return a.Unit == b.Unit && a.Count < b.Count || a.Unit == sim.Start && b.Count > 0
	}
}

func (s *session) mark(m *command.Mark) {
	name := m.Name
	if m.Kind == command.ProfilerMark {
		name = profilerRange
	}
	// The profiler's starts do not nest.
	if !m.Begins || m.Kind == command.ProfilerMark {
		s.device.EndRange(name)
	}
	if m.Begins {
		s.device.BeginRange(name)
	}
}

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
