package survey

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/warpsim/warpsim/sim/internal/profile"
)

const (
	// mostLegs bounds the legs of a launch, and so how much of a phase can go by before it is noticed.
	mostLegs = 512
	// longestLeg, in warp instructions, keeps the moments at which a survey can be saved a second or so apart.
	longestLeg = 1 << 26
	// alike is the distance up to which signatures differ only by the noise of their samples.
	alike = 0.1
	// unlikeError is the standard error of a rough cost, for each unit of distance from the work by which it was scaled.
	unlikeError = 0.3
	// mostTimed is the share of a launch beyond which no windows are added.
	mostTimed = 0.5
)

// Signature says what kind of work some instructions were.
type Signature struct {
	// Cost is a rough guess at the cycles of a warp instruction. It is 0 if nothing is known of the work.
	Cost float64
	// Features are such that a distance of 1 may put that guess out by a third.
	Features []float64
}

func (s *Signature) known() bool { return s.Cost > 0 }

func (s *Signature) distance(other *Signature) float64 {
	if !s.known() || !other.known() || len(s.Features) != len(other.Features) {
		return 0
	}
	return floats.Distance(s.Features, other.Features, 2)
}

// leg is a part of a fast-forward.
type leg struct {
	// WindowsBefore counts those that came before it.
	WindowsBefore int
	// FullWork was done while there were blocks left to dispatch, and ThinWork after that, in ThinCycles.
	FullWork, ThinWork, ThinCycles float64
	Signature                      Signature
}

func (l *leg) work() float64 { return l.FullWork + l.ThinWork }

// shortestLeg is a small part of a window, so that one can begin while a short phase still has most of its way to go.
func (s *Survey) shortestLeg() float64 {
	const instsPerWarp = 48
	return float64(min(s.plan.Length, instsPerWarp)) * float64(s.liveWarps())
}

// beginLeg does nothing if one has begun.
func (s *Survey) beginLeg() {
	if s.legWork > 0 {
		return
	}
	s.legStart, s.leg = s.grid.Total(), leg{WindowsBefore: len(s.Windows)}
	left := float64(s.plan.WarpInsts - s.legStart.Warps)
	if !s.exhausted() {
		left = float64(s.plan.WarpInsts)
	}
	s.legWork = max(s.shortestLeg(), min(left/mostLegs, longestLeg), 1)
	if s.plan.Describe == nil {
		return
	}
	// A short leg is looked at more often, so that its signature is as steady as a long one's.
	const instsPerGap = 1 << 14
	gap := min(int64(1)<<bits.Len64(uint64(s.legWork/instsPerGap)), profile.UsualGap)
	s.sampler, s.legCounts = profile.NewSampler(s.grid, gap, nil), s.grid.Counts()
	s.grid.Profiler = s.sampler
}

// endLeg does nothing if none has begun.
func (s *Survey) endLeg() {
	if s.legWork == 0 {
		return
	}
	l, short := s.leg, s.leg.work() < s.legWork/2
	if s.sampler != nil {
		if !short {
			l.Signature = s.describeLeg()
		}
		s.sampler.Forget()
	}
	s.sampler, s.grid.Profiler, s.legWork = nil, nil, 0
	last := len(s.Legs) - 1
	follows := last >= 0 && s.Legs[last].WindowsBefore == l.WindowsBefore
	if short && follows {
		l.Signature = s.Legs[last].Signature
	}
	s.Legs = append(s.Legs, l)
	if !follows && len(s.Windows) > 0 {
		s.Windows[len(s.Windows)-1].After = l.Signature
		s.addWindowsForNoise()
	}
	s.addWindowForPhase(&l)
}

func (s *Survey) describeLeg() Signature {
	counts, done := s.grid.Counts(), s.grid.Total()
	for pc, earlier := range s.legCounts {
		counts[pc].Warps -= earlier.Warps
		counts[pc].Threads -= earlier.Threads
	}
	return s.plan.Describe(done.Threads-s.legStart.Threads, done.Warps-s.legStart.Warps, s.sampler.Profile(counts))
}

// lanes is the launch's thread instructions for each warp instruction so far.
func (s *Survey) lanes() float64 {
	done := s.grid.Total()
	return float64(done.Threads+1) / float64(done.Warps+1)
}

func (s *Survey) mayAddWindows() bool {
	return s.plan.Tolerance > 0 && float64(s.TimedThreadInsts) < mostTimed*float64(s.plan.WarpInsts)*s.lanes()
}

// addWindowForPhase adds a window soon after legs that are like no earlier window, once they leave enough in doubt.
func (s *Survey) addWindowForPhase(l *leg) {
	if !l.Signature.known() || !s.mayAddWindows() {
		return
	}
	unlikeness := math.Inf(1)
	if len(s.Planned) > 0 { // the usual work will be timed there
		unlikeness = max(l.Signature.distance(&s.plan.Usual)-alike, 0)
	}
	for _, w := range s.Windows {
		unlikeness = min(unlikeness, w.unlikeness(&l.Signature))
	}
	s.Doubt += l.work() * l.Signature.Cost * unlikeError * min(unlikeness, 1)
	if unlikeness == 0 || s.Doubt < s.plan.Tolerance/4*float64(s.plan.WarpInsts)*s.plan.Usual.Cost {
		return
	}
	// A longer warm-up might outlast the phase.
	warmUp := min(s.plan.WarmUp, int64(s.shortestLeg()*s.lanes()))
	if s.warming {
		warmUp = 0
	}
	if at := s.grid.Total().Threads + warmUp; at < s.nextWindow() {
		s.Added = slices.Insert(s.Added, 0, at)
	}
}

// addWindowsForNoise spreads more windows over the rest of the launch, if those so far have disagreed.
func (s *Survey) addWindowsForNoise() {
	const quantile, fewestPairs, mostAtOnce = 2.3, 2, 8
	noise, pairs := s.noise()
	if pairs < fewestPairs || !s.mayAddWindows() {
		return
	}
	now, end := float64(s.grid.Total().Threads), float64(s.plan.WarpInsts)*s.lanes()
	if s.plan.Until > 0 {
		end = float64(s.plan.Until)
	}
	wanted := noise * quantile * quantile / (s.plan.Tolerance * s.plan.Tolerance) * (1 - now/end)
	more := int(min(wanted-float64(len(s.Planned)+len(s.Added)), mostAtOnce))
	for i := range more {
		// Steps of the golden ratio cannot keep time with the rows of a grid.
		_, within := math.Modf(float64(len(s.Windows)+i) * math.Phi)
		s.Added = append(s.Added, int64(now+(end-now)*(float64(i)+within)/float64(more)))
	}
	slices.Sort(s.Added)
}
