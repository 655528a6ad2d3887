package timing

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/timing/dispatch"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// A step is some cycles of one epoch, usually all of them. The dispatcher runs through it, then all the SMs do, and then
// all the partitions. Nothing that a later one of those does can reach an earlier one before the next epoch,
// so it makes no difference how an epoch is cut into steps.

// report is what a step has led to.
type report struct {
	ticks int
	// pause says that a kernel has got its first block, has released its dependents, has ended or has faulted.
	pause bool
	// executed says that the front end has executed instructions outside the SMs' issue slots.
	executed bool
}

// step simulates the cycles from Cycle up to end, or fewer if the engine has to pause before that.
func (e *Engine) step(end int64) (r report) {
	start := e.Cycle
	e.Network.BeginStep(start / e.epoch)
	if e.lending.share > 0 && start == e.nextLending() {
		e.lend()
	}
	isDue := min(e.Dispatcher.NextAt, slices.Min(e.smPhase.nextAt), slices.Min(e.partitionPhase.nextAt)) < end
	end, r.pause = e.Dispatcher.Run(end)

	// The next launch may start in the cycle after the last block has left, so no part may get beyond that.
	// When that can happen in this step, the SMs that hold blocks go first, to find out when.
	kernels := e.Dispatcher.Kernels
	mayFinish := len(kernels) > 0 && !slices.ContainsFunc(kernels, (*dispatch.Kernel).HasBlocks)
	r.ticks = e.runSMs(end, mayFinish)
	e.smPhase.lastTicks = r.ticks
	if faulted := e.takeNews(); faulted {
		e.Cycle = end
		e.tracer.Flush()
		return report{pause: true}
	}
	finishedAt, finished := e.finishedAt()
	if finished {
		end = finishedAt
	}
	if mayFinish {
		r.ticks += e.runSMs(end, false)
	}

	e.Network.BeginPosting(start)
	r.ticks += e.runPartitions(end)
	e.Cycle = end
	endsEpoch := end == e.EpochEnd(start)
	e.EpochOpen = !endsEpoch && (e.EpochOpen || isDue || r.ticks > 0)
	if endsEpoch {
		e.Network.EndEpoch()
	}
	if endsEpoch || finished {
		e.exchange(&r)
	}
	e.tracer.Flush()
	return r
}

// finishedAt reports whether the last block of all the kernels has left in this step, and the cycle after it did.
func (e *Engine) finishedAt() (cycle int64, finished bool) {
	for _, k := range e.Dispatcher.Kernels {
		if !k.Finished() {
			return 0, false
		}
		cycle = max(cycle, k.LeftAt)
	}
	return cycle, cycle > e.Cycle
}

// runSMs runs the SMs up to a cycle, and returns their work. With whileOccupied, each stops once it holds no block.
func (e *Engine) runSMs(end int64, whileOccupied bool) (ticks int) {
	p := &e.smPhase
	epochEnd := e.EpochEnd(e.Cycle)
	if e.hasClusters() {
		return e.runGroups(sm.Step{EpochEnd: epochEnd, ClockOffset: e.clockOffset}, end, whileOccupied)
	}
	p.findDue(end)
	e.pool.Run(e.threadsFor(p.expectedTicks(end-e.Cycle)), len(p.due), func(worker, task int) {
		e.runSM(p.due[task], sm.Step{Worker: worker, EpochEnd: epochEnd, ClockOffset: e.clockOffset}, end, whileOccupied)
	})
	return p.sumTicks()
}

func (e *Engine) runSM(id int, step sm.Step, end int64, whileOccupied bool) {
	s := e.SMs[id]
	e.enterSM(id, step.Worker)
	reached, ticks := e.Cycle, 0
	for reached < end && !s.News.Faulted && (s.Occupied() || !whileOccupied) {
		var more int
		reached, more = s.Run(step, end)
		ticks += more
	}
	e.smPhase.ticks[id] = ticks
	e.leaveSM(id, reached)
}

// leaveSM follows an SM's run up to a cycle.
func (e *Engine) leaveSM(id int, reached int64) {
	s, port := e.SMs[id], e.Ports[id]
	port.Flush(reached)
	e.noteNextAt(id)
	if s.News.Any() {
		e.hasNews[id] = true
	}
}

// noteNextAt records when an SM or its port next has something to do.
func (e *Engine) noteNextAt(id int) {
	e.smPhase.nextAt[id] = min(e.SMs[id].NextAt(), e.Ports[id].NextAt())
}

// enterSM gives an SM to a host thread, and hands it what has been sent to it since it last ran.
func (e *Engine) enterSM(id, worker int) {
	s, port := e.SMs[id], e.Ports[id]
	e.frontEnd.Enter(id, worker)
	port.BeginStep(worker)
	if !e.smPhase.hasMail[id] {
		return
	}
	e.smPhase.hasMail[id] = false
	if wasStarved := port.TakeCredits(); wasStarved {
		s.RoomFreed(e.Cycle)
	}
	port.Collect(s)
}

// takeNews passes on what the SMs have to tell, and reports whether one has faulted.
func (e *Engine) takeNews() (faulted bool) {
	firstFault, faultedAt := 0, int64(wire.Never)
	for id, hasNews := range e.hasNews {
		if !hasNews {
			continue
		}
		e.hasNews[id] = false
		news := &e.SMs[id].News
		for _, k := range news.Released {
			e.Dispatcher.InSlot(k.Slot).Holding--
		}
		for _, exit := range news.Exited {
			e.Dispatcher.NoteExit(id, exit)
		}
		for _, departure := range news.Departed {
			departure.Block.Retire()
			k := e.Dispatcher.InSlot(departure.Kernel.Slot)
			k.LeftAt = max(k.LeftAt, departure.At+1)
		}
		if news.Faulted && news.FaultedAt < faultedAt {
			firstFault, faultedAt = id, news.FaultedAt
		}
		news.Clear()
	}
	if faultedAt == wire.Never {
		return false
	}
	e.frontEnd.Fail(firstFault)
	return true
}

// runPartitions runs the partitions up to a cycle that the SMs have reached, and returns their work.
func (e *Engine) runPartitions(end int64) (ticks int) {
	p := &e.partitionPhase
	e.Network.MarkRequests(p.hasMail)
	p.findDue(end)
	e.pool.Run(e.threadsFor(p.expectedTicks(end-e.Cycle)), len(p.due), func(worker, task int) {
		id := p.due[task]
		p.ticks[id] = e.Partitions[id].Run(worker, end, p.hasMail[id])
		p.nextAt[id] = e.Partitions[id].NextAt()
	})
	clear(p.hasMail)
	e.Network.MarkReplies(e.smPhase.hasMail)
	p.lastTicks = p.sumTicks()
	return p.lastTicks
}

// publishingShare is about how many times less work it is to publish an epoch's writes than to run its SMs.
const publishingShare = 8

// exchange lets every part hear what the others have done. That happens at the end of an epoch, and of the last kernel.
func (e *Engine) exchange(r *report) {
	if e.frontEnd.Unpublished() {
		number, shares := (e.Cycle-1)/e.epoch, e.threadsFor(e.smPhase.lastTicks/publishingShare)
		e.pool.Run(shares, shares, func(_, share int) { e.frontEnd.Publish(number, share, shares) })
		executed, faulted := e.frontEnd.EndEpoch()
		r.executed = executed
		r.pause = r.pause || faulted
	}
	e.Network.ReturnCredits(e.smPhase.hasMail)
	othersMayStart := e.Dispatcher.EndEpoch(e.Cycle)
	r.pause = r.pause || othersMayStart
}

// nextActivity is the first cycle that needs a step, or wire.Never.
func (e *Engine) nextActivity() int64 {
	next := min(e.Dispatcher.NextAt, e.smPhase.nextActivity(e.Cycle), e.partitionPhase.nextActivity(e.Cycle))
	if e.EpochOpen {
		next = min(next, e.EpochEnd(e.Cycle)-1)
	}
	if e.lending.share > 0 {
		next = min(next, e.nextLending())
	}
	return next
}

// catchUp makes the state precise: the SMs take their mail, and the front end executes all that they have issued.
func (e *Engine) catchUp() {
	p := &e.smPhase
	p.due = p.due[:0]
	for id, s := range e.SMs {
		if p.hasMail[id] || s.Residents.Tenancy.Blocks > 0 {
			p.due = append(p.due, id)
		}
	}
	e.pool.Run(e.threadsFor(p.lastTicks), len(p.due), func(worker, task int) {
		id := p.due[task]
		e.enterSM(id, worker)
		e.SMs[id].CatchUp()
		e.noteNextAt(id)
	})
	e.Network.Gather()
}
