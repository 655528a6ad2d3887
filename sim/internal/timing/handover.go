package timing

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Seat puts a block of a kernel that has begun on a core at once, if it fits there, and otherwise in line for any core.
func (e *Engine) Seat(k *Kernel, b *simt.Block, core int) {
	c := e.Cores[core]
	if !c.Fits(&k.Kernel) {
		k.waiting = append(k.waiting, b)
		return
	}
	if c.Admit(&k.Kernel, b, e.Cycle); k.FirstBlockAt == NotYet {
		k.FirstBlockAt = e.Cycle
	}
}

// MeasureFromNow forgets what has been counted of the kernels in flight.
func (e *Engine) MeasureFromNow() {
	clear(e.Counters)
	for _, counter := range e.policies {
		*counter = 0
	}
	for _, k := range e.Kernels {
		if k.StartedAt, k.EarlierInsts = e.Cycle, k.Grid().Total().Threads; k.FirstBlockAt != NotYet {
			k.FirstBlockAt = e.Cycle
		}
		clear(k.WarpCycles)
	}
	for _, c := range e.Cores {
		c.MeasureFrom(e.Cycle)
	}
	for _, s := range e.Slices {
		s.Blocked.Since = e.Cycle
	}
}

// Withdraw stops timing. What is in flight in the memory system drains, and the blocks go back to their grids.
func (e *Engine) Withdraw() {
	e.chip.StopIssuing()
	// How long this takes must not depend on wake-ups that are now in vain, which a checkpoint does not keep.
	e.common.Agenda.StartOver()
	for now := e.common.Agenda.Next(); now != wire.Never; now = e.common.Agenda.Next() {
		e.tick(now)
		e.moveTo(now + 1)
	}
	for _, k := range e.Kernels {
		k.Grid().GiveBack(e.Blocks(k))
	}
	for _, c := range e.Cores {
		c.Vacate()
	}
	e.Kernels, e.Dispatcher.NextAt, e.chip.Retired = nil, wire.Never, false
	e.MeasureFromNow()
}

// Blocks lists a kernel's blocks in flight.
func (e *Engine) Blocks(k *Kernel) []*simt.Block {
	blocks := slices.Clone(k.waiting)
	for _, c := range e.Cores {
		blocks = c.Resident(&k.Kernel, blocks)
	}
	return blocks
}
