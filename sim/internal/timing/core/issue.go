package core

import (
	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// issueFrom issues a warp's next instruction and, up to the issue width, those after it that go to other pipelines.
func (c *Core) issueFrom(w *warp, now int64) {
	s, used := w.subCore, uint8(0)
	for left := c.config.IssueWidth; ; left-- {
		used |= 1 << w.Pipeline
		if !c.issue(w, now) || !c.prepare(w, now) {
			s.View.Parked |= 1 << (w.slot & 63)
			return
		}
		if left == 1 || w.ReadyAt > now || used>>w.Pipeline&1 != 0 || c.acceptsAt(s, w.Pipeline) > now {
			break
		}
	}
	if w.ReadyAt > now+1 {
		c.sleep(w, now)
	} else { // the sub-core has had its turn, so the warp need not sleep until the next
		w.ReadyAt = now + 1
		w.stand()
	}
}

// issue books the time of one instruction, and has it executed. It reports whether the warp can go on.
func (c *Core) issue(w *warp, now int64) bool {
	s, chip := w.subCore, c.chip
	o := &w.kernel.ops[w.pc]
	if !o.deferred {
		c.catchUp(w)
	}
	if chip.tracesIssue {
		c.traceIssue(w, o.Inst, now)
	}
	c.chargeWait(w, now)
	c.issued++
	collected := c.collect(s, int(w.slot), o.Inst, now)
	switch {
	case o.Composite:
		s.hold(collected + 1)
	case o.pipeline == loadStorePipeline:
		s.hold(collected + 1)
		c.enqueue(w, w.pc, collected+1) // before the instruction can overwrite its address
	default:
		c.reserve(w, o.Inst, c.start(s, &o.class, collected)+o.latency+chip.overhead, false)
	}
	if !o.deferred {
		return c.execute(w, o, collected+1, now)
	}
	w.pc++
	s.deferring |= 1 << (w.slot & 63)
	chip.ThreadInsts += int64(w.threads)
	c.fetch(w, false, now)
	return true
}

// execute is the rest of issue for a warp that has caught up.
func (c *Core) execute(w *warp, o *op, collected, now int64) bool {
	b, context, pc := w.block, w.kernel.context, w.pc
	context.Clock = uint64(now) + c.chip.ClockOffset
	wasReady, before := b.Ready, context.Profile.Total.Threads
	if o.Uncommon {
		c.executeUncommon(w, pc, collected, now)
	} else {
		b.StepTo(context, int(w.InBlock), pc+1)
	}
	c.chip.ThreadInsts += context.Profile.Total.Threads - before
	if w.locate(); context.Fault != nil {
		c.chip.Faulted = true
		return false
	}
	if b.Live>>w.InBlock&1 != 0 {
		// A warp at a barrier still stands at it, and goes straight on from there.
		c.fetch(w, o.Flow != isa.Wait && w.pc != pc+1, now)
	} else {
		c.finishWarp(w, now)
	}
	if o.Flow == isa.Wait || b.Ready != wasReady {
		c.passBarrier(w, b.Ready&^wasReady, now)
	}
	return b.Ready>>w.InBlock&1 != 0
}

// fetch refills a warp's instruction buffer if it is empty, or useless after a jump.
func (c *Core) fetch(w *warp, jumped bool, now int64) {
	if w.Buffered--; w.Buffered > 0 && !jumped {
		return
	}
	start := max(c.FetchAt, wire.At(now))
	c.FetchAt = start + c.fetchTime
	w.Buffered, w.FetchedAt = uint8(c.config.InstructionBuffer), start.Cycle()+1
	if jumped {
		w.FetchedAt += int64(c.config.BranchLatency)
	}
}

// passBarrier wakes the warps that an instruction of w has let through a barrier.
func (c *Core) passBarrier(w *warp, released uint32, now int64) {
	w.BarrierAt = now + 1 + int64(c.config.BarrierLatency)
	for index := range lanes.Each(released) {
		other := &c.Warps[c.Blocks[w.Block].Warps[index]]
		other.BarrierAt = w.BarrierAt
		other.locate()
		c.resume(other, now)
	}
}

// chargeWait divides the time since a warp last issued among the obstacles, in the order in which they went.
func (c *Core) chargeWait(w *warp, now int64) {
	from := w.Since
	w.Since = now + 1
	if w.kernel.WarpCycles[w.pc] += now + 1 - from; from >= now {
		return
	}
	stalls := &c.chip.Counters[w.kernel.Slot].Stalls
	charge := func(cause *int64, until int64) {
		until = max(until, from)
		*cause, from = *cause+until-from, until
	}
	charge(&stalls.Barrier, w.BarrierAt)
	charge(&stalls.Fetch, w.FetchedAt)
	charge(&stalls.Memory, w.LoadedAt)
	charge(&stalls.Execution, w.ComputedAt)
	if w.Pipeline == loadStorePipeline {
		charge(&stalls.LoadStore, w.subCore.AccessRoomAt)
	} else {
		charge(&stalls.Pipeline, c.Units[w.subCore.units[w.Pipeline]].AcceptAt)
	}
	charge(&stalls.NotSelected, now)
}
