package jit

import (
	"sync/atomic"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// heat is the work that has been done on some code, in all launches and threads. It tells when compiling would pay.
//
// Code has a price, which is the work that would repay compiling it several times over. It is hot once it has done that
// much, or once the rest of a launch's blocks are expected to.
type heat struct{ total atomic.Int64 }

// leastSample is the fraction of the price from which the work of a launch's first blocks is taken as typical.
const leastSample = 32

// addWork adds some work to a context's count for some code, and reports whether that has grown enough to be reported.
// Interpreting is hardly slowed if that is rare.
func addWork(own *exec.Work, work int64) (due bool) {
	const growth = 8
	own.Done += work
	return own.Done-own.Reported > own.Done/growth
}

// report takes a context's count for the code, and says whether the code is hot.
func (h *heat) report(c *exec.Context, own *exec.Work, price int64) (hot bool) {
	total := h.total.Add(own.Done - own.Reported)
	own.Reported = own.Done
	blocksBegun := float64(c.Block + 1)
	expected := float64(own.Done) / blocksBegun * (float64(c.Launch.Grid.Volume()) - blocksBegun)
	return total >= price || own.Done >= price/leastSample && expected >= float64(price)
}
