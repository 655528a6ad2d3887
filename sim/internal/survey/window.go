package survey

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

const (
	// longBlock is how many windows long a block must be for its age to matter.
	longBlock = 4
	// thinning is the share of the last window's warps at which the launch's tail gets another.
	thinning = 0.5
	// steadiness is the share of its warps that a window in the tail must keep, for its pace to be worth leaping by.
	steadiness = 0.6
	// slice is the cycles between looks at a window's progress.
	slice = 64
	// cyclesPerInst makes a window last some round trips to memory even where warps issue at every chance.
	cyclesPerInst = 12
)

type reason uint8

const (
	planned reason = iota
	atStart
	thinnedOut
)

// stretch is a part of a window.
type stretch struct{ cycles, warpInsts int64 }

func (s stretch) minus(o stretch) stretch {
	return stretch{s.cycles - o.cycles, s.warpInsts - o.warpInsts}
}

func (s stretch) plus(o stretch) stretch {
	return stretch{s.cycles + o.cycles, s.warpInsts + o.warpInsts}
}

// rate is in warp instructions a cycle.
func (s stretch) rate() float64 { return float64(max(s.warpInsts, 1)) / float64(max(s.cycles, 1)) }

// window is two equal stretches: a fill, and one that is measured.
type window struct {
	reason     reason
	leapBefore leap
	kernel     *timing.Kernel
	warps      int64     // resident at its start
	marks      []stretch // the totals at its start, and at the end of each stretch
	before     census    // at the last look, once measuring has begun
	threads    int64     // the launch's thread instructions at its start

	fill, measured stretch
	pace           pace
	// expected is what the last window's pace would have issued in the measured stretch.
	expected float64
	// real says that the fill took as long as it would have anyway: it was the launch's ramp, or part of its tail.
	real         bool
	warpsAtEnd   int
	unsteady     bool
	traffic      stats.Traffic
	trafficInsts int64
}

func (w *window) warpInsts() int64 { return w.fill.warpInsts + w.measured.warpInsts }

func (w *window) rate() float64 {
	if w.measured.warpInsts == 0 {
		return w.fill.rate()
	}
	return w.measured.rate()
}

func (w *window) cycles() float64 {
	if w.real {
		return float64(w.fill.cycles + w.measured.cycles)
	}
	return float64(w.warpInsts()) / w.rate()
}

func (s *Survey) now() stretch { return stretch{s.engine.Cycle, s.grid.Total().Warps} }

func (s *Survey) openWindow(why reason) {
	s.plan.At = slices.DeleteFunc(s.plan.At, func(at int64) bool { return at <= s.grid.Total().Threads })
	w := &window{reason: why, leapBefore: s.leap, warps: int64(s.liveWarps()), real: why == atStart || s.exhausted(), threads: s.grid.Total().Threads}
	w.kernel = s.engine.Start(s.grid, s.footprint)
	for core, blocks := range s.seats {
		for _, b := range blocks {
			s.engine.Seat(w.kernel, b, core)
		}
	}
	if why == atStart {
		w.warps = min(s.grid.Blocks, int64(s.perCore*len(s.seats))) * int64(s.grid.Launch.Warps())
	}
	w.marks = []stretch{{w.kernel.ReadyAt, s.grid.Total().Warps}}
	s.open, s.leap = w, leap{}
}

func (s *Survey) stepWindow(clockOffset uint64) error {
	w, began := s.open, s.engine.Cycle
	limit := timing.Limit{Cycle: max(s.engine.Cycle, w.marks[0].cycles) + slice, ThreadInsts: math.MaxInt64, Ticks: math.MaxInt}
	if err := s.engine.Run(limit, clockOffset); err != nil {
		return err
	}
	if w.before != nil {
		after := s.takeCensus()
		w.pace.add(w.before, after, s.engine.Cycle-began)
		rate := s.fullRate * float64(len(s.seats))
		if w.real {
			rate = s.pace.total(w.before)
		}
		w.expected += rate * float64(s.engine.Cycle-began)
		w.before = after
	}
	passed := s.now().minus(w.marks[len(w.marks)-1])
	// Warps that have left, or that sleep, would otherwise make the others do their share.
	long := passed.warpInsts >= s.plan.Length*min(w.warps, s.residentWarps()) && passed.cycles >= s.plan.Length*cyclesPerInst
	switch {
	case s.grid.Finished():
		w.real = true
	case !long:
		return nil
	}
	if w.marks = append(w.marks, s.now()); len(w.marks) == 2 && !s.grid.Finished() {
		s.engine.MeasureFromNow()
		w.before = s.takeCensus()
	}
	if len(w.marks) == 3 || s.grid.Finished() {
		s.closeWindow()
	}
	return nil
}

// residentWarps bounds those on the cores while a window is open.
func (s *Survey) residentWarps() (warps int64) {
	if !s.exhausted() {
		return math.MaxInt64 / s.plan.Length
	}
	for _, b := range s.engine.Blocks(s.open.kernel) {
		warps += int64(b.LiveWarps())
	}
	return warps
}

func (s *Survey) closeWindow() {
	w, end := s.open, s.now()
	w.fill, w.measured = w.marks[1].minus(w.marks[0]), end.minus(w.marks[1])
	if w.traffic, w.trafficInsts = stats.TrafficOf(s.engine.Measure(w.kernel)), w.measured.warpInsts; len(w.marks) == 2 {
		w.trafficInsts = w.fill.warpInsts
	}
	s.result.TimedThreadInsts += s.grid.Total().Threads - w.threads

	after := s.takeCensus()
	s.pace, w.pace, s.fullRate = w.pace, pace{}, w.rate()/float64(len(s.seats))
	if s.grid.Finished() { // its last few warps say nothing of the leap before
		w.expected = 0
	}
	if !s.long {
		s.pace.shares = nil
	}
	s.pace.conclude(s.grid.Launch.Warps())
	s.engine.Withdraw()
	for _, b := range s.grid.TakeBlocks() {
		if b.Live == 0 {
			s.grid.RetireBlock(b)
		}
	}
	for core := range s.seats {
		s.seats[core], s.spare[core] = s.seats[core][:0], 0
		for _, seen := range after[core].blocks {
			if seen.warps > 0 {
				seen.block.Hold(0)
				s.seats[core] = append(s.seats[core], seen.block)
			}
		}
	}
	s.refill()
	w.warpsAtEnd, w.kernel, w.before = s.liveWarps(), nil, nil
	if w.unsteady = s.exhausted() && float64(w.warpsAtEnd) < steadiness*float64(w.warps); w.unsteady && !w.real {
		w.real, w.expected = true, 0
		if len(s.windows) > 0 {
			w.reason = thinnedOut
		}
	}
	s.open, s.windows = nil, append(s.windows, w)
}
