package core

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// executeUncommon executes an instruction whose time depends on what it turns out to do.
func (c *Core) executeUncommon(w *warp, pc exec.PC, readyAt, now int64) {
	in, context := &w.kernel.code[pc], w.kernel.context
	c.catchUp(w)
	context.Recording, context.Touches = true, context.Touches[:0]
	w.block.StepTo(context, int(w.InBlock), pc+1)
	context.Recording = false
	if context.Slept > 0 {
		w.BarrierAt = now + context.Slept
	}
	if in.Composite {
		id := c.enqueue(w, pc, readyAt)
		if in.Async.Copies {
			w.await(copyRegister(id), wire.Never)
			w.SensitiveTo |= anyInstruction // or copies that nothing waits for would pile up
		}
	}
	for i := 0; in.Async.Commits && i < len(w.Pending); i++ {
		if p := &w.Pending[i]; p.Register < 0 && p.Age < math.MaxUint8 {
			p.Age++
		}
	}
}

// copyRegister stands in the scoreboard for the result of an asynchronous copy.
func copyRegister(access uint32) int32 { return -1 - int32(access) }

func (w *warp) endCopy(access uint32, end int64) {
	for i := range w.Pending {
		if p := &w.Pending[i]; p.ReadyAt == wire.Never && p.Register == copyRegister(access) {
			p.ReadyAt = end
		}
	}
}

// drainedAt is when the accesses that a fence or a wait for copies needs have all ended.
func (w *warp) drainedAt(in *exec.Inst) (at int64) {
	switch {
	case in.Class != exec.Fence:
	case w.Accesses > 0:
		return wire.Never
	default:
		return w.AccessedAt
	}
	for _, p := range w.Pending {
		if p.Register < 0 && p.Age >= in.Async.Age {
			at = max(at, p.ReadyAt)
		}
	}
	return at
}
