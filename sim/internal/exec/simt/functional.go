package simt

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// The shape of a round. These decide the order of atomics, and so results: they must
// never depend on the host or on the number of threads.
const (
	roundWarps   = 4096 // about what a large GPU holds at once
	warpBudget   = 4096 // instructions for each warp of a block
	parallelWork = 8192 // warp instructions, roughly, below which waking a thread costs more than it saves
)

// workPerCall is the warp instructions after which a thread takes on no further block
// in one call of RunRound. It keeps a run responsive, and has no effect on results.
const workPerCall = 1 << 20

// Limit is where the functional engine must stop, in totals for the launch.
type Limit struct{ ThreadInsts, Blocks int64 }

// NoLimit lets a round run to its end.
func NoLimit() Limit { return Limit{math.MaxInt64, math.MaxInt64} }

// RunRound goes on with a round functionally, on up to so many host threads, to its end or for a moment.
//
// First every block of the round runs, in parallel, until it ends, spends its budget
// or reaches an instruction whose outcome depends on order. Then those that are left
// take their turns, in block order. A round that may reach the limit runs on one
// thread, and stops right there; going on from there changes nothing.
func (g *Grid) RunRound(threads int, limit Limit) Stall {
	if g.BetweenRounds() {
		g.beginRound()
	}
	done := g.Done
	g.continueRound(threads, limit)
	if g.Done > done {
		g.idleRounds = 0
	}
	if !g.BetweenRounds() {
		return Stall{}
	}
	return g.stall()
}

func (g *Grid) continueRound(threads int, limit Limit) {
	blocks := int64(len(g.inFlight)) + max(g.roundEnd-g.Next, 0)
	warps := int64(g.Launch.Warps())
	code := int64(len(g.Launch.Program.Code))
	mostInsts := blocks * warps * (warpBudget + code) * lanes.WarpSize
	nearLimit := limit.Blocks-g.Done <= blocks || limit.ThreadInsts-g.Total().Threads <= mostInsts
	worthwhile := blocks > 1 && (len(g.inFlight) > 0 || blocks*warps*code >= parallelWork || g.Launch.Program.Loops)
	g.pauseAt = g.Context().Profile.Total.Warps + workPerCall

	var firstHalfDone bool
	if threads > 1 && worthwhile && !nearLimit {
		firstHalfDone = g.runTogether(min(threads, int(blocks)))
	} else {
		firstHalfDone = g.runAlone(limit)
	}
	if firstHalfDone {
		g.runInOrder(true, limit)
	}
}

// runAlone is the first half of a round on one thread. It reports whether that is complete.
func (g *Grid) runAlone(limit Limit) bool {
	mayGoOn := g.runInOrder(false, limit)
	if !mayGoOn {
		return false
	}
	return g.startInOrder(limit)
}

// BetweenRounds reports whether the grid stands where it would on any number of threads, however it was stopped.
func (g *Grid) BetweenRounds() bool {
	return g.Next >= g.roundEnd && !slices.ContainsFunc(g.inFlight, func(b *Block) bool { return b.budget > 0 })
}

// RoundBlocks is how many blocks a round works on.
func (g *Grid) RoundBlocks() int64 { return int64(roundWarps / g.Launch.Warps()) }

func (g *Grid) budget() int64 { return int64(g.Launch.Sizes.Warps) * warpBudget }

// contextLimit restates a limit in the terms of the calling thread's context.
func (g *Grid) contextLimit(limit Limit) int64 {
	return limit.ThreadInsts - (g.Total().Threads - g.Context().Profile.Total.Threads)
}

func (g *Grid) mayGoOn(insts int64, limit Limit) bool {
	c := g.Context()
	return c.Fault == nil && c.Profile.Total.Threads < insts && g.Done < limit.Blocks && c.Profile.Total.Warps < g.pauseAt
}

// runInOrder runs the blocks in flight one by one, and reports whether the round may go on.
func (g *Grid) runInOrder(takingTurns bool, limit Limit) bool {
	if g.Fault() != nil {
		return false
	}
	insts := g.contextLimit(limit)
	left := g.inFlight[:0]
	for _, b := range g.inFlight {
		if b.leads() && g.mayGoOn(insts, limit) {
			g.runCluster(b, g.Context(), takingTurns, insts)
		}
		if b.Finished() {
			g.RetireBlock(b)
		} else {
			left = append(left, b)
		}
	}
	g.inFlight = left
	return g.mayGoOn(insts, limit)
}

// startInOrder starts the round's new blocks one cluster at a time, and reports whether the round may go on.
func (g *Grid) startInOrder(limit Limit) bool {
	insts := g.contextLimit(limit)
	for g.Next < g.roundEnd && g.mayGoOn(insts, limit) {
		end := g.Next + min(g.roundEnd-g.Next, limit.Blocks-g.Done)
		next, inFlight := g.start(g.workers[0], g.Next, end, insts)
		g.Done += next - g.Next - int64(len(inFlight))
		g.Next = next
		g.inFlight = append(g.inFlight, inFlight...)
	}
	return g.mayGoOn(insts, limit)
}
