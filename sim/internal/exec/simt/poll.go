package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// A warp that polls memory may be waiting for another, so before long it has to yield: to its other paths, and to the
// block's other warps. Each poll adds to its score, and it yields when that reaches PollLimit. An atomic that changed
// something is probably plain work, and adds much less.
const (
	UsefulPoll = 1
	FailedPoll = 16
	PollLimit  = 1024
)

// suspensionsPerRound is how often all of a block's warps may find their mbarriers incomplete before its round ends.
const suspensionsPerRound = 256

// poll scores a warp's latest instruction, and reports whether the warp has yielded.
func (b *Block) poll(c *exec.Context, in *exec.Inst, warp uint32) bool {
	w := &b.Warps[warp]
	suspended := in.Suspends != nil && c.Suspended>>warp&1 != 0
	switch {
	case in.Suspends != nil && !suspended:
		w.PollScore = 0
	case c.Changed>>warp&1 != 0:
		w.PollScore += UsefulPoll
	default:
		w.PollScore += FailedPoll
	}
	if w.PollScore < PollLimit && !suspended {
		return false
	}

	b.yielded |= 1 << warp
	hasOtherPath := false
	if w.PollScore >= PollLimit {
		w.PollScore = 0
		w.pop()
		hasOtherPath = w.yield(farthestPath)
	}
	if !hasOtherPath && b.Ready&^b.yielded == 0 {
		b.chargeForSpinning(suspended)
	}
	return true
}

// chargeForSpinning keeps a block whose every warp has yielded from spinning away its whole round. One that waits for an
// mbarrier loses little, since only its own cluster can be what it waits for.
func (b *Block) chargeForSpinning(suspended bool) {
	b.waitsForCluster = b.cluster != nil
	cost := b.pollCost
	if suspended {
		cost = min(cost, int64(len(b.Warps))*warpBudget/suspensionsPerRound)
	}
	if cost > 0 {
		b.budget = max(b.budget-cost, 0)
	}
}
