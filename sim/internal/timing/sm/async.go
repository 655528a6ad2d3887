package sm

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// suspendCycles is how long a warp waits for an mbarrier before it is told that the phase is incomplete.
// The hardware's limit is not published. It matters only to a program that has something else to do meanwhile.
const suspendCycles = 1024

// asyncUnits is all that works beside an SM's warps: bulk copies, queued products, and the signals that end them.
type asyncUnits struct {
	// NextAt is the next cycle in which any of them has something to do.
	NextAt   int64
	Copier   bulkCopier
	Products []productQueue // by sub-core
	// Signals are in order of time. Those in AfterCopies do not know theirs yet.
	Signals     []signal
	AfterCopies []copySignal
	// WakeAt is when to look for warps that another block, a signal or the time limit has let go on.
	WakeAt int64
	// BanksFreeAt is when shared memory has done all that it has been asked to. Only products wait for that.
	BanksFreeAt wire.Time
	// LinkFreeAt is when the SM's link to the others of its group is next free.
	LinkFreeAt wire.Time
}

func newAsyncUnits(subCores int) asyncUnits {
	return asyncUnits{NextAt: wire.Never, WakeAt: wire.Never, Products: make([]productQueue, subCores)}
}

// signal is a change to mbarriers that the front end is keeping until a cycle. Its block stays until then.
type signal struct {
	_      struct{} `cbor:",toarray"`
	At     int64
	Ticket program.Ticket
	Block  uint8 // its slot
}

// copySignal is a signal that follows some of a warp's copies.
type copySignal struct {
	_        struct{} `cbor:",toarray"`
	Signal   signal
	Accesses []accessID // those that have not ended
}

func (b *blockSlot) async() program.AsyncBlock { return b.block.(program.AsyncBlock) }

// SetNeighbours gives the SM all those of the GPU, by number, so that it can wake the warps of its clusters.
func (s *SM) SetNeighbours(all []*SM) { s.neighbours = all }

func (u *asyncUnits) runBy(cycle int64) { u.NextAt = min(u.NextAt, cycle) }

// wakeBy has the SM look at its waiting warps no later than a cycle.
func (u *asyncUnits) wakeBy(cycle int64) {
	u.WakeAt = min(u.WakeAt, cycle)
	u.runBy(cycle)
}

// runAsync gives each unit its turn in a cycle.
func (s *SM) runAsync(now int64) {
	u := &s.Async
	u.NextAt = wire.Never
	u.runBy(s.runCopier(now))
	for i := range u.Products {
		u.runBy(s.runProducts(&u.Products[i], now))
	}
	for len(u.Signals) > 0 && u.Signals[0].At <= now {
		s.deliver(u.Signals[0], now)
		u.Signals = slices.Delete(u.Signals, 0, 1)
	}
	if len(u.Signals) > 0 {
		u.runBy(u.Signals[0].At)
	}
	if u.WakeAt <= now {
		s.wakeWaiting(now)
	}
	u.runBy(u.WakeAt)
}

// startAsync follows the issue of an operation that has an Async, or of any in a cluster.
func (s *SM) startAsync(w *warp, o *op, now int64) {
	b := &s.Residents.Blocks[w.Block]
	effects := b.async().TakeEffects()
	s.Counters.Of(b.Kernel).ClusterBytes += int64(effects.RemoteBytes)
	async := &o.rest.Async
	switch {
	case async.Unit == program.BulkCopier || async.Unit == program.Prefetcher:
		s.startBulkCopy(w, effects, now)
	case async.Unit == program.TensorCore:
		s.queueProduct(w, o.rest, now)
	case async.ArrivesAtCluster && w.kernel.clustered:
		w.startAsync(asyncWork{Queue: program.ClusterArrivals, EndAt: now + int64(s.gpu.Cluster.Latency)}, now)
	case effects.Ticket == 0:
	case async.Unit == program.AfterCopies:
		s.signalAfterCopies(w, effects.Ticket, now)
	default:
		b.Pending++
		s.schedule(signal{At: s.arrivalOf(effects, now), Ticket: effects.Ticket, Block: w.Block})
	}
	if async.Signals && b.Suspended != 0 {
		s.Async.wakeBy(now + 1)
	}
	if effects.ReleasedCluster {
		s.wakeBlocks(b, 1<<w.kernel.launch.Shape().ClusterBlocks-1, now)
	}
}

// arrivalOf is when what an operation writes to shared memory gets there, if it starts now.
func (s *SM) arrivalOf(effects program.Effects, now int64) int64 {
	if effects.Remote {
		return s.crossLink(effects.RemoteBytes, now)
	}
	return now + max(int64(s.gpu.Shared.Latency), 1)
}

// crossLink reserves the link to the other SMs for some bytes, and returns when they have arrived.
func (s *SM) crossLink(bytes int, now int64) int64 {
	link := &s.gpu.Cluster
	sentAt := max(s.Async.LinkFreeAt, wire.At(now))
	if link.BytesPerCycle > 0 {
		sentAt += wire.At(int64(bytes)) / wire.Time(link.BytesPerCycle)
	}
	s.Async.LinkFreeAt = sentAt
	return sentAt.Cycle() + max(int64(link.Latency), 1)
}

// useBanks takes the time of so many bytes from shared memory, and returns when it has done them.
func (s *SM) useBanks(bytes int, from wire.Time) wire.Time {
	const bankBytes = 4
	s.Async.BanksFreeAt = max(s.Async.BanksFreeAt, from) + wire.At(int64(bytes))/wire.Time(s.gpu.Shared.Banks*bankBytes)
	return s.Async.BanksFreeAt
}

// schedule takes a signal for a later cycle, which its block already counts as pending.
func (s *SM) schedule(later signal) {
	u := &s.Async
	place := len(u.Signals)
	for place > 0 && u.Signals[place-1].At > later.At {
		place--
	}
	u.Signals = slices.Insert(u.Signals, place, later)
	u.runBy(later.At)
}

func (s *SM) deliver(due signal, now int64) {
	b := &s.Residents.Blocks[due.Block]
	ranks := b.async().Deliver(due.Ticket)
	s.wakeBlocks(b, ranks, now)
	s.endPending(b, now+1)
}

// wakeBlocks has the SMs of some blocks of b's cluster look at their waiting warps in the next cycle.
func (s *SM) wakeBlocks(b *blockSlot, ranks uint32, now int64) {
	for ; ranks != 0; ranks &= ranks - 1 {
		switch id, resident := b.async().SMOf(bits.TrailingZeros32(ranks)); {
		case !resident:
		case id == s.id:
			s.Async.wakeBy(now + 1)
		default:
			s.neighbours[id].Async.wakeBy(now + 1)
		}
	}
}

func (s *SM) signalAfterCopies(w *warp, ticket program.Ticket, now int64) {
	follower := copySignal{Signal: signal{At: now + 1, Ticket: ticket, Block: w.Block}}
	for _, work := range w.Async {
		switch {
		case work.Queue != program.ThreadCopies:
		case work.EndAt == wire.Never:
			follower.Accesses = append(follower.Accesses, work.ID)
		default:
			follower.Signal.At = max(follower.Signal.At, work.EndAt)
		}
	}
	s.Residents.Blocks[w.Block].Pending++
	if len(follower.Accesses) == 0 {
		s.schedule(follower.Signal)
	} else {
		s.Async.AfterCopies = append(s.Async.AfterCopies, follower)
	}
}

// noteCopyEnd schedules the signals for which an access was the last that they follow.
func (s *SM) noteCopyEnd(id accessID, end int64) {
	waiting := s.Async.AfterCopies[:0]
	for _, follower := range s.Async.AfterCopies {
		if i := slices.Index(follower.Accesses, id); i >= 0 {
			follower.Accesses = slices.Delete(follower.Accesses, i, i+1)
			follower.Signal.At = max(follower.Signal.At, end)
		}
		if len(follower.Accesses) == 0 {
			s.schedule(follower.Signal)
		} else {
			waiting = append(waiting, follower)
		}
	}
	s.Async.AfterCopies = waiting
}

// suspend parks a warp until its mbarrier moves on, or its time runs out.
func (s *SM) suspend(w *warp, now int64) {
	s.Residents.Blocks[w.Block].Suspended |= 1 << w.InBlock
	w.BarrierAt = now + suspendCycles
	s.Async.wakeBy(w.BarrierAt)
}

func (s *SM) wakeWaiting(now int64) {
	s.Async.WakeAt = wire.Never
	for i := range s.Residents.Blocks {
		b := &s.Residents.Blocks[i]
		if len(b.Warps) == 0 {
			continue
		}
		if b.AtBarrier != 0 && b.kernel.clustered {
			_, ready := b.block.Warps()
			s.passBarrier(b, b.AtBarrier&ready, now+int64(s.core.BarrierLatency), now)
		}
		if b.Suspended != 0 {
			s.wakeSuspended(b, now)
		}
	}
}

func (s *SM) wakeSuspended(b *blockSlot, now int64) {
	resumable := b.async().Resumable(b.Suspended)
	for rest := b.Suspended; rest != 0; rest &= rest - 1 {
		index := bits.TrailingZeros32(rest)
		w := &s.Warps[b.Warps[index]]
		if resumable>>index&1 == 0 && w.BarrierAt > now {
			s.Async.wakeBy(w.BarrierAt)
			continue
		}
		b.Suspended &^= 1 << index
		w.BarrierAt = now + 1
		w.resume(now)
	}
}
