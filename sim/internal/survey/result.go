package survey

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/stats"
)

// Result is what a survey found.
type Result struct {
	Cycles, LaunchCycles float64
	// Variance is that of Cycles, with Freedom degrees of freedom.
	Variance float64
	Freedom  int
	// Unsettled is by what share the ends of the fills were faster than the spans that were measured after them.
	Unsettled float64
	// Counters are estimates for the whole launch, and CountersError has their standard errors.
	Counters, CountersError *stats.Counters
	// Windows may be 0 if the launch's work was far from even, and there is then no estimate.
	Windows int
	// Rates has the warp instructions a cycle of those whose places do not depend on the GPU.
	Rates []float64
	// WarpInsts were run, and TimedThreadInsts of that work on the timing engine.
	WarpInsts, TimedThreadInsts int64
}

// account is the untimed work that a window speaks for.
type account struct {
	work, cycles float64
	// unlike is the standard error of those cycles that comes of the work being unlike the window's.
	unlike float64
	// between has, by later window, the cycles that were shared with it, weighted by how evenly.
	between []float64
}

// Result adds up the windows and the legs between them, once the survey has ended.
func (s *Survey) Result() Result {
	r := Result{LaunchCycles: s.LaunchCycles, TimedThreadInsts: s.TimedThreadInsts, Windows: len(s.Windows), WarpInsts: s.grid.Total().Warps - s.Began}
	if r.Windows == 0 {
		return r
	}
	accounts, noise := s.accounts(), s.noise()
	r.Freedom = usualWindows
	for i, w := range s.Windows {
		a := &accounts[i]
		r.Cycles += w.Cycles + a.cycles
		r.Variance += square(w.CyclesError+w.OrderError*a.cycles) + (noise+square(w.Error))*square(a.cycles) + square(a.unlike)
		// If two windows differ for no reason that the legs show, the change may have come at once, anywhere between them.
		for later, cycles := range a.between {
			r.Variance += square(unexplained(w, s.Windows[later])*cycles) / 12
		}
		r.Unsettled += w.Unsettled * a.cycles
		if w.Fair {
			r.Freedom += errorTapers
		}
		if w.Fair && w.Reason <= atEnd {
			r.Rates = append(r.Rates, w.Rate)
		}
	}
	r.Variance += square(s.tailError(r.Cycles / float64(max(r.WarpInsts, 1))))
	r.Unsettled /= r.Cycles
	r.Counters, r.CountersError = s.counters(accounts)
	return r
}

// tailError is the standard error of the cycles that long blocks lose as the GPU empties. Those depend on how far the
// cores have drifted apart, which a fast-forward follows less well with each wave.
func (s *Survey) tailError(cyclesPerInst float64) float64 {
	const sharePerWave, mostShare = 0.03, 0.5
	if !s.long {
		return 0
	}
	lost := 0.0
	for i := range s.Legs {
		lost += s.Legs[i].ThinCycles - s.Legs[i].ThinWork*cyclesPerInst
	}
	for _, w := range s.Windows {
		if w.Reason == thinnedOut {
			lost += w.Cycles - float64(w.End-w.Start)*cyclesPerInst
		}
	}
	laterWaves := max(float64(s.plan.WarpInsts)/s.wave()-1, 0)
	return max(lost, 0) * min(sharePerWave*laterWaves, mostShare)
}

func (s *Survey) accounts() []account {
	accounts := make([]account, len(s.Windows))
	for i := range accounts {
		accounts[i].between = make([]float64, len(s.Windows))
	}
	for i := range s.Legs {
		l := &s.Legs[i]
		if l.WindowsBefore == 0 { // there was no pace yet
			s.charge(accounts, l, l.work(), l.work()/s.Windows[0].Rate, false)
			continue
		}
		s.charge(accounts, l, l.FullWork, l.FullWork/s.Windows[l.WindowsBefore-1].Rate, false)
		s.charge(accounts, l, l.ThinWork, l.ThinCycles, true)
	}
	// The last window may have gone on beyond what was to be surveyed.
	if beyond := float64(s.grid.Total().Threads-s.plan.Until) / s.lanes(); s.plan.Until > 0 && beyond > 0 {
		last := len(s.Windows) - 1
		accounts[last].work -= beyond
		accounts[last].cycles -= beyond / s.Windows[last].Rate
	}
	return accounts
}

// charge divides some of a leg's work among the windows that speak for it. Its cycles are at the pace of the window before it.
func (s *Survey) charge(accounts []account, l *leg, work, cycles float64, thin bool) {
	if work == 0 {
		return
	}
	p := s.predict(&l.Signature, float64(l.Start)+l.work()/2, l.WindowsBefore, l.WindowsBefore, thin)
	cycles *= math.Exp(p.slowness - s.Windows[max(l.WindowsBefore-1, 0)].Slowness)
	add := func(a *account, share float64) {
		a.work += share * work
		a.cycles += share * cycles
		a.unlike += share * cycles * p.unlike
	}
	add(&accounts[p.before], 1-p.share)
	add(&accounts[p.after], p.share)
	// The weight comes to 1 on average, from one window to the next.
	accounts[p.before].between[p.after] += 6 * p.share * (1 - p.share) * cycles
}

// counters adds to each window's own those of its measured spans, scaled up to the work that it speaks for.
func (s *Survey) counters(accounts []account) (estimates, errors *stats.Counters) {
	count := len(s.Windows)
	parts := make([]*stats.Counters, 2*count) // the measured spans', and then the whole windows'
	for i, w := range s.Windows {
		parts[i], parts[count+i] = &w.MeasuredCounters, &w.Counters
	}
	perInst := func(counts []int64, i int) float64 {
		return float64(counts[i]) / float64(max(s.Windows[i].MeasuredInsts, 1))
	}
	estimates = stats.Combine(parts, func(counts []int64) int64 {
		sum := 0.0
		for i, a := range accounts {
			sum += float64(counts[count+i]) + a.work*perInst(counts, i)
		}
		return int64(math.Round(max(sum, 0)))
	})
	errors = stats.Combine(parts, func(counts []int64) int64 {
		variance := 0.0
		for i, a := range accounts {
			// A counter varies more than the cycles do.
			share := math.Hypot(2*math.Hypot(usualNoise, s.Windows[i].Error), a.unlike/max(a.cycles, 1))
			variance += square(perInst(counts, i) * a.work * share)
			for later, cycles := range a.between {
				variance += square((perInst(counts, later)-perInst(counts, i))*cycles*a.work/max(a.cycles, 1)) / 4
			}
		}
		return int64(math.Ceil(math.Sqrt(variance)))
	})
	return estimates, errors
}
