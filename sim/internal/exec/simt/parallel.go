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
// While blocks finish, it may go on to others below end. It returns the index after the last that it has started, and
// those that are in flight: none, a block or a cluster. They are valid until the next call.
func (g *Grid) start(w *worker, index, end, limit int64) (next int64, inFlight []*Block) {
	size := int(g.Launch.ClusterBlocks())
	for len(w.spares) < size {
		w.spares = append(w.spares, take(&g.pool.mutex, &g.pool.blocks))
	}
	started := w.spares[len(w.spares)-size:]
	for rank, b := range started {
		b.start(&w.context, index+int64(rank))
		b.budget = g.budget()
	}
	if len(started) > 1 {
		formCluster(started)
	} else {
		started[0].successorsEnd = end
	}
	g.runCluster(started[0], &w.context, false, limit)
	next = started[0].Index + int64(size)
	if started[0].Finished() {
		return next, nil
	}
	w.spares = w.spares[:len(w.spares)-size]
	return next, started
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
	firstIndex := g.Next - int64(old) // of the block that slot 0 would have, if it were new
	var taken atomic.Int64
	g.pool.threads.Run(threads, threads, func(thread, _ int) {
		w := g.workers[thread]
		c := &w.context
		for pauseAt := c.Profile.Total.Warps + workPerCall; c.Fault == nil && c.Profile.Total.Warps < pauseAt; {
			first := int(taken.Add(int64(batch))) - batch
			if first >= count {
				return
			}
			i, end := first, min(first+batch, count)
			for ; i < min(end, old); i += perCluster {
				g.runCluster(slots[i], c, false, math.MaxInt64)
			}
			for i < end {
				next, inFlight := g.start(w, firstIndex+int64(i), firstIndex+int64(end), math.MaxInt64)
				i = int(next - firstIndex)
				copy(slots[i-len(inFlight):], inFlight)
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
