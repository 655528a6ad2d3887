package simt

import (
	"math"
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// worker is what one thread of the host keeps to itself.
type worker struct {
	context exec.Context
	// spares are where it runs new blocks, in buffers that stay in the host's cache.
	spares []*Block
	// staleAllocations says that its context has cached allocations that may have been freed.
	staleAllocations bool
}

// start runs a new cluster, or a block that is in none, as far as it can go out of turn.
// It fills in the blocks, or leaves them nil if they have finished.
func (g *Grid) start(w *worker, index, limit int64, blocks []*Block) {
	for len(w.spares) < len(blocks) {
		w.spares = append(w.spares, take(&g.pool.mutex, &g.pool.blocks))
	}
	started := w.spares[len(w.spares)-len(blocks):]
	for rank, b := range started {
		b.start(&w.context, index+int64(rank))
		b.isNew = len(started) == 1
		b.budget = g.budget()
	}
	if len(started) > 1 {
		formCluster(started)
	}
	g.runCluster(started[0], &w.context, false, limit)
	if started[0].Finished() {
		clear(blocks)
		return
	}
	copy(blocks, started)
	w.spares = w.spares[:len(w.spares)-len(blocks)]
}

// runTogether is the first half of a round on several threads. It reports whether that is complete.
// The threads share only a counter, and the pool for blocks that do not finish at once.
func (g *Grid) runTogether(threads int) bool {
	g.ProvideContexts(threads)
	old := len(g.inFlight)
	count := len(g.inFlight) + int(max(g.roundEnd-g.Next, 0))
	slots := append(g.inFlight, make([]*Block, count-old)...) //nolint:gocritic // it becomes g.inFlight below
	// Runs of neighbouring blocks keep threads off each other's cache lines.
	perCluster := int(g.Launch.ClusterBlocks())
	batch := max(count/(16*threads*perCluster), 1) * perCluster
	var taken atomic.Int64
	g.pool.threads.Run(threads, threads, func(thread, _ int) {
		w := g.workers[thread]
		c := &w.context
		for pauseAt := c.Profile.Total.Warps + workPerCall; c.Fault == nil && c.Profile.Total.Warps < pauseAt; {
			first := int(taken.Add(int64(batch))) - batch
			if first >= count {
				return
			}
			for i := first; i < min(first+batch, count); i += perCluster {
				if i < old {
					g.runCluster(slots[i], c, false, math.MaxInt64)
				} else {
					g.start(w, g.Next+int64(i-old), math.MaxInt64, slots[i:][:perCluster])
				}
			}
		}
	})

	g.Next += max(min(taken.Load(), int64(count))-int64(old), 0)
	g.inFlight = slots[:0]
	for _, b := range slots {
		switch {
		case b == nil:
		case b.Finished():
			g.pool.putBlock(b)
		default:
			g.inFlight = append(g.inFlight, b)
		}
	}
	g.Done = g.Next - int64(len(g.inFlight))
	return taken.Load() >= int64(count)
}
