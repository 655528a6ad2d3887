package jit

import (
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// heat is the work that has been done on some code, in all launches and threads. It tells when compiling would pay.
//
// Code is hot once the rest of a launch's blocks are expected to repay compiling it. Where launches are too small for
// that, it is hot once it has already done the work that would have repaid it timesRepaid times.
type heat struct{ total atomic.Int64 }

const timesRepaid = 2

// leastSample is the fraction of the price from which the work of a launch's first blocks is taken as typical.
const leastSample = 32

// add counts some work of the context's block, and reports whether the code is hot. own is the context's count for that
// code, and price is the work that repays compiling it.
func (h *heat) add(c *exec.Context, own *exec.Work, work, price int64) bool {
	// Interpreting is hardly slowed if it looks only when the count has grown by so large a fraction.
	const growth = 8
	own.Done += work
	if own.Done-own.Reported <= own.Done/growth {
		return false
	}
	total := h.total.Add(own.Done - own.Reported)
	own.Reported = own.Done
	blocksBegun := float64(c.Block + 1)
	expected := float64(own.Done) / blocksBegun * (float64(c.Launch.Grid.Volume()) - blocksBegun)
	return total >= timesRepaid*price || own.Done >= price/leastSample && expected >= float64(price)
}
