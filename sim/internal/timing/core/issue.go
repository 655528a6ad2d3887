package core

import (
	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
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
	w.ReadyAt = max(w.ReadyAt, now+1)
	w.sleep(now)
}

// issue executes one instruction and books its time. It reports whether the warp can go on.
func (c *Core) issue(w *warp, now int64) bool {
	k, b, s, chip := w.kernel, w.block, w.subCore, c.chip
	pc := w.pc()
	in, context := &k.code[pc], k.context
	b.Attach(context)
	context.Core, context.Clock = c.id, uint64(now)+chip.ClockOffset
	if chip.Trace.On(trace.WarpScheduler) || chip.Trace.On(trace.Instructions) {
		c.traceIssue(w, in, now)
	}
	c.chargeWait(w, pc, now)

	cl, collected := &chip.classes[in.Class], c.collect(s, int(w.slot), in, now)
	switch {
	case in.Composite:
		s.hold(collected + 1)
	case cl.pipeline == loadStorePipeline:
		s.hold(collected + 1)
		c.enqueue(w, pc, collected+1) // before the instruction can overwrite its address
	case in.Work != 0:
		scaled := cl.scaled(in.Work)
		cl = &scaled
		fallthrough
	default:
		c.reserve(w, in, c.start(s, cl, collected)+cl.latency+int64(c.config.PipelineOverhead), false)
	}

	wasReady, before := b.Ready, context.Profile.Total.Threads
	if in.Uncommon {
		c.executeUncommon(w, pc, collected+1, now)
	} else {
		b.Step(context, int(w.InBlock))
	}
	c.issued++
	chip.ThreadInsts += context.Profile.Total.Threads - before
	if context.Fault != nil {
		chip.Faulted = true
		return false
	}
	if b.Live>>w.InBlock&1 != 0 {
		// A warp at a barrier still stands at it, and goes straight on from there.
		c.fetch(w, in.Flow != isa.Wait && w.pc() != pc+1, now)
	} else {
		c.finishWarp(w, now)
	}
	if in.Flow == isa.Wait || b.Ready != wasReady {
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
		c.resume(other, now)
	}
}

// chargeWait divides the time since a warp last issued among the obstacles, in the order in which they went.
func (c *Core) chargeWait(w *warp, pc isa.PC, now int64) {
	from := w.Since
	w.Since = now + 1
	if w.kernel.WarpCycles[pc] += now + 1 - from; from >= now {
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
