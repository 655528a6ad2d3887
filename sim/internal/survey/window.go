package survey

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

const (
	// longBlock is how many windows long a block must be for its age to matter.
	longBlock = 4
	// thinning is the share of the last window's warps at which the launch's tail gets another.
	thinning = 0.5
	// steadiness is the share of its warps that a window in the tail must keep, for its pace to be worth fast-forwarding at.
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

// span is a part of a window.
type span struct{ Cycles, WarpInsts int64 }

func (s span) minus(o span) span {
	return span{s.Cycles - o.Cycles, s.WarpInsts - o.WarpInsts}
}

func (s span) plus(o span) span {
	return span{s.Cycles + o.Cycles, s.WarpInsts + o.WarpInsts}
}

// rate is in warp instructions a cycle.
func (s span) rate() float64 { return float64(max(s.WarpInsts, 1)) / float64(max(s.Cycles, 1)) }

// window is two spans: a fill, and one that is measured. They are equal, unless the second was prolonged.
type window struct {
	Reason         reason
	Fill, Measured span
	// Real says that the fill took as long as it would have anyway: it was the launch's ramp, or part of its tail.
	Real bool
	// Slowness is the logarithm of the time that its instructions took, against the first window's at the same load.
	Slowness float64
	// Before and After are the signatures of the legs on either side. The timing engine makes none.
	Before, After Signature

	WarpsAtEnd int
	Unsteady   bool
	// Counters are those of CountedInsts warp instructions.
	Counters     stats.Counters
	CountedInsts int64
}

func (w *window) warpInsts() int64 { return w.Fill.WarpInsts + w.Measured.WarpInsts }

func (w *window) rate() float64 {
	if w.Measured.WarpInsts == 0 {
		return w.Fill.rate()
	}
	return w.Measured.rate()
}

func (w *window) cycles() float64 {
	if w.Real || w.straddles() {
		return float64(w.Fill.Cycles + w.Measured.Cycles)
	}
	return float64(w.warpInsts()) / w.rate()
}

// signature is halfway between those on either side.
func (w *window) signature() Signature {
	switch {
	case !w.After.known():
		return w.Before
	case !w.Before.known() || len(w.Before.Features) != len(w.After.Features):
		return w.After
	}
	middle := Signature{Cost: (w.Before.Cost + w.After.Cost) / 2, Features: slices.Clone(w.Before.Features)}
	floats.Add(middle.Features, w.After.Features)
	floats.Scale(0.5, middle.Features)
	return middle
}

// straddles reports whether the kind of work changed during the window.
func (w *window) straddles() bool { return w.Before.distance(&w.After) > 2*(alike+sameKind) }

// unsteadiness is the standard error of the window's rate that comes of its halves having differed by more than a fill usually does.
// The work then changed while it was being timed.
func (w *window) unsteadiness() float64 {
	const usual = 1.25
	if w.Real || w.Measured.WarpInsts == 0 {
		return 0
	}
	ratio := w.Fill.rate() / w.Measured.rate()
	return max(max(ratio, 1/ratio)-usual, 0) / 2
}

// unlikeness is how far, beyond noise, some work may be from the window's.
func (w *window) unlikeness(work *Signature) float64 {
	own := w.signature()
	return max(math.Hypot(own.distance(work), w.Before.distance(&w.After)/2)-alike, 0)
}

// costAgainst is the logarithm of how much more some work should cost than the window's.
// Between work that is alike, the rough costs differ mostly by the noise of their samples, so they count for little.
func (w *window) costAgainst(work *Signature) float64 {
	own := w.signature()
	distance := own.distance(work)
	if distance == 0 {
		return 0
	}
	return math.Log(work.Cost/own.Cost) * distance * distance / (distance*distance + alike*alike)
}

// openWindow is a window that is being timed.
type openWindow struct {
	window
	kernel  *timing.Kernel
	warps   int64  // resident at its start
	marks   []span // the totals at its start, and at the end of each span
	census  census // at the last look, once measuring has begun
	threads int64  // the launch's thread instructions at its start
	pace    pace
	// prolonged is by how much the measured span has been made longer, in so many steps.
	prolonged     span
	prolongations int
	// expected is what the last window's pace would have issued in the measured span.
	expected float64
}

func (s *Survey) now() span { return span{s.engine.Cycle, s.grid.Total().Warps} }

func (s *Survey) openWindow(why reason) {
	s.endLeg()
	w := &openWindow{warps: int64(s.liveWarps()), threads: s.grid.Total().Threads}
	w.Reason, w.Real = why, why == atStart || s.exhausted()
	if last := len(s.Legs) - 1; last >= 0 && s.Legs[last].WindowsBefore == len(s.Windows) {
		w.Before = s.Legs[last].Signature
	}
	passed := func(at int64) bool { return at <= w.threads }
	s.Planned, s.Added, s.Doubt = slices.DeleteFunc(s.Planned, passed), slices.DeleteFunc(s.Added, passed), 0
	w.kernel = s.engine.Start(s.grid, &timing.Terms{Footprint: s.footprint})
	for core, blocks := range s.resident {
		for _, b := range blocks {
			s.engine.Place(w.kernel, b, core)
		}
	}
	if why == atStart {
		w.warps = min(s.grid.Blocks, int64(s.perCore*len(s.resident))) * int64(s.grid.Launch.Warps())
	}
	w.marks = []span{{w.kernel.ReadyAt, s.grid.Total().Warps}}
	s.open = w
}

func (s *Survey) stepWindow(clockOffset uint64) error {
	w, began := s.open, s.engine.Cycle
	limit := timing.NoLimit()
	limit.Cycle = max(s.engine.Cycle, w.marks[0].Cycles) + slice
	if err := s.engine.Run(limit, clockOffset); err != nil {
		return err
	}
	if w.census != nil {
		after := s.takeCensus()
		w.pace.add(w.census, after, s.engine.Cycle-began)
		rate := s.FullRate * float64(len(s.resident))
		if w.Real {
			rate = s.Pace.total(w.census)
		}
		w.expected += rate * float64(s.engine.Cycle-began)
		w.census = after
	}
	passed := s.now().minus(w.marks[len(w.marks)-1]).minus(w.prolonged)
	// Warps that have left, or that sleep, would otherwise make the others do their share.
	long := passed.WarpInsts >= s.plan.Length*min(w.warps, s.residentWarps()) && passed.Cycles >= s.plan.Length*cyclesPerInst
	switch {
	case s.grid.Finished():
		w.Real = true
	case !long:
		return nil
	case s.prolongs(passed):
		w.prolonged = w.prolonged.plus(passed)
		w.prolongations++
		return nil
	}
	w.marks = append(w.marks, s.now())
	if len(w.marks) == 2 && !s.grid.Finished() {
		s.engine.MeasureFromNow()
		w.census = s.takeCensus()
	}
	if len(w.marks) == 3 || s.grid.Finished() {
		s.closeWindow()
	}
	return nil
}

// prolongs reports whether the window is to go on, because its latest span was far slower than the last window.
// Queues and caches take a while to settle in a new phase, and a short phase is best timed to its end.
func (s *Survey) prolongs(latest span) bool {
	const slower, most = 1.5, 6
	w := s.open
	if len(w.marks) < 2 || w.Real || s.exhausted() || len(s.Windows) == 0 || w.prolongations == most || !s.mayAddWindows() {
		return false
	}
	return latest.rate()*slower < s.Windows[len(s.Windows)-1].rate()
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
	w.Fill, w.Measured = w.marks[1].minus(w.marks[0]), end.minus(w.marks[1])
	stats.CountersLayout.Add(&w.Counters, &s.engine.Measure(w.kernel).Counters)
	w.CountedInsts = w.Measured.WarpInsts
	if len(w.marks) == 2 {
		w.CountedInsts = w.Fill.WarpInsts
	}
	s.TimedThreadInsts += s.grid.Total().Threads - w.threads

	s.Pace, s.FullRate = w.pace, w.rate()/float64(len(s.resident))
	if !s.long {
		s.Pace.Shares = nil
	}
	s.Pace.conclude(s.grid.Launch.Warps())
	s.withdraw()
	w.WarpsAtEnd = s.liveWarps()
	w.Unsteady = s.exhausted() && float64(w.WarpsAtEnd) < steadiness*float64(w.warps)
	// The launch's last few warps say nothing of the fast-forward before, and nor does a window in which its tail began.
	compares := !s.grid.Finished() && w.expected > 0
	if w.Unsteady && !w.Real {
		w.Real, compares = true, false
		if len(s.Windows) > 0 {
			w.Reason = thinnedOut
		}
	}
	if len(s.Windows) > 0 {
		w.Slowness = s.Windows[len(s.Windows)-1].Slowness
		if compares {
			w.Slowness += math.Log(w.slowing())
		}
	}
	s.open, s.Windows = nil, append(s.Windows, new(w.window))
}

// slowing is by what factor the window was slower than the last one's pace.
func (w *openWindow) slowing() float64 {
	factor := w.expected / float64(max(w.Measured.WarpInsts, 1))
	if w.Reason == thinnedOut {
		return min(factor, 2) // more than that is a collapse at the fast-forward's very end
	}
	return factor
}

// withdraw takes the blocks back from the timing engine, each to the slot that it had there.
func (s *Survey) withdraw() {
	after := s.takeCensus()
	s.engine.Withdraw()
	for _, b := range s.grid.TakeBlocks() {
		if b.Live == 0 {
			s.grid.RetireBlock(b)
		}
	}
	for core := range s.resident {
		s.resident[core], s.Spare[core] = s.resident[core][:0], 0
		for _, seen := range after[core].blocks {
			if seen.warps > 0 {
				seen.block.Hold(0)
				s.resident[core] = append(s.resident[core], seen.block)
			}
		}
	}
	s.refill()
	s.warming = true
}
