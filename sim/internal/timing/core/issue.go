package core

import (
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// issueFrom issues a warp's next instruction and, up to the issue width, those after it that go to other pipelines.
func (s *subCore) issueFrom(w *warp, now int64) {
	used, from := uint8(1)<<(w.Pipeline%pipelineCount), &s.Pipelines[w.Pipeline%pipelineCount]
	if from.Ready &^= 1 << (w.slot & 63); from.Ready == 0 {
		s.Wanted &^= used
	}
	for left := s.chip.config.IssueWidth; ; left-- {
		if !s.issue(w, now) || !w.prepare(now) {
			s.View.Parked |= 1 << (w.slot & 63)
			return
		}
		readyAt, p := w.readyAt(), w.Pipeline%pipelineCount
		if readyAt > now+1 {
			s.sleep(w, readyAt, now)
			return
		}
		if left == 1 || used>>p&1 != 0 || max(readyAt, s.CollectorAt, s.Pipelines[p].Unit.AcceptAt) > now {
			s.stand(w.slot, p) // the sub-core has had its turn, so the warp need not sleep until the next
			return
		}
		used |= 1 << p
	}
}

// issue books the time of one instruction, and has it executed. It reports whether the warp can go on.
func (s *subCore) issue(w *warp, now int64) bool {
	o := &w.kernel.ops[w.pc]
	if s.chip.tracesIssue {
		s.core.traceIssue(w, o.Inst, now)
	}
	s.chargeWait(w, now)
	s.core.issued++
	collected := s.collect(w.firstBank, o, now)
	if o.plain {
		starts, leaves := s.start(&o.class, collected)
		s.hold(leaves + 1)
		readyAt := starts + int64(o.latency) + int64(s.chip.config.PipelineOverhead)
		if w.reserve(o, readyAt, now); s.chip.tracesScoreboard {
			s.core.traceScoreboard(w, o.Inst, "reserves", readyAt)
		}
	} else if s.hold(collected + 1); !o.Composite {
		s.core.enqueue(w, w.pc, collected+1) // before the instruction can overwrite its address
	}
	if !o.deferred {
		return s.core.execute(w, o, collected+1, now)
	}
	w.pc++
	s.deferring |= 1 << (w.slot & 63)
	s.chip.ThreadInsts += int64(w.threads)
	s.core.fetchNext(w, now)
	return true
}

// fetchNext refills a warp's instruction buffer if it is empty.
func (c *Core) fetchNext(w *warp, now int64) {
	if w.Buffered--; w.Buffered == 0 {
		c.refill(w, now)
	}
}

func (c *Core) refill(w *warp, now int64) {
	start := max(c.FetchAt, wire.At(now))
	c.FetchAt = start + c.chip.fetchTime
	w.Buffered, w.FetchedAt = uint8(c.chip.config.InstructionBuffer), start.Cycle()+1
}

// chargeWait divides the time since a warp last issued among the obstacles, in the order in which they went.
func (s *subCore) chargeWait(w *warp, now int64) {
	from := w.Since
	w.Since = now + 1
	if w.kernel.WarpCycles[w.pc] += now + 1 - from; from >= now {
		return
	}
	stalls := &w.kernel.counters.Stalls
	charge := func(cause *int64, until int64) {
		until = max(until, from)
		*cause, from = *cause+until-from, until
	}
	charge(&stalls.Barrier, w.BarrierAt)
	charge(&stalls.Fetch, w.FetchedAt)
	charge(&stalls.Memory, w.LoadedAt)
	charge(&stalls.Execution, w.ComputedAt)
	if acceptAt := s.Pipelines[w.Pipeline%pipelineCount].Unit.AcceptAt; w.Pipeline == loadStorePipeline {
		charge(&stalls.LoadStore, acceptAt)
	} else {
		charge(&stalls.Pipeline, acceptAt)
	}
	stalls.NotSelected += max(now-from, 0)
}
