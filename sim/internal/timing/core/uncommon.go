package core

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// executeUncommon executes an instruction whose time depends on what it turns out to do.
func (c *Core) executeUncommon(w *warp, pc isa.PC, readyAt, now int64) {
	in, context := &w.kernel.code[pc], w.kernel.context
	context.Recording, context.Touches = true, context.Touches[:0]
	w.block.StepTo(context, int(w.InBlock), pc+1)
	context.Recording = false
	if context.Slept > 0 {
		w.BarrierAt = now + context.Slept
	}
	if in.Composite {
		id := c.enqueue(w, pc, readyAt)
		if in.Async.Copies {
			w.Scoreboard = append(w.Scoreboard, pendingWrite{ReadyAt: wire.Never, Register: copyRegister(id)})
		}
	}
	for i := 0; in.Async.Commits && i < len(w.Scoreboard); i++ {
		if p := &w.Scoreboard[i]; p.Register < 0 && p.Age < math.MaxUint8 {
			p.Age++
		}
	}
}

// copyRegister stands in the scoreboard for the result of an asynchronous copy.
func copyRegister(access uint32) int32 { return -1 - int32(access) }

func (w *warp) endCopy(access uint32, end int64) {
	for i := range w.Scoreboard {
		if p := &w.Scoreboard[i]; p.ReadyAt == wire.Never && p.Register == copyRegister(access) {
			p.ReadyAt = end
		}
	}
}

// drainedAt is when the accesses that a fence or a wait for copies needs have all ended.
func (w *warp) drainedAt(in *isa.Inst) (at int64) {
	switch {
	case in.Class != isa.Fence:
	case w.Accesses > 0:
		return wire.Never
	default:
		return w.AccessedAt
	}
	for _, p := range w.Scoreboard {
		if p.Register < 0 && p.Age >= in.Async.Age {
			at = max(at, p.ReadyAt)
		}
	}
	return at
}

// merge joins the sectors that several parts of an instruction share.
func (co *coalescer) merge() {
	kept := co.sectors[:0]
	for _, s := range co.sectors {
		if i := slices.IndexFunc(kept, func(other sector) bool { return other.Address == s.Address }); i >= 0 {
			kept[i].Bytes |= s.Bytes
		} else {
			kept = append(kept, s)
		}
	}
	co.sectors = kept
}
