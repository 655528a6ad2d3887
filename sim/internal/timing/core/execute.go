package core

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// execute is the rest of issue for an instruction that is not deferred. Those that were go with it.
func (c *Core) execute(w *warp, o *op, collected, now int64) bool {
	b, context, pc := w.block, c.attach(w), w.pc
	context.Clock = uint64(now) + c.chip.ClockOffset
	wasReady, counted := b.Ready, context.Profile.Total.Threads+int64(pc-w.executed)*int64(w.threads)
	if o.Uncommon {
		c.executeUncommon(w, pc, collected, now)
	} else {
		b.StepTo(context, int(w.InBlock), pc+1)
	}
	w.subCore.deferring &^= 1 << (w.slot & 63)
	c.chip.ThreadInsts += context.Profile.Total.Threads - counted
	if w.locate(); context.Fault != nil {
		c.chip.Faulted = true
		return false
	}
	switch {
	case b.Live>>(w.InBlock&31)&1 == 0:
		c.finishWarp(w, now)
	case w.pc == pc+1 || o.Flow == exec.Wait: // a warp at a barrier still stands at it, and goes straight on from there
		c.fetchNext(w, now)
	default:
		c.refill(w, now)
		w.FetchedAt += int64(c.chip.config.BranchLatency)
	}
	if o.Flow == exec.Wait || b.Ready != wasReady {
		c.passBarrier(w, b.Ready&^wasReady, now)
	}
	return b.Ready>>(w.InBlock&31)&1 != 0
}

// passBarrier wakes the warps that an instruction of w has let through a barrier.
func (c *Core) passBarrier(w *warp, released uint32, now int64) {
	w.BarrierAt = now + 1 + int64(c.chip.config.BarrierLatency)
	for index := range lanes.Each(released) {
		other := &c.Warps[c.Blocks[w.Block].Warps[index]]
		other.BarrierAt = w.BarrierAt
		other.locate()
		other.resume(now)
	}
}

// locate reads where a warp stands, after it has executed or been let through a barrier.
func (w *warp) locate() {
	top := &w.block.Warps[w.InBlock].Top
	w.pc, w.executed, w.threads = top.PC, top.PC, uint8(bits.OnesCount32(top.Mask))
}

func (c *Core) attach(w *warp) *exec.Context {
	context := w.kernel.context
	w.block.Attach(context)
	context.Core = c.id
	return context
}

// catchUp attaches a warp's block, and executes what the warp has deferred.
func (c *Core) catchUp(w *warp) {
	if context := c.attach(w); w.executed != w.pc {
		w.block.StepTo(context, int(w.InBlock), w.pc)
		w.executed = w.pc
		w.subCore.deferring &^= 1 << (w.slot & 63)
	}
}

// Settle makes the architectural state of the core's warps precise.
func (c *Core) Settle() {
	for i := range c.SubCores {
		for s := &c.SubCores[i]; s.deferring != 0; {
			c.catchUp(s.warpAt(bits.TrailingZeros64(uint64(s.deferring))))
		}
	}
}
