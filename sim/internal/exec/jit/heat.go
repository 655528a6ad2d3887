package jit

import (
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// heat measures the work that is done on some code, to tell when compiling it would pay. Several threads may add to it
// at once. What they then lose of each other's updates only moves the moment.
type heat struct {
	total atomic.Int64
	// launch is one more than the ID of the latest that has added to it, and before is what the total was then.
	launch, before atomic.Int64
}

// Code is hot once the rest of a launch's blocks are expected to repay compiling it. Where launches are too small for
// that, it is hot once it has already done the work that would have repaid it so many times.
const timesRepaid = 2

// leastSample is the fraction of the price from which the work of a launch's first blocks is taken as typical.
const leastSample = 32

// add counts some work of the context's block, and reports whether the code is hot. The price is the work that repays compiling.
func (h *heat) add(c *exec.Context, work, price int64) bool {
	total := h.total.Add(work)
	if launch := int64(c.Launch.ID) + 1; h.launch.Load() != launch {
		h.launch.Store(launch)
		h.before.Store(total - work)
	}
	if total >= timesRepaid*price {
		return true
	}
	inLaunch, begun := total-h.before.Load(), c.Block+1
	return inLaunch*leastSample >= price && float64(inLaunch)*float64(c.Launch.Grid.Volume()-begun) >= float64(price)*float64(begun)
}
