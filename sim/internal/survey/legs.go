package survey

import (
	"cmp"
	"math"
	"slices"
)

const (
	// mostLooks bounds the looks at a launch's fast-forward, and so how much of a phase can go by before it is noticed.
	mostLooks = 512
	// longestLeg, in warp instructions, keeps the moments at which a survey can be saved a second or so apart.
	longestLeg = 1 << 26
	// mostTimed is the share of a launch beyond which no window is added or prolonged.
	mostTimed = 0.4
)

// leg is a part of a fast-forward.
type leg struct {
	// WindowsBefore counts those that came before it, and Start the launch's warp instructions.
	WindowsBefore int
	Start         int64
	// FullWork was done while there were blocks left to dispatch, and ThinWork after that, in ThinCycles.
	FullWork, ThinWork, ThinCycles float64
	Signature                      Signature
}

func (l *leg) work() float64 { return l.FullWork + l.ThinWork }

// shortestLook is a small part of a window, so that one can begin while a short phase still has most of its way to go.
func (s *Survey) shortestLook() float64 {
	const instsPerWarp = 48
	work := float64(s.plan.WarpInsts)
	if s.exhausted() {
		work -= float64(s.grid.Total().Warps)
	}
	return max(float64(min(s.plan.Length, instsPerWarp))*float64(s.liveWarps()), min(work/mostLooks, longestLeg), 1)
}

// beginLeg does nothing if one has begun.
func (s *Survey) beginLeg() {
	if s.legWork > 0 {
		return
	}
	s.leg, s.strayed = leg{WindowsBefore: len(s.Windows), Start: s.grid.Total().Warps}, 0
	s.legWork = s.shortestLook()
	s.peekAt = s.legWork
	// Short blocks move in convoys, so only whole lives show all of their code in its true proportions.
	if !s.long && !s.exhausted() {
		s.legWork = s.wave() * math.Ceil(s.legWork/s.wave())
	}
	s.description = s.beginDescription(s.peekAt)
	if s.description != nil {
		s.grid.SampleUntimed(s.description.sampler)
	}
}

// peek ends the leg early if it has so far been further from every window than its convoys explain.
func (s *Survey) peek() {
	const margin, firstSwing = 1.25, 0.6
	s.peekAt += s.shortestLook()
	soFar := s.describe(s.description)
	soFar.Locality = nil
	distance := s.distanceFromKnown(&soFar, false)
	s.strayed = max(s.strayed, distance)
	if distance > margin*cmp.Or(s.Swing, firstSwing)+2*alike && s.mayTimeMore() {
		s.alarmed = true
		s.endLeg()
	}
}

// endLeg does nothing if none has begun.
func (s *Survey) endLeg() {
	const enough = 0.8
	if s.legWork == 0 {
		return
	}
	l, short := s.leg, s.leg.work() < enough*s.legWork && !s.alarmed
	l.Signature = s.endDescription(s.description)
	if s.alarmed || l.ThinWork > 0 {
		l.Signature.Locality = nil
	}
	s.grid.SampleUntimed(nil)
	s.description, s.legWork, s.alarmed = nil, 0, false
	last := len(s.Legs) - 1
	switch follows := last >= 0 && s.Legs[last].WindowsBefore == l.WindowsBefore; {
	case short && follows:
		l.Signature = s.Legs[last].Signature
	case short:
		l.Signature = Signature{}
	case !follows && len(s.Windows) > 0:
		s.Windows[len(s.Windows)-1].Signature.Locality = l.Signature.Locality
		s.learnFromWindow()
	}
	s.Legs = append(s.Legs, l)
	// A little more than noise is enough to begin counting. Work that is far from all others counts many times over,
	// because its rough cost may be out by a factor, and because a phase is best timed from its start.
	const noise, far = 0.6 * alike, 2.5 * alike
	unlike := min(max(s.distanceFromKnown(&l.Signature, l.ThinWork > 0)-noise, 0), 1)
	s.Doubt += l.work() * l.Signature.Cost * unlikeError * unlike * (1 + square(unlike/far))
	s.InPhase = unlike > 0
	if unlike < alike && !short {
		s.Swing = max(s.Swing, s.strayed)
	}
}

// lanes is the launch's thread instructions for each warp instruction so far.
func (s *Survey) lanes() float64 {
	done := s.grid.Total()
	return float64(done.Threads+1) / float64(done.Warps+1)
}

func (s *Survey) mayTimeMore() bool {
	return s.plan.Tolerance > 0 && float64(s.TimedThreadInsts) < mostTimed*float64(s.plan.WarpInsts)*s.lanes()
}

// distanceFromKnown is that of some work from the nearest that has been timed well, or is going to be.
func (s *Survey) distanceFromKnown(work *Signature, thin bool) float64 {
	distance, anyGood := math.Inf(1), false
	for _, w := range s.Windows {
		if w.Fair || thin {
			// A window's usual error is no reason for another: addWindowsForNoise sees to that.
			distance = min(distance, work.distance(&w.Signature)+max(w.Error-poorError, 0)/unlikeError)
		}
		anyGood = anyGood || w.isGood()
	}
	if !anyGood && len(s.Planned) > 0 {
		distance = min(distance, work.distance(&s.plan.Usual))
	}
	return max(distance-alike*float64(s.FalseAlarms), 0)
}

// phaseDue reports whether legs that are like no window have left enough in doubt for one, and are still going on.
func (s *Survey) phaseDue() bool {
	const share = 0.1 // of the tolerance
	return s.InPhase && s.Doubt > share*s.plan.Tolerance*float64(s.plan.WarpInsts)*s.plan.Usual.Cost && s.mayTimeMore()
}

// learnFromWindow decides what the latest one means for those to come.
func (s *Survey) learnFromWindow() {
	latest, earlier := s.Windows[len(s.Windows)-1], s.Windows[:len(s.Windows)-1]
	like := func(w *window) bool {
		return w.isGood() && w.Signature.distance(&latest.Signature) < alike
	}
	if latest.Reason == forPhase && len(earlier) > 0 && latest.Error <= poorError && earlier[len(earlier)-1].End < latest.Start && slices.ContainsFunc(earlier, like) {
		s.FalseAlarms++
	}
	if latest.Fair && latest.Error < unsettledError && s.mayTimeMore() {
		s.addWindowsForNoise(latest)
	}
}

// addWindowsForNoise spreads more windows over the rest of the launch, if those so far have disagreed.
func (s *Survey) addWindowsForNoise(latest *window) {
	const quantile, mostWaiting = 2.1, 6
	now, end := float64(s.grid.Total().Threads), float64(s.plan.WarpInsts)*s.lanes()
	if s.plan.Until > 0 {
		end = float64(s.plan.Until)
	}
	variance := s.noise() + square(latest.Error)
	if previous := s.speakerAmong(slices.Backward(s.Windows[:len(s.Windows)-1]), &latest.Signature, -1); previous >= 0 && s.Windows[previous].doubt(&latest.Signature) <= 2*poorError {
		variance += square(unexplained(s.Windows[previous], latest)) / 12
	}
	wanted, waiting := variance*square(quantile/s.plan.Tolerance)*(1-now/end), len(s.Planned)+len(s.Added)
	if !s.long { // the end has one of its own
		waiting++
	}
	more := int(min(wanted, mostWaiting)) - waiting
	for i := range more {
		// Steps of the golden ratio cannot keep time with the rows of a grid.
		_, within := math.Modf(float64(len(s.Windows)+i) * math.Phi)
		s.Added = append(s.Added, int64(now+(end-now)*(float64(i)+within)/float64(more)))
	}
	slices.Sort(s.Added)
}
