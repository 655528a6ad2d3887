package survey

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/stats"
)

const (
	// usualNoise is how much windows of the same kind of work are taken to differ. It counts as usualPairs observations.
	usualNoise, usualPairs = 0.015, 2
	// sameKind is the unlikeness up to which two windows show the noise by their difference.
	sameKind = 0.25
)

// Result is what a survey found.
type Result struct {
	Cycles, LaunchCycles float64
	// Variance is that of Cycles, with Freedom degrees of freedom.
	Variance float64
	Freedom  int
	// Unsettled is by what share the fills were faster than the spans that were measured after them.
	Unsettled float64
	// Counters are estimates for the whole launch, and CountersError has their standard errors.
	Counters, CountersError *stats.Counters
	// Windows may be 0 if the launch's work was far from even, and there is then no estimate.
	Windows int
	// Rates has the warp instructions a cycle of the planned ones.
	Rates []float64
	// WarpInsts were run, and TimedThreadInsts of that work on the timing engine.
	WarpInsts, TimedThreadInsts int64
}

// account is the untimed work that a window speaks for.
type account struct {
	work, cycles float64
	// unlike is the standard error of those cycles that comes of the work being unlike the window's.
	unlike float64
}

// Result adds up the windows and the legs between them, once the survey has ended.
func (s *Survey) Result() Result {
	r := Result{LaunchCycles: s.LaunchCycles, TimedThreadInsts: s.TimedThreadInsts, Windows: len(s.Windows), WarpInsts: s.grid.Total().Warps - s.Began}
	if r.Windows == 0 {
		return r
	}
	accounts, tails := make([]account, len(s.Windows)), make([]float64, len(s.Windows)+1)
	for i := range s.Legs {
		l := &s.Legs[i]
		last := s.Windows[max(l.WindowsBefore-1, 0)]
		if l.WindowsBefore == 0 {
			s.charge(accounts, l, l.work(), l.work()/last.rate(), true)
			continue
		}
		s.charge(accounts, l, l.FullWork, l.FullWork/last.rate(), true)
		s.charge(accounts, l, l.ThinWork, l.ThinCycles, false)
		tails[l.WindowsBefore] += l.ThinCycles
	}
	noise, pairs := s.noise()
	r.Freedom = pairs + usualPairs
	for i, w := range s.Windows {
		a := &accounts[i]
		r.Cycles += w.cycles() + a.cycles
		r.Variance += noise*a.cycles*a.cycles + a.unlike*a.unlike
		r.Variance += math.Pow(w.unsteadiness()*a.cycles, 2)
		if w.Reason == planned {
			r.Rates = append(r.Rates, w.rate())
		}
		if w.Reason == thinnedOut {
			// The pace went wrong somewhere in the fast-forward, and nothing says where.
			wrong := tails[i] * math.Expm1(w.Slowness-s.Windows[i-1].Slowness)
			r.Variance += wrong * wrong / 12
		}
		if !w.Real && !w.straddles() {
			r.Unsettled += (w.Fill.rate()/w.rate() - 1) * (w.cycles() + a.cycles)
		}
	}
	r.Variance += math.Pow(s.phaseError(accounts), 2)
	r.Unsettled /= r.Cycles
	r.Counters, r.CountersError = s.counters(accounts)
	return r
}

// phaseError is the standard error of the cycles of work that is far slower or faster than the launch's usual work.
// The other windows say nothing of how well a window measures such a phase, and whatever misleads one there misleads all.
func (s *Survey) phaseError(accounts []account) (cycles float64) {
	const usualSwing, errorPerSwing, mostError = 0.25, 0.25, 0.3
	usual, weight := 0.0, 0.0
	for i, w := range s.Windows {
		usual += w.Slowness * accounts[i].work
		weight += accounts[i].work
	}
	for i, w := range s.Windows {
		if swing := math.Abs(w.Slowness-usual/max(weight, 1)) - usualSwing; w.Reason == planned && swing > 0 {
			cycles += min(errorPerSwing*swing, mostError) * accounts[i].cycles
		}
	}
	return cycles
}

// charge divides some of a leg's work among the windows that speak for it. Its cycles are at the pace of the window before it.
func (s *Survey) charge(accounts []account, l *leg, work, cycles float64, full bool) {
	if work == 0 {
		return
	}
	speakers, pace := s.speakersFor(l, full), s.Windows[max(l.WindowsBefore-1, 0)]
	weights, sum := make([]float64, len(speakers)), 0.0
	for k, i := range speakers {
		weights[k] = math.Pow(alike/2+s.Windows[i].unlikeness(&l.Signature), -2)
		sum += weights[k]
	}
	for k, i := range speakers {
		w, share := s.Windows[i], weights[k]/sum
		scaled := share * cycles * math.Exp(w.Slowness-pace.Slowness+w.costAgainst(&l.Signature))
		accounts[i].work += share * work
		accounts[i].cycles += scaled
		accounts[i].unlike += scaled * math.Expm1(unlikeError*w.unlikeness(&l.Signature))
	}
}

// speakersFor lists the windows on either side of a leg, unless another is much more like it.
func (s *Survey) speakersFor(l *leg, full bool) (speakers []int) {
	before, after := l.WindowsBefore-1, l.WindowsBefore
	// The start and the tail are no fair samples of the full GPU's work.
	if after < len(s.Windows) && (before < 0 || !full || s.Windows[after].Reason == planned) {
		speakers = append(speakers, after)
	}
	if before >= 0 && (len(speakers) == 0 || !full || s.Windows[before].Reason != atStart) {
		speakers = append(speakers, before)
	}
	least := math.Inf(1)
	for _, i := range speakers {
		least = min(least, s.Windows[i].unlikeness(&l.Signature)-alike)
	}
	for i, w := range s.Windows {
		if unlikeness := w.unlikeness(&l.Signature); w.Reason == planned && unlikeness < least {
			speakers, least = append(speakers[:0], i), unlikeness
		}
	}
	return speakers
}

// eachPair visits each planned window with the last earlier one of its kind.
func (s *Survey) eachPair(visit func(earlier, later int)) {
	for later, w := range s.Windows {
		if w.Reason != planned {
			continue
		}
		signature := w.signature()
		for earlier, other := range slices.Backward(s.Windows[:later]) {
			if other.Reason == planned && other.unlikeness(&signature) < sameKind && !w.straddles() {
				visit(earlier, later)
				break
			}
		}
	}
}

// noise is the relative variance of a window's rate, judged by so many pairs.
func (s *Survey) noise() (variance float64, pairs int) {
	sum := usualPairs * usualNoise * usualNoise
	s.eachPair(func(earlier, later int) {
		signature := s.Windows[later].signature()
		difference := s.Windows[later].Slowness - s.Windows[earlier].Slowness - s.Windows[earlier].costAgainst(&signature)
		sum += difference * difference / 2
		pairs++
	})
	return sum / float64(pairs+usualPairs), pairs
}

// counters scales each window's up to the work that it speaks for.
func (s *Survey) counters(accounts []account) (estimates, errors *stats.Counters) {
	parts, scales := make([]*stats.Counters, len(s.Windows)), make([]float64, len(s.Windows))
	for i, w := range s.Windows {
		parts[i], scales[i] = &w.Counters, (accounts[i].work+float64(w.warpInsts()))/float64(max(w.CountedInsts, 1))
	}
	var pairs [][2]int
	s.eachPair(func(earlier, later int) { pairs = append(pairs, [2]int{earlier, later}) })
	estimates = stats.Combine(parts, func(counts []int64) int64 {
		sum := 0.0
		for i, count := range counts {
			sum += scales[i] * float64(count)
		}
		return int64(math.Round(sum))
	})
	errors = stats.Combine(parts, func(counts []int64) int64 {
		perInst := func(i int) float64 { return float64(counts[i]) / float64(max(s.Windows[i].CountedInsts, 1)) }
		noise, variance := 0.0, 0.0
		for _, pair := range pairs {
			noise += math.Pow(perInst(pair[0])-perInst(pair[1]), 2) / 2 / float64(len(pairs))
		}
		for i, a := range accounts {
			// A counter varies more than the cycles do.
			assumed := perInst(i) * a.work * math.Hypot(2*usualNoise, a.unlike/max(a.cycles, 1))
			variance += noise*a.work*a.work + assumed*assumed
		}
		return int64(math.Ceil(math.Sqrt(variance)))
	})
	return estimates, errors
}
