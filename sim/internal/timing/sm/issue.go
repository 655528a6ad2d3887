package sm

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// issueFrom issues a warp's next operation and, up to the issue width, those after it that go to other pipelines.
func (c *subCore) issueFrom(w *warp, now int64) {
	c.takeReady(w)
	usedPipelines := uint8(0)
	for left := c.sm.core.IssueWidth; ; left-- {
		usedPipelines |= 1 << (w.Pipeline % pipelineCount)
		if o := &w.ops[w.PC]; o.plain {
			c.issuePlain(w, o, now)
		} else if goesOn := c.issueThroughFrontEnd(w, o, now); !goesOn {
			c.Parked |= w.bit()
			return
		}

		w.consultScoreboard()
		readyAt, p := w.readyAt(), w.Pipeline%pipelineCount
		switch {
		case readyAt == wire.Never:
			w.AwaitsMemory = true
			c.Parked |= w.bit()
			return
		case readyAt > now+1:
			c.sleep(w, readyAt, now)
			return
		case left == 1 || usedPipelines>>p&1 != 0 || max(readyAt, c.Collectors.NextAt, c.AcceptAt[p]) > now:
			c.makeReady(w) // the sub-core has had its turn, so the warp need not sleep until the next
			return
		}
	}
}

// issuePlain books the time of an operation that the front end executes later, along with others.
func (c *subCore) issuePlain(w *warp, o *op, now int64) {
	if c.sm.watchesIssues {
		c.sm.tellIssue(w, c.sm.lanesForTrace(w), now)
	}
	c.book(w, o, now)
	c.Behind |= w.bit()
	w.PC++
	c.sm.fetchNext(w, now)
	w.stall(o, now)
}

// issueThroughFrontEnd has an operation executed, and books its time. It reports whether the warp can go straight on.
func (c *subCore) issueThroughFrontEnd(w *warp, o *op, now int64) (goesOn bool) {
	s := c.sm
	var lanes uint32
	if s.watchesIssues {
		lanes = s.lanesForTrace(w)
	}
	if o.pipeline == loadStorePipeline {
		s.coalescer.begin(s, w.kernel, int(w.index), o.rest)
	}
	var sink program.AddressSink = &s.coalescer
	if o.rest.isBulkCopy {
		sink = s.Async.Copier.begin()
	}
	outcome := program.Outcome{Event: program.Held}
	if !w.kernel.AwaitsEarlier || !o.rest.AwaitsEarlier {
		outcome = w.block.Issue(int(w.InBlock), w.PC, uint64(now)+s.step.ClockOffset, sink)
		c.Behind &^= w.bit()
	}
	switch outcome.Event {
	case program.Held:
		w.LoadedAt = s.step.EpochEnd
		c.sleep(w, w.LoadedAt, now)
		return false
	case program.Suspended:
		s.suspend(w, now)
		return false
	case program.Faulted:
		s.noteFault(now)
		return false
	default:
	}
	if s.watchesIssues {
		s.tellIssue(w, lanes, now)
	}
	c.book(w, o, now)
	if o.rest.ReleasesDependents {
		s.releaseDependents(&s.Residents.Blocks[w.Block])
	}
	if o.rest.Copies.Commits {
		w.commit(o.rest.Copies.Queue)
	}
	if o.rest.isAsync || w.kernel.clustered {
		s.startAsync(w, o, now)
	}
	return s.follow(w, o, outcome, now)
}

// book charges the warp's wait to its causes, and reserves all that an operation needs.
func (c *subCore) book(w *warp, o *op, now int64) {
	s := c.sm
	s.Issued++
	c.chargeWait(w, o, now)
	operandsAt := c.readOperands(w, o, now)
	if o.pipeline == loadStorePipeline {
		c.holdCollector(operandsAt+1, now)
		s.enqueueAccess(w, o, operandsAt+1, now)
		return
	}
	startsAt, leavesAt := c.startOnUnit(&o.timing, operandsAt)
	c.holdCollector(leavesAt+1, now)
	readyAt := startsAt + int64(o.latency) + int64(s.core.PipelineOverhead)
	w.reserve(o, computedAt(readyAt))
	if s.tracesScoreboard {
		s.traceScoreboard(w, o.rest, "reserves", readyAt, now)
	}
}

// follow moves a warp to where an issue has led it, and reports whether it can go straight on from there.
func (s *SM) follow(w *warp, o *op, outcome program.Outcome, now int64) (goesOn bool) {
	self, block := uint32(1)<<(w.InBlock%program.WarpSize), &s.Residents.Blocks[w.Block]
	w.PC = outcome.Next
	switch {
	case outcome.Live&self == 0:
		s.finishWarp(w, now)
	case outcome.Event == program.Jumped:
		s.refillBuffer(w, now)
		w.stall(o, now)
		w.FetchedAt += int64(s.core.BranchLatency)
	default:
		s.fetchNext(w, now)
		w.stall(o, now)
	}
	if outcome.Event > 0 {
		w.BarrierAt = now + int64(outcome.Event)
	}

	released := block.AtBarrier & outcome.Ready
	if o.rest.Barrier || released != 0 {
		w.BarrierAt = now + 1 + int64(s.core.BarrierLatency)
		s.passBarrier(block, released, w.BarrierAt, now)
	}
	block.AtBarrier |= self & outcome.Live &^ outcome.Ready
	if o.rest.Access.Acquires && outcome.Live&self != 0 {
		w.Acquiring = true
	}
	if w.Acquiring && outcome.Ready&self != 0 {
		w.resume(now)
		return false
	}
	return outcome.Ready&self != 0
}

// passBarrier wakes some of a block's warps, which have been let through a barrier.
func (s *SM) passBarrier(block *blockSlot, released uint32, at, now int64) {
	block.AtBarrier &^= released
	for ; released != 0; released &= released - 1 {
		index := bits.TrailingZeros32(released)
		w := &s.Warps[block.Warps[index]]
		w.BarrierAt = at
		if w.kernel.clustered && w.ops[w.PC].rest.Async.WaitsForCluster {
			w.BarrierAt += int64(s.gpu.Cluster.Latency)
		}
		w.PC = block.block.Next(index)
		w.resume(now)
	}
}

// chargeWait divides the time since a warp last issued among the obstacles, in the order in which they went.
func (c *subCore) chargeWait(w *warp, o *op, now int64) {
	from, counters := w.Since, &w.kernel.byWorker[c.sm.step.Worker][w.PC]
	if from > now { // it has issued in this cycle already
		counters.sharedCycles++
		return
	}
	w.Since = now + 1
	counters.IssueCycles++
	if from == now {
		return
	}

	stalls := &counters.Stalls
	pastBarrier := max(from, w.BarrierAt)
	fetched := max(pastBarrier, w.FetchedAt)
	loaded := max(fetched, w.LoadedAt)
	computed := max(loaded, w.ComputedAt)
	accepted := max(computed, c.AcceptAt[o.pipeline%pipelineCount])
	stalls.Barrier += pastBarrier - from
	stalls.Fetch += fetched - pastBarrier
	stalls.Memory += loaded - fetched
	stalls.Execution += computed - loaded
	if o.pipeline == loadStorePipeline {
		stalls.LoadStore += accepted - computed
	} else {
		stalls.Pipeline += accepted - computed
	}
	stalls.NotSelected += now - accepted
}

// CatchUp has the front end execute every operation that has been issued.
func (s *SM) CatchUp() {
	for i := range s.SubCores {
		c := &s.SubCores[i]
		for ; c.Behind != 0; c.Behind &= c.Behind - 1 {
			w := c.warps[bits.TrailingZeros64(uint64(c.Behind))]
			w.block.CatchUp(int(w.InBlock), w.PC)
		}
	}
}
