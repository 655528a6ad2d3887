package survey

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/stats"
)

// reason is why a window was opened.
type reason uint8

const (
	planned    reason = iota
	atStart           // of the launch
	atEnd             // the last of its short blocks are about to be dispatched
	forNoise          // earlier windows disagreed
	forPhase          // legs were like no earlier window
	thinnedOut        // the launch's tail has lost many of its warps
)

// span is some timed work.
type span struct{ Cycles, WarpInsts int64 }

func (s span) minus(o span) span {
	return span{s.Cycles - o.Cycles, s.WarpInsts - o.WarpInsts}
}

func (s span) plus(o span) span {
	return span{s.Cycles + o.Cycles, s.WarpInsts + o.WarpInsts}
}

// rate is in warp instructions a cycle.
func (s span) rate() float64 { return float64(max(s.WarpInsts, 1)) / float64(max(s.Cycles, 1)) }

// window is what one has shown. Its first spans were a fill, and the others were measured.
type window struct {
	Reason reason
	// Start and End are the launch's warp instructions so far.
	Start, End int64
	// Cycles stand for its own work, with the standard error CyclesError.
	Cycles, CyclesError float64
	Counters            stats.Counters

	// Fair says that it can speak for other work, anywhere in the launch. The rest describes its measured spans.
	Fair      bool
	Signature Signature
	// Rate is in warp instructions a cycle. Slowness is the logarithm of the time that its instructions took,
	// against the first window's at the same load. Error is the standard error of both, as a share.
	Rate, Slowness, Error float64
	// OrderError is a further one, which no longer window would lessen.
	OrderError float64
	// Unsettled is by what share the end of the fill was faster.
	Unsettled        float64
	MeasuredCounters stats.Counters
	MeasuredInsts    int64

	WarpsAtEnd int
}

func (w *window) isGood() bool { return w.Fair && w.Error <= poorError }

// doubt is the standard error, as a share, with which the window would speak for some work.
func (w *window) doubt(work *Signature) float64 {
	return math.Hypot(w.Error, unlikeError*work.distance(&w.Signature))
}

// timedSpan is one of a window's spans.
type timedSpan struct {
	span
	readings  readings
	pace      pace
	signature Signature
	counters  stats.Counters
}

// joined adds some up.
func joined(spans []*timedSpan) *timedSpan {
	sum := &timedSpan{}
	for _, s := range spans {
		sum.span = sum.plus(s.span)
		sum.readings = append(sum.readings, s.readings...)
		sum.pace.join(&s.pace)
		sum.signature = sum.signature.towards(&s.signature, float64(s.WarpInsts)/float64(max(sum.WarpInsts, 1)))
		stats.CountersLayout.Add(&sum.counters, &s.counters)
	}
	return sum
}

// ending is why a window ends.
type ending uint8

const (
	notYet     ending = iota
	longEnough        // and the fast-forward takes over
	dispatched        // the last short block is on a core
	thinning          // too many warps have left for its pace to be worth fast-forwarding at
	finished          // the launch has
)

const (
	// mostError keeps a window that is far from steady from being taken for worse than the rough cost.
	mostError = 0.3
	// unsettledError is the least of spans that had no proper fill, or whose long blocks were all of one age.
	unsettledError = 0.12
	// headStart is the share of its first span that a window from rest usually gains, with empty queues and every warp ready.
	headStart = 0.15
)

// conclude adds the open window to those that have been, and takes its pace.
func (s *Survey) conclude(how ending) {
	o, previous := s.open, &window{}
	if last := len(s.Windows) - 1; last >= 0 {
		previous = s.Windows[last]
	}
	slowness := previous.Slowness
	fillSpans := o.fillSpans()
	settled := fillSpans < len(o.spans)
	fillSpans = min(fillSpans, len(o.spans)-1)
	fill, measured := o.spans[:fillSpans], joined(o.spans[fillSpans:])
	start := o.start
	// If the work changed during the window, only its first span can speak for the legs that led up to it.
	changed := fillSpans > 0 && fill[0].signature.distance(&measured.signature) > 2*alike
	if changed && o.fromRest && o.full {
		entry := newWindow(o.reason, start, nil, fill[0])
		entry.Fair, entry.Error, entry.CyclesError = true, max(entry.Error, unsettledError), headStart*entry.Cycles
		entry.Signature.Locality, entry.Slowness = o.locality, slowness+math.Log(o.slowing(fill[0]))
		s.Windows, start, fill, o.fromRest = append(s.Windows, entry), entry.End, fill[1:], false
	}

	w := newWindow(o.reason, start, fill, measured)
	w.Slowness, w.WarpsAtEnd = slowness, s.timedWarps()
	// The launch's last few warps say nothing of the pace before them, and nor does a window in which the tail began.
	if how != finished && (how != thinning || !o.full) {
		w.Slowness += math.Log(o.slowing(measured))
		w.Fair = settled && how != thinning && o.reason != thinnedOut && 2*measured.WarpInsts >= s.plan.Length*o.warps
	}
	if s.isBrief(o.reason) && w.Fair {
		w.Error = max(w.Error, unsettledError)
	}
	if !changed {
		w.Signature.Locality = o.locality
	}
	switch {
	case o.fromRest && w.Fair && !changed:
		w.replaceFill(fill)
	case o.fromRest:
		w.CyclesError = headStart * float64(o.spans[0].Cycles)
	}
	if o.reason == forPhase {
		w.allowForOrder(joined(o.spans), previous.Rate)
	}
	s.Windows = append(s.Windows, w)

	s.Pace, s.FullRate = measured.pace, w.Rate/float64(len(s.resident))
	if !s.long {
		s.Pace.Shares = nil
	}
	s.Pace.conclude(s.blockWarps, w.Rate*float64(measured.Cycles))
}

func newWindow(why reason, start int64, fill []*timedSpan, measured *timedSpan) *window {
	whole := joined(append(slices.Clip(fill), measured))
	return &window{
		Reason: why, Start: start, End: start + whole.WarpInsts, Cycles: float64(whole.Cycles), Counters: whole.counters,
		Signature: measured.signature, Rate: measured.readings.rate(), Error: min(measured.readings.standardError(), mostError),
		MeasuredCounters: measured.counters, MeasuredInsts: measured.WarpInsts,
	}
}

// replaceFill charges the first span at the measured rate, since it began from rest.
func (w *window) replaceFill(fill []*timedSpan) {
	first := fill[0]
	w.Cycles += float64(first.WarpInsts)/w.Rate*math.Exp(first.signature.costAgainst(&w.Signature)) - float64(first.Cycles)
	w.Unsettled = fill[len(fill)-1].rate()/w.Rate - 1
}

// allowForOrder is for a window in a phase that the fast-forward entered at the wrong pace. Its blocks are then spread otherwise than
// timing would have had them. If L2 is too small for their data, that decides how much they evict of each other's, and it lasts.
func (w *window) allowForOrder(whole *timedSpan, formerRate float64) {
	const mostShare = 0.2
	l2 := &whole.counters.L2
	share := mostShare * min(2*float64(l2.Accesses-l2.Hits)/float64(max(l2.Accesses, 1)), 1)
	slower := func(rate float64) float64 { return max(1-rate/max(formerRate, rate), 0) }
	w.CyclesError = math.Hypot(w.CyclesError, share*slower(whole.rate())*float64(whole.Cycles))
	w.OrderError = share * slower(w.Rate)
}

// slowing is by what factor the measured spans were slower than the last window's pace.
func (o *openWindow) slowing(measured *timedSpan) float64 {
	if o.reason == thinnedOut {
		return min(measured.readings.slowing(), 2) // more than that is a collapse at the fast-forward's very end
	}
	return measured.readings.slowing()
}
