package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// This is what the timing engine's front end needs of a grid, whose blocks it runs on several host threads.

// ProvideContexts sees that the grid has a context for each of so many host threads, and that each is ready for use.
func (g *Grid) ProvideContexts(count int) {
	for len(g.workers) < count {
		w := take(&g.pool.mutex, &g.pool.workers)
		w.context.Reset(g.Launch)
		g.workers = append(g.workers, w)
	}
	for _, w := range g.workers {
		if w.forgetful {
			w.forgetful = false
			w.context.ForgetAllocations()
		}
	}
}

// ContextOf returns the context of a host thread that has been provided for.
func (g *Grid) ContextOf(worker int) *exec.Context { return &g.workers[worker].context }

// NewBlock starts a block, in the buffers of a spare one unless that is nil. It may be called on several threads at once,
// and leaves the grid's counts to the caller.
func (g *Grid) NewBlock(c *exec.Context, index int64, spare *Block) *Block {
	if spare == nil {
		spare = take(&g.pool.mutex, &g.pool.blocks)
	}
	spare.start(c, index)
	return spare
}

// Recycle takes back the buffers of a block that has finished. It may be called on several threads at once.
func (g *Grid) Recycle(b *Block) { g.pool.putBlock(b) }

// NoteFruitlessAtomic says that a warp's atomic, which was counted as work when it issued, turned out to change nothing.
func (b *Block) NoteFruitlessAtomic(warp int) {
	const fruitlessBeyondFruitful = 15
	b.Warps[warp].Impatience += fruitlessBeyondFruitful
}
