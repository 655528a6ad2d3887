package simt

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/mbarrier"
)

// This is what the timing engine's front end needs of a grid, whose blocks it runs on several host threads.

// ProvideContexts sees that the grid has a context for each of so many host threads, and that each is ready for use.
func (g *Grid) ProvideContexts(count int) {
	for len(g.workers) < count {
		w := take(&g.pool.mutex, &g.pool.workers)
		w.context.Reset(g.Launch)
		g.workers = append(g.workers, w)
	}
	for _, w := range g.workers {
		if w.staleAllocations {
			w.staleAllocations = false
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

// CountAtomicAsPoll says that a warp's atomic, which was counted as work when it issued, turned out to change nothing.
func (b *Block) CountAtomicAsPoll(warp int) {
	b.Warps[warp].PollScore += FailedPoll - UsefulPoll
}

// NewCluster starts the blocks of the cluster whose first has an index. It leaves the grid's counts to the caller.
func (g *Grid) NewCluster(first int64) []*Block {
	blocks := make([]*Block, g.Launch.ClusterBlocks())
	for rank := range blocks {
		blocks[rank] = g.NewBlock(g.Context(), first+int64(rank), nil)
	}
	formCluster(blocks)
	return blocks
}

// TakeClusterRelease reports whether the block has let warps through its cluster's barrier since the last call.
func (b *Block) TakeClusterRelease() bool {
	released := b.releasedCluster
	b.releasedCluster = false
	return released
}

// YieldAtNextPoll makes a warp turn to another of its paths, if its next poll fails.
func (b *Block) YieldAtNextPoll(warp int) { b.Warps[warp].PollScore = PollLimit }

// CanDeliver reports whether a signal's mbarriers are in the block's cluster.
func (b *Block) CanDeliver(s exec.Signal) bool {
	return int64(bits.Len16(s.Ranks)) <= b.launch.ClusterBlocks() && exec.Within(b.shared, uint64(s.Offset), mbarrier.Bytes) != nil
}

// Deliver applies a signal that one of the block's instructions has deferred.
func (b *Block) Deliver(s exec.Signal) {
	if b.cluster == nil {
		s.ApplyTo(b.shared)
		return
	}
	for rank := range lanes.Each(uint32(s.Ranks)) {
		s.ApplyTo(b.cluster.shared[rank])
	}
}
