package simt

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// cluster is blocks that run at the same time, and can reach each other's shared memory. They start together, and
// stay in flight until the last has finished.
type cluster struct {
	blocks []*Block // by rank
	shared [][]byte
	// turn is the rank of the block that the functional engine is running.
	turn int
}

// formCluster joins blocks that have just been started, given in order of rank.
func formCluster(blocks []*Block) {
	cl := &cluster{blocks: slices.Clone(blocks)}
	for _, b := range blocks {
		b.cluster = cl
		cl.shared = append(cl.shared, b.shared)
	}
}

// Cluster returns the blocks of b's cluster by rank, or nil if its launch has no clusters.
func (b *Block) Cluster() []*Block {
	if b.cluster == nil {
		return nil
	}
	return b.cluster.blocks
}

// leads reports whether the block is the first of its cluster, or is in none.
func (b *Block) leads() bool { return b.cluster == nil || b.cluster.blocks[0] == b }

// Finished reports whether the block, and any others of its cluster, have exited.
func (b *Block) Finished() bool {
	return b.Live == 0 && !slices.ContainsFunc(b.Cluster(), func(other *Block) bool { return other.Live != 0 })
}

// canRun reports whether the functional engine has something to do for the block in this round.
func (b *Block) canRun() bool { return b.Ready != 0 && b.budget > 0 }

// runCluster is run for the cluster that a block leads. Its blocks take turns on one host thread, each until it has
// to wait or has spent its budget.
func (g *Grid) runCluster(leader *Block, c *exec.Context, itsTurn bool, limit int64) {
	cl := leader.cluster
	if cl == nil {
		g.run(leader, c, itsTurn, limit)
		return
	}
	for slices.ContainsFunc(cl.blocks, (*Block).canRun) {
		b := cl.blocks[cl.turn]
		if b.canRun() {
			g.run(b, c, itsTurn, limit)
		}
		if c.Fault != nil || b.canRun() && !b.waitsForCluster {
			return
		}
		cl.turn = (cl.turn + 1) % len(cl.blocks)
	}
	// Those that still wait can do nothing more in this round.
	for _, b := range cl.blocks {
		b.budget = 0
	}
}

// clusterBarrier is a block's part of its cluster's barrier. Each field has a bit for each warp.
type clusterBarrier struct {
	Arrived uint32 `cbor:"arrived"` // in the phase that is under way
	Waiting uint32 `cbor:"waiting"`
}

// arriveAtCluster is barrier.cluster.arrive.
func (b *Block) arriveAtCluster(c *exec.Context, warp int) {
	b.clusterBarrier.Arrived |= 1 << warp
	b.releaseCluster(c)
	b.pass(c, warp, barrier{})
}

// waitForCluster is barrier.cluster.wait.
func (b *Block) waitForCluster(c *exec.Context, warp int) {
	if b.clusterBarrier.Arrived>>warp&1 == 0 { // the phase in which it arrived is over
		b.pass(c, warp, barrier{})
		return
	}
	b.clusterBarrier.Waiting |= 1 << warp
	b.Ready &^= 1 << warp
}

// releaseCluster ends the barrier's phase if every warp of the cluster has arrived or exited.
func (b *Block) releaseCluster(c *exec.Context) {
	blocks := b.Cluster()
	if blocks == nil {
		blocks = []*Block{b}
	}
	if slices.ContainsFunc(blocks, func(other *Block) bool { return other.Live&^other.clusterBarrier.Arrived != 0 }) {
		return
	}
	b.releasedCluster = b.cluster != nil
	var waiting [exec.MaxClusterBlocks]uint32
	for rank, other := range blocks {
		waiting[rank] = other.clusterBarrier.Waiting
		other.clusterBarrier = clusterBarrier{}
	}
	for rank, other := range blocks {
		other.Attach(c)
		for warp := range lanes.Each(waiting[rank]) {
			other.pass(c, warp, barrier{})
		}
	}
	b.Attach(c)
}
