package sample

import (
	"math"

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
	sim.Traffic
	// SamplingError and BiasAllowance are the parts of the interval's half-width, as shares of Cycles. They add as squares.
	SamplingError float64 `json:"sampling_error"`
	BiasAllowance float64 `json:"bias_allowance"`
	TargetError   float64 `json:"target_error"`
	Seed          uint64  `json:"seed"`
	// TimedWhole says why nothing was left out, if nothing was. The figures are then exact.
	TimedWhole string  `json:"timed_whole,omitempty"`
	Groups     []Group `json:"groups,omitempty"`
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
		r, _ := p.read(g)
		whole, weight := Job{Unit: g.timed}, g.cost/g.timed.cost
		out := Group{
			Name: g.timed.Name, Cycles: round(r.cycles * weight), Weight: r.cycles * weight / i.cycles,
			Sample: Timed{From: whole.Region().From, To: whole.Region().To, Cycles: round(r.cycles), Weight: weight, Windows: r.windows, Error: math.Sqrt(r.variance)},
		}
		sectors := 0.0
		for _, u := range g.units {
			out.Launches, out.ThreadInsts, sectors = out.Launches+u.Last-u.First+1, out.ThreadInsts+u.insts(), sectors+float64(u.Sectors)*u.part()
			if u.Name != out.Name {
				out.Name = severalKernels
			}
		}
		// Traffic follows accesses better than it follows cycles.
		byInsts := float64(out.ThreadInsts) / float64(g.timed.insts())
		byAccesses := (sectors + byInsts) / (float64(g.timed.Sectors)*g.timed.part() + 1)
		for pass := range g.passes {
			j, _ := p.job(g, pass)
			done := p.Measured[j.Key()]
			e.Add(&done.Traffic, byAccesses/float64(g.passes))
			fullSeconds += done.FullSeconds * byInsts / float64(g.passes)
			if done.Survey != nil && r.windows > 0 {
				out.Sample.WindowRates = append(out.Sample.WindowRates, done.Survey.Rates...)
			}
		}
		e.ThreadInsts, e.Groups = e.ThreadInsts+out.ThreadInsts, append(e.Groups, out)
	}
	e.IPC, e.TimedThreadInsts = float64(e.ThreadInsts)/i.cycles, p.timedInsts()
	return e, fullSeconds
}

// Exact returns the estimate for a plan that timed everything, which has those totals.
func (p *Plan) Exact(t *sim.Totals) *Estimate {
	e := &Estimate{TargetError: p.Error, Seed: p.Seed, TimedWhole: p.TimeAll, TimedThreadInsts: p.timedInsts() + t.WarmUp.FillInsts}
	if w := t.Total.Timed; w != nil {
		e.Cycles, e.Low, e.High, e.ThreadInsts, e.IPC = w.Cycles, w.Cycles, w.Cycles, w.TimedThreadInsts, w.IPC
		e.Traffic, e.TimedThreadInsts = sim.Traffic{L1: w.L1, L2: w.L2, DRAM: w.DRAM}, e.TimedThreadInsts+w.TimedThreadInsts
	}
	return e
}

func (p *Plan) timedInsts() (sum int64) {
	for _, done := range p.Measured {
		sum += done.TimedThreadInsts
	}
	return sum
}

func round(x float64) int64 { return int64(math.Round(x)) }
