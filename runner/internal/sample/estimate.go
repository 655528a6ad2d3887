package sample

import (
	"cmp"
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim"
)

// Estimate is the "estimate" of stats.json.
type Estimate struct {
	// Cycles stands for total.cycles of a full run, and Low and High bound it with 95% confidence.
	Cycles int64 `json:"cycles"`
	Low    int64 `json:"low"`
	High   int64 `json:"high"`
	// ThreadInsts is the work that it covers, and TimedThreadInsts all that ran on the timing engine, fills included.
	ThreadInsts      int64   `json:"thread_insts"`
	TimedThreadInsts int64   `json:"timed_thread_insts"`
	IPC              float64 `json:"ipc"`
	Occupancy        float64 `json:"occupancy"`
	// Counters has an estimate of every counter of a timed run. CountersLow and CountersHigh bound each as Low and High do.
	sim.Counters
	CountersLow  *sim.Counters `json:"counters_low,omitempty"`
	CountersHigh *sim.Counters `json:"counters_high,omitempty"`
	Energy       *Energy       `json:"energy,omitempty"`
	// SamplingError and BiasAllowance are the parts of the interval's half-width, as shares of Cycles. They add as squares.
	SamplingError float64 `json:"sampling_error"`
	BiasAllowance float64 `json:"bias_allowance"`
	TargetError   float64 `json:"target_error"`
	Seed          uint64  `json:"seed"`
	// TimedWhole says why nothing was left out, if nothing was. The figures are then exact.
	TimedWhole string  `json:"timed_whole,omitempty"`
	Groups     []Group `json:"groups,omitempty"`
	Races      []Race  `json:"races,omitempty"`
}

// Group is similar launches, and the one of them that was timed.
type Group struct {
	Name        string  `json:"name"`
	Launches    int     `json:"launches"`
	ThreadInsts int64   `json:"thread_insts"`
	Cycles      int64   `json:"cycles"`
	Weight      float64 `json:"weight"` // its share of the estimated cycles
	Sample      Timed   `json:"sample"`
}

// Timed is a sample.
type Timed struct {
	From   sim.Point `json:"from"`
	To     sim.Point `json:"to"`
	Cycles int64     `json:"cycles"`
	// Weight is how many times it counts.
	Weight float64 `json:"weight"`
	// Windows, if it has any, are all that was timed of it. Error is then the standard error of Cycles, as a share,
	// and WindowRates has the warp instructions a cycle of those that are at the same place for every GPU.
	Windows     int       `json:"windows,omitempty"`
	Error       float64   `json:"error,omitempty"`
	WindowRates []float64 `json:"window_rates,omitempty"`
}

// Race is a sample after which the timing engine and the functional one had different memory.
type Race struct {
	Kernel string `json:"kernel"`
	Launch int    `json:"launch"`
	// HasAtomics says that their order may be the cause. Otherwise it is a data race, or a use of the clock or of an SM's number.
	HasAtomics bool `json:"has_atomics"`
	sim.MemoryDifference
}

// Estimate returns that of a plan whose jobs are done, and the host's seconds that a full run would take.
func (p *Plan) Estimate() (e *Estimate, fullSeconds float64) {
	m := p.fit()
	i := p.interval(m)
	half := i.halfWidth()
	e = &Estimate{
		Cycles: round(i.cycles), Low: round(max(i.cycles-half, 0)), High: round(i.cycles + half),
		SamplingError: i.statistical() / i.cycles, BiasAllowance: i.bias / i.cycles, TargetError: p.Error, Seed: p.Seed,
	}
	for _, g := range p.groups {
		done := p.Measured[g.sample.Key()]
		out := p.report(g, p.share(m, g).cycles, i.cycles)
		e.Groups = append(e.Groups, out)
		e.ThreadInsts += out.ThreadInsts
		e.TimedThreadInsts += done.TimedThreadInsts
		for _, u := range g.units {
			fullSeconds += done.FullSeconds * u.effort.timed * u.part() / (g.timed.effort.timed * g.timed.part())
		}
		if done.Difference != nil {
			e.Races = append(e.Races, Race{g.timed.Name, g.timed.First, g.timed.Atomics > 0, *done.Difference})
		}
	}
	slices.SortFunc(e.Races, func(a, b Race) int { return cmp.Compare(a.Launch, b.Launch) })
	var counters *sim.Counters
	counters, e.CountersLow, e.CountersHigh = p.counters()
	e.Counters, e.IPC = *counters, float64(e.ThreadInsts)/i.cycles
	e.Occupancy = float64(e.WarpCycles) / max(float64(e.CoreCycles)*p.profile.GPU.WarpsPerCore, 1)
	return e, fullSeconds
}

func (p *Plan) report(g *group, cycles, allCycles float64) Group {
	done, region := p.Measured[g.sample.Key()], g.timed.Region()
	out := Group{
		Name: g.timed.Name, Cycles: round(cycles), Weight: cycles / allCycles,
		Sample: Timed{From: region.From, To: region.To, Cycles: round(done.Cycles), Weight: g.cost / g.timed.cost},
	}
	if s := done.Survey; s != nil {
		out.Sample.Windows, out.Sample.Error, out.Sample.WindowRates = s.Windows, math.Sqrt(s.Variance)/done.Cycles, s.Rates
	}
	for _, u := range g.units {
		out.Launches += u.Last - u.First + 1
		out.ThreadInsts += u.insts()
		if u.Name != out.Name {
			out.Name = severalKernels
		}
	}
	return out
}

// Exact returns the estimate for a plan that timed everything, which has those totals.
func (p *Plan) Exact(t *sim.Totals) *Estimate {
	e := &Estimate{TargetError: p.Error, Seed: p.Seed, TimedWhole: p.TimeAll, TimedThreadInsts: t.WarmUp.FillInsts}
	if w := t.Total.Timed; w != nil {
		e.Cycles, e.Low, e.High, e.ThreadInsts = w.Cycles, w.Cycles, w.Cycles, w.TimedThreadInsts
		e.IPC, e.Occupancy, e.Counters = w.IPC, w.Occupancy, w.Counters
		e.CountersLow, e.CountersHigh = &w.Counters, &w.Counters
		e.TimedThreadInsts += w.TimedThreadInsts
	}
	return e
}

func round(x float64) int64 { return int64(math.Round(x)) }
