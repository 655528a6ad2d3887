package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// A warp that polls memory may be waiting for another, so before long it has to yield: to its other paths, and to the
// block's other warps. Each poll adds to its score, and it yields when that reaches pollLimit. An atomic that changed
// something is probably plain work, and adds much less.
const (
	usefulPoll = 1
	failedPoll = 16
	pollLimit  = 1024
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
		w.PollScore += usefulPoll
	default:
		w.PollScore += failedPoll
	}
	if w.PollScore < pollLimit && !suspended {
		return false
	}

	b.yielded |= 1 << warp
	hasOtherPath := false
	if w.PollScore >= pollLimit {
		w.PollScore = 0
		w.pop()
		hasOtherPath = w.yield(farthestPath)
	}
	if !hasOtherPath && b.Ready&^b.yielded == 0 {
		b.chargeForSpinning(suspended)
	}
	return true
}

// canPollWithoutYielding reports whether scorePolls can stand in for poll, for all the context's warps.
func (b *Block) canPollWithoutYielding(c *exec.Context, in *exec.Inst) bool {
	highest := uint16(0)
	for _, m := range c.Active() {
		highest = max(highest, b.Warps[m.Warp].PollScore)
	}
	return in.Suspends == nil && highest+failedPoll < pollLimit
}

func (b *Block) scorePolls(c *exec.Context) {
	for _, m := range c.Active() {
		changed := uint16(c.Changed >> (m.Warp & 31) & 1)
		b.Warps[m.Warp].PollScore += failedPoll - changed*(failedPoll-usefulPoll)
	}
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
