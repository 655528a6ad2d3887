package survey

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/timing"
)

const (
	// slice is the cycles between looks at a window's progress.
	slice = 64
	// cyclesPerInst makes a span last some round trips to memory even where warps issue at every chance.
	cyclesPerInst = 12
	// A window measures fewestMeasured spans after its fill, and goes on until its rate is steady or it has mostSpans in all.
	fewestMeasured, mostSpans = 2, 12
	// keptWarps is the share of its warps that a window in the tail must keep, for its pace to be worth fast-forwarding at.
	keptWarps = 0.6
	// steadiness, times the survey's tolerance, is the standard error at which a window counts as steady.
	steadiness = 1.5
)

// openWindow is a window that is being timed.
type openWindow struct {
	reason reason
	kernel *timing.Kernel
	// fromRest is false if the blocks are as timing left them, or at the launch's start. full says that some were left to dispatch.
	fromRest, full bool
	start          int64     // the launch's warp instructions before it
	warps          int64     // that its cores hold at first
	leastFill      int       // in spans
	locality       []float64 // of the leg before it

	spans       []*timedSpan // that have ended
	present     *timedSpan
	description *description // of the present span
	// These are as of the last look.
	totals span
	census census
}

// fillSpans is a third of the window, since one that is slow to become steady may have been slow to settle.
// It is two thirds if the last third is far steadier.
func (o *openWindow) fillSpans() int {
	count := len(o.spans)
	short, long := max(o.leastFill, (count+1)/3), count-max(fewestMeasured, (count+1)/3)
	if long > short && 3*joined(o.spans[long:]).readings.standardError() < joined(o.spans[short:]).readings.standardError() {
		return long
	}
	return short
}

// isBrief reports whether such a window is only there for its pace. The tail is no fair sample of the launch,
// and nor is the start of long blocks, which are all of one age.
func (s *Survey) isBrief(why reason) bool { return why == thinnedOut || why == atStart && s.long }

// capacity is the warps of a full GPU.
func (s *Survey) capacity() int64 {
	return min(s.blocks, int64(s.perCore*len(s.resident))) * int64(s.blockWarps)
}

// spanWork is the usual warp instructions of a span on a full GPU.
func (s *Survey) spanWork() float64 {
	return float64(s.plan.Length) * max(float64(s.capacity()), cyclesPerInst*s.FullRate*float64(len(s.resident)))
}

// planForTurnover returns the first window's fill. A launch runs at another rate until its own data has displaced what was in L2.
// If that comes soon the window waits for it, and otherwise another is added just after it.
func (s *Survey) planForTurnover() (fillSpans int) {
	const longestFill, farthest, margin = 4, 32, 1.25
	turnover := float64(s.plan.WarmUp) / 2
	switch spans := turnover / warpSize / s.spanWork(); {
	case spans <= longestFill && !s.long:
		return max(int(math.Ceil(spans)), 1)
	case spans <= farthest && !s.long && s.plan.Tolerance > 0 && 3*margin*turnover < min(float64(s.nextWindow()), float64(s.plan.WarpInsts*warpSize)):
		s.Added = append(s.Added, int64(margin*turnover))
	}
	return 1
}

// usualSpans is the fewest that a window has between the launch's ends. The blocks take several lives to fall into their true order,
// so a short window is a little too fast. A launch that can afford it has longer ones.
func (s *Survey) usualSpans() int {
	const spansForAnother, most = 40, 6
	return min(1+fewestMeasured+int(float64(s.plan.WarpInsts)/s.spanWork()/spansForAnother), most)
}

func (s *Survey) openWindow(why reason) {
	s.endLeg()
	done := s.grid.Total()
	o := &openWindow{reason: why, fromRest: why != atStart, full: !s.exhausted(), start: done.Warps, warps: s.capacity(), leastFill: 1}
	if !o.full {
		o.warps = int64(s.liveWarps())
	}
	if why == atStart {
		o.leastFill = s.planForTurnover()
	}
	if last := len(s.Legs) - 1; last >= 0 && s.Legs[last].WindowsBefore == len(s.Windows) {
		o.locality = s.Legs[last].Signature.Locality
	}
	s.Doubt = 0
	o.kernel = s.grid.StartTiming(s.resident)
	o.totals = span{o.kernel.ReadyAt, done.Warps}
	s.open = o
	o.census = s.takeCensus()
	s.beginSpan()
}

func (s *Survey) beginSpan() {
	o := s.open
	o.present, o.description = &timedSpan{}, s.beginDescription(float64(s.plan.Length*o.warps))
	if o.description != nil {
		s.grid.SampleTimed(o.description.sampler)
	}
}

func (s *Survey) endSpan() {
	o := s.open
	s.grid.SampleTimed(nil)
	o.present.signature, o.present.counters = s.endDescription(o.description), s.engine.Measure(o.kernel).Counters
	s.engine.MeasureFromNow()
	o.spans = append(o.spans, o.present)
}

func (s *Survey) stepWindow(clockOffset uint64) error {
	o, threads := s.open, s.grid.Total().Threads
	limit := timing.NoLimit()
	limit.Cycle = max(s.engine.Cycle, o.totals.Cycles) + slice
	if err := s.engine.Run(limit, clockOffset); err != nil {
		return err
	}
	s.TimedThreadInsts += s.grid.Total().Threads - threads
	s.look()
	// Warps that have left, or that sleep, would otherwise make the others do their share.
	warps := o.warps
	if s.exhausted() {
		warps = min(warps, int64(s.timedWarps()))
	}
	spanEnds := o.present.WarpInsts >= s.plan.Length*warps && o.present.Cycles >= s.plan.Length*cyclesPerInst
	if !spanEnds && !s.grid.Finished() && !s.hasDispatchedAll() {
		return nil
	}
	s.endSpan()
	how := s.ending()
	if how != notYet {
		s.conclude(how)
	}
	switch how {
	case longEnough, finished:
		s.closeWindow()
		return nil
	case dispatched, thinning: // the tail goes on from the same state, as a window of its own
		s.open = &openWindow{reason: thinnedOut, kernel: o.kernel, start: o.totals.WarpInsts, warps: int64(s.timedWarps()), totals: o.totals, census: o.census}
	case notYet:
	}
	s.beginSpan()
	return nil
}

// look adds what has happened since the last look to the present span.
func (s *Survey) look() {
	o, totals, census := s.open, span{s.engine.Cycle, s.grid.Total().Warps}, s.takeCensus()
	rate, passed := s.FullRate*float64(len(s.resident)), totals.minus(o.totals)
	if !o.full {
		rate = s.Pace.total(o.census)
	}
	o.present.span = o.present.plus(passed)
	o.present.readings = append(o.present.readings, reading{passed, rate * float64(passed.Cycles)})
	o.present.pace.add(o.census, census, passed.Cycles)
	o.totals, o.census = totals, census
}

// timedWarps counts those that were live at the last look.
func (s *Survey) timedWarps() (warps int) {
	for _, core := range s.open.census {
		warps += core.warps
	}
	return warps
}

// hasDispatchedAll reports whether the GPU has ceased to be kept full of short blocks during the open window.
func (s *Survey) hasDispatchedAll() bool { return s.open.full && !s.long && s.exhausted() }

// ending decides, at the end of a span, whether the window ends too.
func (s *Survey) ending() ending {
	o := s.open
	measured := o.spans[min(o.fillSpans(), len(o.spans)):]
	switch {
	case s.grid.Finished():
		return finished
	case s.hasDispatchedAll():
		return dispatched
	case s.exhausted() && float64(s.timedWarps()) < keptWarps*float64(o.warps):
		return thinning
	case s.isBrief(o.reason) && len(measured) > 0:
		return longEnough
	case len(measured) < fewestMeasured || len(o.spans) < s.usualSpans() && !o.mayBeShort():
		return notYet
	case len(o.spans) >= mostSpans:
		return longEnough
	case s.mayTimeMore() && o.isChanging():
		return notYet
	case s.workBeforeEnd() < s.spanWork(): // it serves as the window for the end
		return notYet
	case s.mayTimeMore() && joined(measured).readings.standardError() > steadiness*s.plan.Tolerance:
		return notYet
	default:
		return longEnough
	}
}

// mayBeShort is true of the start, whose state is exact, and of an added window that had its rate from the first span on.
// The order of its blocks then hardly matters, as when the schedulers are the limit.
func (o *openWindow) mayBeShort() bool {
	const flat = 0.025
	rate := joined(o.spans).rate()
	differs := func(s *timedSpan) bool { return math.Abs(s.rate()/rate-1) > flat }
	return o.reason == atStart || (o.reason == forNoise || o.reason == forPhase) && !slices.ContainsFunc(o.spans, differs)
}

// isChanging reports whether the kind of work has changed during the last three spans.
func (o *openWindow) isChanging() bool {
	last := len(o.spans) - 1
	return o.spans[last].signature.distance(&o.spans[last-2].signature) > 2*alike
}

// closeWindow takes the blocks back from the timing engine, each to the slot that it had there.
func (s *Survey) closeWindow() {
	census := s.open.census
	s.EndTimed = s.EndTimed || s.workBeforeEnd() <= 0
	s.open = nil
	s.grid.Withdraw()
	for _, b := range s.grid.TakeBlocks() {
		if b.LiveWarps() == 0 {
			s.grid.RetireBlock(b)
		}
	}
	for core := range s.resident {
		s.resident[core], s.Spare[core] = s.resident[core][:0], 0
		for _, seen := range census[core].blocks {
			if seen.warps > 0 {
				seen.block.Hold(0)
				s.resident[core] = append(s.resident[core], seen.block)
			}
		}
	}
	s.refill()
	passed := func(at int64) bool { return at <= s.grid.Total().Threads }
	s.Planned, s.Added = slices.DeleteFunc(s.Planned, passed), slices.DeleteFunc(s.Added, passed)
}
