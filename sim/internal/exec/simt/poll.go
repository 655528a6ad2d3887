package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// A warp that polls memory may be waiting for another, so before long it has to yield: to its other paths, and to the
// block's other warps. Each poll adds to its score, and it yields when that reaches pollLimit. An atomic that changed
// something is probably plain work, and adds much less.
const (
	usefulPoll = 1
	vainPoll   = 16
	pollLimit  = 1024
)

// poll scores a warp's latest instruction, and reports whether the warp has yielded.
func (b *Block) poll(c *exec.Context, warp uint32) bool {
	w := &b.Warps[warp]
	if c.Changed>>warp&1 != 0 {
		w.Impatience += usefulPoll
	} else {
		w.Impatience += vainPoll
	}
	if w.Impatience < pollLimit {
		return false
	}
	w.Impatience = 0
	b.yielded |= 1 << warp
	w.pop()
	hasOtherPath := w.yield(farthestPath)
	// A block that waits for the rest of its grid would otherwise spin away its whole round.
	if !hasOtherPath && b.pollCost > 0 && b.Ready&^b.yielded == 0 {
		b.budget = max(b.budget-b.pollCost, 0)
	}
	return true
}
