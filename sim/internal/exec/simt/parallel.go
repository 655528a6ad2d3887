package simt

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// worker is what one thread of the host keeps to itself.
type worker struct {
	context exec.Context
	// spare is where it runs new blocks, in one set of buffers that stays in the host's cache.
	spare *Block
	// forgetful says that it must forget its allocations before it goes on.
	forgetful bool
}

// start runs a new block as far as it can go out of turn, and returns it unless it finished.
func (g *Grid) start(w *worker, index, limit int64) *Block {
	if w.spare == nil {
		w.spare = take(&g.pool.mutex, &g.pool.blocks)
	}
	b := w.spare
	b.start(&w.context, index)
	b.budget = g.budget()
	g.run(b, &w.context, false, limit)
	if b.Live == 0 {
		return nil
	}
	w.spare = nil
	return b
}

// runTogether is the first half of a round on several threads. It reports whether that is complete.
// The threads share only a counter, and the pool for blocks that do not finish at once.
func (g *Grid) runTogether(threads int) bool {
	g.ProvideContexts(threads)
	old := len(g.inFlight)
	count := len(g.inFlight) + int(max(g.roundEnd-g.Next, 0))
	slots := append(g.inFlight, make([]*Block, count-old)...) //nolint:gocritic // it becomes g.inFlight below
	// Runs of neighbouring blocks keep threads off each other's cache lines.
	batch := max(count/(16*threads), 1)
	var taken atomic.Int64
	g.pool.threads.Run(threads, threads, func(thread, _ int) {
		w := g.workers[thread]
		c := &w.context
		for pauseAt := c.Profile.Total.Warps + workPerCall; c.Fault == nil && c.Profile.Total.Warps < pauseAt; {
			first := int(taken.Add(int64(batch))) - batch
			if first >= count {
				return
			}
			for i := first; i < min(first+batch, count); i++ {
				if i < old {
					g.run(slots[i], c, false, math.MaxInt64)
				} else {
					slots[i] = g.start(w, g.Next+int64(i-old), math.MaxInt64)
				}
			}
		}
	})

	g.Next += max(min(taken.Load(), int64(count))-int64(old), 0)
	g.inFlight = slices.DeleteFunc(slots, func(b *Block) bool {
		if b != nil && b.Live == 0 {
			g.pool.putBlock(b)
		}
		return b == nil || b.Live == 0
	})
	g.Done = g.Next - int64(len(g.inFlight))
	return taken.Load() >= int64(count)
}
