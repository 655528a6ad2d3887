// Package usage works out what counters mean on a GPU: the energy that the work took, and how busy each part was.
package usage

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// Span is some timed work.
type Span struct {
	*stats.Counters
	ThreadInsts int64
	// Cycles is how long it took, the wait for its launches included.
	Cycles int64
	// Estimated says that the counters were each scaled up from samples, all of which had activity counts.
	Estimated bool
}

// counted reports whether the span has activity counts for all its work.
func (s *Span) counted() bool {
	return s.Counters != nil && s.Cycles > 0 && (s.Estimated || s.Activity.WarpCycles == s.WarpCycles)
}

// coreCycles counts a core once, though two kernels that share it each count it.
func (s *Span) coreCycles(g *config.GPU, cycles int64) float64 {
	return min(float64(s.CoreCycles), float64(g.Core.Count)*float64(cycles))
}

// sharedPasses includes those of the units that work beside the warps, which use every bank.
func (s *Span) sharedPasses(g *config.GPU) int64 {
	const bankBytes = 4
	return s.SharedPasses.Sum() + (s.Activity.ProductSharedBytes+s.BulkCopies.Sectors*config.SectorBytes)/int64(bankBytes*g.Shared.Banks)
}

// Energy is linear in the counts, so that of launches that do not overlap adds up. It is nil unless the GPU enables it.
func Energy(g *config.GPU, s Span) *stats.Energy {
	if !g.Energy.Enabled || !s.counted() {
		return nil
	}
	c, each, ops := &g.Energy, &g.Energy.Picojoules, &s.Activity.Operations
	hertz := g.Core.ClockMHz * 1e6
	seconds := float64(s.Cycles) / hertz
	activeSeconds := s.coreCycles(g, s.Cycles) / hertz
	idleSeconds := product(float64(g.Core.Count), seconds) - activeSeconds

	e := &stats.Energy{
		Constant:     product(c.ConstantWatts, seconds),
		Static:       product(c.ActiveCoreWatts, activeSeconds) + product(c.IdleCoreWatts, idleSeconds),
		Issue:        joules(ops.Total(), each.Issue),
		RegisterFile: joules(s.Activity.RegisterReads, each.RegisterRead) + joules(s.Activity.RegisterWrites, each.RegisterWrite),
		Units: joules(s.ThreadInsts, each.Lane) + joules(ops.Int, each.Int) + joules(ops.FP16, each.FP16) + joules(ops.FP32, each.FP32) +
			joules(ops.FP64, each.FP64) + joules(ops.SFU, each.SFU) + joules(s.Activity.TensorWork, each.Tensor/stats.TensorWorkOfProduct),
		Shared:       joules(s.sharedPasses(g), each.Shared),
		L1:           joules(used(&s.L1)+used(&s.Constant)+used(&s.Texture), each.L1),
		L2:           joules(used(&s.L2), each.L2),
		Interconnect: joules(s.L2.Accesses, each.Interconnect),
		DRAM:         joules(s.DRAM.Reads+s.DRAM.Writes, each.DRAM) + joules(s.DRAM.Activates, each.DRAMActivate),
		Mechanisms:   joules(s.Activity.MechanismPicojoules, 1),
	}
	e.Joules = e.Constant + e.Static + e.Issue + e.RegisterFile + e.Units + e.Shared + e.L1 + e.L2 + e.Interconnect + e.DRAM + e.Mechanisms
	e.Watts = e.Joules / seconds
	return e
}

// used counts the sectors that a cache has looked up or prefetched.
func used(c *stats.Cache) int64 { return c.Accesses + c.Prefetch.Issued }

func joules(count int64, picojoules float64) float64 {
	return product(float64(count), picojoules*1e-12)
}

// product is rounded before it is added to anything. Some hosts would fuse the two, and then give other digits.
func product(a, b float64) float64 { return float64(a * b) }
