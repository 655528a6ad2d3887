// Package survey estimates the cycles of a huge launch from short timed windows.
//
// Between windows it leaps: it runs the blocks functionally, but seated on cores and at the
// rates that the last window measured. So each window finds a full set of part-run blocks, as far
// apart as the warp scheduler would have let them drift, and the launch thins out at its end as
// it would if timed. A leap's cycles follow from the rates on either side of it.
package survey

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// Plan says where the windows go. Positions are thread instructions into the launch.
type Plan struct {
	// At is in order. The survey adds windows of its own for the launch's start and end.
	At []int64
	// Until is where to stop, or 0 for the launch's end.
	Until int64
	// Length is the instructions that each resident warp issues in a window, after as many to fill the pipelines.
	Length int64
	// WarmUp is the thread instructions before each window that go through the caches.
	WarmUp int64
	// WarpInsts is the size of the whole launch.
	WarpInsts int64
}

// Result is what a survey found.
type Result struct {
	Cycles, LaunchCycles float64
	// Variance is that of Cycles, judged by how Freedom pairs of neighbouring windows differ.
	Variance float64
	Freedom  int
	// Unsettled is by what share the fills were faster than the stretches that were measured after them.
	Unsettled float64
	Traffic   stats.Traffic
	// Windows may be 0 if the launch's work was far from even, and there is then no estimate.
	Windows int
	// Rates has the warp instructions a cycle of the planned ones.
	Rates []float64
	// WarpInsts were run, and TimedThreadInsts of that work on the timing engine.
	WarpInsts, TimedThreadInsts int64
}

// Survey is one pass over a launch.
type Survey struct {
	plan      Plan
	engine    *timing.Engine
	grid      *simt.Grid
	footprint config.Footprint
	warmer    *timing.Warmer

	seating
	open    *window // that is being timed
	windows []*window
	leap    leap // since the last window
	began   int64
	result  Result
}

// New begins a survey on an engine that times nothing. The grid may have begun.
func New(e *timing.Engine, gpu *config.GPU, grid *simt.Grid, f config.Footprint, plan Plan) *Survey {
	s := &Survey{plan: plan, engine: e, grid: grid, footprint: f, warmer: e.Warmer(grid, f), began: grid.Total().Warps}
	s.perCore, _ = gpu.BlocksPerCore(f)
	s.seats, s.spare = make([][]*simt.Block, len(e.Cores)), make([]float64, len(e.Cores))
	s.blockWork = max(float64(plan.WarpInsts)/float64(grid.Blocks), 1)
	s.fullRate = 1
	s.warmer.Core = func(*simt.Block) int { return s.turn }
	if grid.Next == 0 {
		s.result.LaunchCycles = float64(e.LaunchLatency(grid))
	}
	// How long blocks drift apart depends on how they start, so their start is timed.
	// Short ones soon forget it, and the last window, which starts from rest, stands in for their ramp.
	if s.long = s.blockWork > float64(longBlock*plan.Length*int64(grid.Launch.Warps())); s.long && grid.Next == 0 {
		s.openWindow(atStart)
	} else {
		s.seatStaggered()
	}
	return s
}

// Step goes on for a moment, and reports whether the survey has ended. The caller looks for a fault in the grid.
func (s *Survey) Step(clockOffset uint64) (done bool, err error) {
	if s.open != nil {
		err = s.stepWindow(clockOffset)
	} else if reason, due := s.windowDue(); due {
		s.openWindow(reason)
	} else {
		s.stepLeap()
	}
	return s.open == nil && s.ended(), err
}

// InWindow reports whether the next step is timed.
func (s *Survey) InWindow() bool { return s.open != nil }

func (s *Survey) ended() bool {
	return s.grid.Finished() || s.plan.Until > 0 && s.grid.Total().Threads >= s.plan.Until && len(s.windows) > 0
}

func (s *Survey) windowDue() (reason, bool) {
	switch live := s.liveWarps(); {
	case !s.long && !s.exhausted() && float64(s.grid.Total().Warps) < s.wave() && s.plan.Until == 0:
		return planned, false // the first short blocks are unlike all the others, and too few to speak for them
	case len(s.plan.At) > 0 && s.grid.Total().Threads >= s.plan.At[0]:
		return planned, true
	case !s.exhausted():
		return planned, false
	case len(s.windows) == 0:
		return planned, true
	default:
		last := s.windows[len(s.windows)-1]
		return thinnedOut, last.unsteady || float64(live) <= thinning*float64(last.warpsAtEnd)
	}
}

// Result adds up the windows and the leaps between them, once the survey has ended.
func (s *Survey) Result() Result {
	r := s.result
	r.Windows, r.WarpInsts = len(s.windows), s.grid.Total().Warps-s.began
	if r.Windows == 0 {
		return r
	}
	stands := make([]float64, len(s.windows)) // the warp instructions that each window speaks for
	var noise, compared float64
	for i, w := range s.windows {
		r.Cycles, stands[i] = r.Cycles+w.cycles(), stands[i]+float64(w.warpInsts())
		if w.reason == planned {
			r.Rates = append(r.Rates, w.rate())
		}
		before := &w.leapBefore
		if i == 0 {
			r.Cycles, stands[0] = r.Cycles+before.work()/w.rate(), stands[0]+before.work()
			continue
		}
		last := s.windows[i-1]
		// The leap's clock ran at the earlier rates. The error of those at its end is known, and is taken to have grown evenly.
		slowing := 0.0
		if w.expected > 0 {
			slowing = w.expected/float64(max(w.measured.warpInsts, 1)) - 1
		}
		full, thin := before.fullWork/last.rate(), before.thinCycles
		if w.real {
			slowing = min(slowing, 1) // more than that is a collapse at the leap's very end
		}
		if last.reason == atStart && w.reason == planned { // the start is no fair sample of the blocks that follow
			r.Cycles, stands[i], full = r.Cycles+full*(1+slowing), stands[i]+before.fullWork, 0
			before.fullWork = 0
		}
		if w.reason == planned {
			r.Cycles += (full + thin) * (1 + slowing/2)
			stands[i-1], stands[i] = stands[i-1]+before.work()/2, stands[i]+before.work()/2
			// Each difference counts by the length of its leap.
			noise, compared, r.Freedom = noise+(full+thin)*slowing*slowing/2, compared+full+thin, r.Freedom+min(int(full+thin), 1)
		} else {
			r.Cycles += full + thin*(1+slowing/2)
			stands[i-1] += before.work()
			r.Variance += thin * slowing * thin * slowing / 12
		}
	}
	last := len(s.windows) - 1
	r.Cycles += s.leap.fullWork/s.windows[last].rate() + s.leap.thinCycles
	stands[last] += s.leap.work()
	for i, w := range s.windows {
		if untimed := (stands[i] - float64(w.warpInsts())) / w.rate(); w.reason != thinnedOut {
			r.Variance += noise / max(compared, 1) * untimed * untimed
		}
		if !w.real {
			r.Unsettled += (w.fill.rate()/w.rate() - 1) * stands[i] / w.rate() / r.Cycles
		}
		r.Traffic.Add(&w.traffic, stands[i]/float64(max(w.trafficInsts, 1)))
	}
	return r
}
