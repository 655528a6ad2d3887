package timed

import (
	"maps"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/model"
)

// describeAsync fills in an operation's part in asynchronous work.
func describeAsync(op *program.Op, in *exec.Inst) {
	op.Async.Signals = in.Mbarrier == exec.ChangesMbarrier
	if in.Mbarrier == exec.ArrivesAfterCopies {
		op.Async.Unit = program.AfterCopies
	}
	switch in.Async.Kind {
	case exec.BulkCopy:
		describeBulkCopy(op, in)
	case exec.Product:
		op.Copies.Queue = program.Products
		if in.Class == exec.Tensor {
			op.Async = program.Async{Unit: program.TensorCore, SharedBytes: int(in.Async.SharedBytes)}
			op.Operands = nil // the tensor core reads the accumulators as it goes
		}
	case exec.ThreadCopy:
	}
	if in.Barrier != nil && in.Barrier.Kind == exec.ClusterArrive {
		op.Async.ArrivesAtCluster = true
		op.Fence = releasesToCluster(in)
	}
	if in.Barrier != nil && in.Barrier.Kind == exec.ClusterWait {
		op.Async.WaitsForCluster = true
		op.Copies = program.Copies{Queue: program.ClusterArrivals, Waits: true}
	}
}

func describeBulkCopy(op *program.Op, in *exec.Inst) {
	op.Copies.Queue = program.BulkCopies
	op.Copies.Starts = hasModifier(in, "bulk_group")
	if in.Async.OnlyReads {
		op.Copies.Queue = program.BulkReads
	}
	switch {
	case hasModifier(in, "prefetch"):
		op.Async.Unit = program.Prefetcher
	case in.Async.Copies:
		op.Async.Unit = program.BulkCopier
	case in.Class == exec.Memory: // st.async and the like
		op.Async.Signals = true
	}
	if in.Exclusive { // a reduction, which L2 carries out
		op.Access.Kind = model.Atomic
	}
}

// releasesToCluster reports whether an arrival makes its thread's earlier writes visible to other blocks.
func releasesToCluster(in *exec.Inst) bool {
	arrives := in.Barrier != nil && in.Barrier.Kind == exec.ClusterArrive || in.Mbarrier == exec.ChangesMbarrier
	return arrives && hasModifier(in, "cluster") && !hasModifier(in, "relaxed")
}

// executeAsync is execute for an instruction that waits for an mbarrier, or may signal one later.
func (b *block) executeAsync(c *exec.Context, t *traits, warp int, pc exec.PC, sink program.AddressSink) program.Event {
	b.catchUp(c, warp, pc)
	suspends := c.Fault == nil && t.inst.Suspends != nil && t.inst.Suspends(c, b.state.Member(warp))
	switch {
	case suspends && b.mayHold(warp):
		b.Excused |= 1 << warp
		return program.Suspended
	case suspends: // its time has run out, and other lanes of the warp may be what it waits for
		b.state.YieldAtNextPoll(warp)
	case t.releasesToCluster && b.sm.hasWrites() && b.mayHold(warp):
		b.Excused |= 1 << warp
		return program.Held
	}
	c.DefersSignals = true
	event := b.execute(c, t, warp, pc, sink)
	c.DefersSignals = false
	b.copiesData = t.inst.Async.Kind == exec.BulkCopy && t.space == program.Shared
	return event
}

func (b *block) rank() int { return int(b.index % b.launch.grid.Launch.ClusterBlocks()) }

// member returns the block of b's cluster that has a rank.
func (b *block) member(rank int) *block {
	if b.cluster == nil {
		return b
	}
	return b.cluster[rank]
}

// TakeEffects is part of program.AsyncBlock.
func (b *block) TakeEffects() program.Effects {
	effects := program.Effects{ReleasedCluster: b.state.TakeClusterRelease()}
	c := b.context()
	if len(c.Signals) == 0 {
		return effects
	}
	for _, s := range c.Signals {
		if s.Ranks == 1<<b.rank() {
			continue
		}
		effects.Remote = true
		if b.copiesData {
			effects.RemoteBytes += int(s.Bytes)
		}
	}
	effects.Ticket = 1
	for b.Signals[effects.Ticket] != nil {
		effects.Ticket++
	}
	if b.Signals == nil {
		b.Signals = map[program.Ticket][]exec.Signal{}
	}
	b.Signals[effects.Ticket] = slices.Clone(c.Signals)
	c.Signals = c.Signals[:0]
	return effects
}

// Deliver is part of program.AsyncBlock.
func (b *block) Deliver(ticket program.Ticket) (ranks uint32) {
	for _, s := range b.Signals[ticket] {
		b.state.Deliver(s)
		ranks |= uint32(s.Ranks)
	}
	delete(b.Signals, ticket)
	return ranks
}

// deliverSignals completes all the block's asynchronous operations, for the functional engine.
func (b *block) deliverSignals() {
	for _, ticket := range slices.Sorted(maps.Keys(b.Signals)) {
		b.Deliver(ticket)
	}
}

// Resumable is part of program.AsyncBlock.
func (b *block) Resumable(warps uint32) (resumable uint32) {
	c := b.attach()
	for warp := range lanes.Each(warps) {
		if !b.launch.code.traits[b.pcOf(warp)].inst.Suspends(c, b.state.Member(warp)) {
			resumable |= 1 << warp
		}
	}
	return resumable
}

// SMOf is part of program.AsyncBlock.
func (b *block) SMOf(rank int) (sm int, resident bool) {
	other := b.member(rank)
	if other.sm == nil || other.Departed {
		return 0, false
	}
	return other.sm.id, true
}

// startCluster sets up the blocks of the cluster that starts at an index, since each may reach into the others from the first.
func (l *launch) startCluster(first int64) {
	for _, state := range l.grid.NewCluster(first) {
		l.adopt(state)
	}
}

// joinCluster ties a block to the others of its cluster, once the last has been adopted.
func (l *launch) joinCluster(last *block) {
	size := l.shape.ClusterBlocks
	if size == 1 || last.rank() != size-1 {
		return
	}
	cluster := make([]*block, size)
	for rank := range cluster {
		cluster[rank] = l.inFlight[last.index-int64(size-1-rank)]
		cluster[rank].cluster = cluster
	}
}

// retireCluster retires all of a cluster's blocks when the last has left, so that their memory lasts as long as any runs.
func (b *block) retireCluster() {
	l := b.launch
	if l.inFlight[b.index] == nil || slices.ContainsFunc(b.cluster, func(other *block) bool { return !other.Departed }) {
		return
	}
	for _, other := range b.cluster {
		delete(l.inFlight, other.index)
		l.grid.RetireBlock(other.state)
	}
}

// tellInCluster is tell for a block of a cluster, which also divides addresses in shared memory by whose it is.
func tellInCluster(sink program.AddressSink, a *program.Addresses) {
	remote := uint32(0)
	for lane := range lanes.Each(a.Lanes) {
		space, address := ptx.Shared, a.At(lane)
		if a.Space == program.Generic {
			space, address = exec.ResolveGeneric(address)
		}
		if space == ptx.Shared && exec.IsRemote(address) {
			remote |= 1 << lane
		}
	}
	a.Lanes &^= remote
	tell(sink, a)
	a.Space = program.Shared
	a.Lanes = remote
	a.Remote = true
	tell(sink, a)
	a.Remote = false
}
