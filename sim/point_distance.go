package sim

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

func (s *steering) timingLimit(points []Point) timing.Limit {
	limit := timing.NoLimit()
	limit.Ticks = ticksPerAdvance * max(s.options.Threads, 1)
	for _, p := range points {
		switch left, known := s.distance(p); {
		case !known:
		case p.Unit == Cycles:
			limit.Cycle = min(limit.Cycle, s.timeline.engine.Cycle+min(left, math.MaxInt32))
		case p.Unit == Insts:
			limit.ThreadInsts = min(limit.ThreadInsts, left)
		case p.Unit == Blocks:
			limit.Blocks = min(limit.Blocks, left)
		}
	}
	return limit
}

func (s *steering) functionalLimit(l *launch, points []Point) simt.Limit {
	limit := simt.NoLimit()
	for _, p := range points {
		switch left, known := s.distance(p); {
		case !known || p.inKernel() && !s.queue.isLaunchOf(p, l):
		case p.Unit == Insts:
			limit.ThreadInsts = min(limit.ThreadInsts, l.grid.Total().Threads+left)
		case p.Unit == Blocks:
			limit.Blocks = min(limit.Blocks, l.blocksDone()+left)
		}
	}
	return limit
}

func (s *steering) reached(points []Point) (indices []int) {
	for i, p := range points {
		if left, known := s.distance(p); known && left <= 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// distance is how far off a point is, in its own unit, if that is being counted now.
func (s *steering) distance(p Point) (left int64, known bool) {
	switch {
	case p.inKernel():
	case p.Unit == WarmUp:
		// The run's first round is warmed for want of anything to judge its distance by.
		running := s.queue.running()
		return 0, len(running) > 0 && !running[0].grid.Finished() && s.queue.threadInsts() > 0 && s.warms(running[0])
	case p.Unit == Cycles:
		return p.Count - s.timeline.cycle(), true
	default:
		return p.Count - s.queue.threadInsts(), true
	}
	i := s.queue.placeOf(p)
	if i < 0 || s.queue.launches[i].grid == nil {
		return 0, false
	}
	switch l := s.queue.launches[i]; {
	case p.Unit == Insts:
		return p.Count - l.grid.Total().Threads, true
	case p.Unit == Blocks:
		return p.Count - l.blocksDone(), true
	case p.Unit == Cycles && l.timed != nil && l.timed.FirstBlockAt != timing.NotYet:
		return p.Count - s.timeline.cyclesOf(l), true
	}
	return 0, false
}
