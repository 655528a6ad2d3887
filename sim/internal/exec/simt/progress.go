package simt

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// A round is idle if no block finishes in it. That is usual for a kernel with long blocks, so each remedy for a
// launch that may be waiting comes only after so many idle rounds in a row. Like the shape of a round, they decide
// the order of execution, and must never depend on the host.
const (
	// Every so many, the warps that have been running give way to the rest of their blocks.
	rotationRounds = 8
	// From so many on, at each power of two, the blocks are probed for a spin.
	firstProbeRound = 8
	// Every so many, a launch that polls memory gives way to those of other streams, even if its state keeps changing.
	sliceRounds = 256
)

// Stall says whether a launch should give way to another.
type Stall struct {
	// Waiting says that it may be waiting for another launch.
	Waiting bool
	// Spin is where it will loop for ever unless something else writes to memory, or nil.
	Spin *exec.Fault
}

// roundWidth is how many blocks may be in flight.
func (g *Grid) roundWidth() int64 {
	switch {
	case g.Launch.Cooperative, g.LoadsFirst:
		return g.Blocks
	case g.allResident:
		return max(g.RoundBlocks(), g.Resident)
	}
	return g.RoundBlocks()
}

// beginRound chooses the round's new blocks, and gives those in flight their budgets.
func (g *Grid) beginRound() {
	// Blocks may wait for any others that hardware would hold at the same time.
	if g.idleRounds > 0 && g.Launch.Program.Polls || g.idleRounds >= rotationRounds {
		g.allResident = true
	}
	rotate := g.idleRounds > 0 && g.idleRounds%rotationRounds == 0
	for _, b := range g.inFlight {
		b.budget = g.budget()
		if rotate {
			b.rotateWarps()
		}
	}
	room := max(g.roundWidth()-int64(len(g.inFlight)), 0)
	room -= room % g.Launch.ClusterBlocks()
	g.roundEnd = min(g.Blocks, g.Next+room)
	g.idleRounds++
}

// pollCost keeps a block that waits for others from spinning away its whole round. While that is only a guess, the
// block loses just a part of the round at a time.
func (g *Grid) pollCost() int64 {
	switch {
	case g.Launch.Cooperative:
		return math.MaxInt32
	case g.exact:
		return 0
	case g.allResident:
		return g.budget()
	}
	return g.budget() / 16
}

// rotateWarps makes the warps that would run next give way. A loop of plain loads does not count as polling, and
// would otherwise keep the warp that it waits for from ever running.
func (b *Block) rotateWarps() {
	next, _, _ := b.lowestWarps()
	b.yielded |= next
}

// stall judges a launch at the end of a round.
func (g *Grid) stall() Stall {
	if g.idleRounds < firstProbeRound || g.Fault() != nil {
		return Stall{}
	}
	var s Stall
	if bits.OnesCount64(uint64(g.idleRounds)) == 1 || g.idleRounds%sliceRounds == 0 && g.Launch.Program.Polls {
		s.Spin = FindSpin(g.inFlight)
	}
	s.Waiting = s.Spin != nil || g.idleRounds%sliceRounds == 0 && g.Launch.Program.Polls
	if s.Spin != nil && g.Next < g.Blocks && int64(len(g.inFlight)) < g.Resident {
		return Stall{} // the next round starts more blocks
	}
	return s
}
