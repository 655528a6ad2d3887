package usage

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// Utilisation is that of a span's Cycles.
func Utilisation(g *config.GPU, s Span) *stats.Utilisation {
	if !s.counted() {
		return nil
	}
	cycles, coreCycles := float64(s.Cycles), s.coreCycles(g, s.Cycles)
	// A pipeline with fewer units than sub-cores is one port that some of them share.
	pipeline := func(busy int64, units int) float64 {
		return share(float64(busy), coreCycles*float64(min(units, g.Core.SubCores)))
	}
	bytes := func(sectors int64) float64 { return float64(sectors) * config.SectorBytes }
	peak := func(count, bytesPerCycle int, mhz float64) float64 {
		return cycles * float64(count*bytesPerCycle) * mhz / g.Core.ClockMHz
	}
	busy, units := &s.Activity.BusyCycles, &g.Pipelines
	return &stats.Utilisation{
		Issue: share(float64(s.Activity.Operations.Total()), coreCycles*float64(g.Core.SubCores*g.Core.IssueWidth)),
		Pipelines: stats.Pipelines[float64]{
			Int: pipeline(busy.Int, units.Int), FP32: pipeline(busy.FP32, units.FP32), FP64: pipeline(busy.FP64, units.FP64),
			SFU: pipeline(busy.SFU, units.SFU), Tensor: pipeline(busy.Tensor, units.Tensor),
		},
		L1:    share(float64(s.L1.Accesses)/float64(g.L1.Banks)+float64(s.sharedPasses(g)), coreCycles),
		Cores: share(coreCycles, cycles*float64(g.Core.Count)),
		L2:    share(bytes(s.L2.Accesses), peak(g.Slices(), g.L2.BytesPerCycle, g.L2.ClockMHz)),
		DRAM:  share(bytes(s.DRAM.Reads+s.DRAM.Writes), peak(g.DRAM.Channels, g.DRAM.BytesPerCycle, g.DRAM.ClockMHz)),
	}
}

// share keeps five decimals, since stats.json has these for every launch.
func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return math.Round(part/whole*1e5) / 1e5
}

// Derive gives a launch, or a sum of launches, its energy and its utilisation. It may be nil.
// Its energy includes the wait for the launches, and its utilisation does not.
func Derive(g *config.GPU, t *stats.Timed) {
	if t != nil {
		t.Energy = Energy(g, Span{Counters: &t.Counters, ThreadInsts: t.TimedThreadInsts, Cycles: t.Cycles + t.LaunchCycles})
		t.Utilisation = Utilisation(g, Span{Counters: &t.Counters, ThreadInsts: t.TimedThreadInsts, Cycles: t.Cycles})
	}
}

// DeriveElapsed is Derive for work whose Cycles are elapsed time, which has that wait in it.
func DeriveElapsed(g *config.GPU, t *stats.Timed) {
	if t != nil {
		span := Span{Counters: &t.Counters, ThreadInsts: t.TimedThreadInsts, Cycles: t.Cycles}
		t.Energy, t.Utilisation = Energy(g, span), Utilisation(g, span)
	}
}
