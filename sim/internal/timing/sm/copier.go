package sm

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// bulkAccess marks the ID in a request to L2 as that of a bulk copy, and not of the load/store unit.
const bulkAccess accessID = 1 << (routeShift - 1)

// bulkCopier is the tensor memory accelerator. It takes copies in order, and asks L2 for a line of one in each cycle.
// It passes by L1 and the load/store unit, but shares their port.
type bulkCopier struct {
	Queue    wire.Queue[accessID]
	Segments wire.Queue[segment] // those of the queue's copies, in the same order
	Copies   []bulkCopy          // by ID
	Free     []accessID
	// InFlight counts the sectors that L2 has not answered for.
	InFlight int
	// FreeAt is when it can next send a request. Blocked says that it waits for a reply, or for room in the port.
	FreeAt  int64
	Blocked bool

	collected []segment
}

type bulkCopy struct {
	_              struct{} `cbor:",toarray"`
	ReadyAt, EndAt int64
	PC             program.PC
	Warp           uint16
	Effects        program.Effects
	// Unsent counts its segments. Pending counts its sectors in flight, and one more until it leaves the queue.
	Unsent, Pending int
}

// begin readies the copier to be told the addresses of a copy.
func (c *bulkCopier) begin() program.AddressSink {
	c.collected = c.collected[:0]
	return c
}

// Add is program.AddressSink. The copier walks through a box row by row, so only neighbours in that order share a request.
func (c *bulkCopier) Add(a *program.Addresses) {
	for rest := a.Lanes; rest != 0; rest &= rest - 1 {
		address := a.At(bits.TrailingZeros32(rest))
		offset := address % config.LineBytes
		if last := len(c.collected) - 1; last < 0 || c.collected[last].Address != address-offset {
			c.collected = append(c.collected, segment{Address: address - offset})
		}
		c.collected[len(c.collected)-1].Bytes.Add(wire.BytesBetween(offset, offset+a.Size))
	}
}

// startBulkCopy queues the copy whose addresses the copier has just been told.
func (s *SM) startBulkCopy(w *warp, effects program.Effects, now int64) {
	c := &s.Async.Copier
	if len(c.collected) == 0 && effects.Ticket == 0 { // no lane took part, or all of its box is outside its tensor
		return
	}
	id := takeEntry(&c.Copies, &c.Free)
	readyAt := now + 1 + int64(s.gpu.BulkCopy.Latency)
	c.Copies[id] = bulkCopy{ReadyAt: readyAt, PC: w.PC, Warp: w.index, Effects: effects, Unsent: len(c.collected), Pending: 1}
	*c.Queue.Push() = id
	counters := &s.Counters.Of(w.kernel.Slot).BulkCopies
	counters.Copies++
	for _, line := range c.collected {
		*c.Segments.Push() = line
		counters.Sectors += int64(line.Bytes.Touched().Count())
	}
	if w.ops[w.PC].rest.Copies.Starts {
		w.startAsync(asyncWork{Queue: program.BulkCopies, ID: id, EndAt: wire.Never}, now)
		w.startAsync(asyncWork{Queue: program.BulkReads, ID: id, EndAt: wire.Never}, now)
	}
	s.Residents.Blocks[w.Block].Pending++
	s.Async.runBy(readyAt)
}

// runCopier works on the first copy for a cycle, and returns when there is more to do.
func (s *SM) runCopier(now int64) (next int64) {
	c := &s.Async.Copier
	c.Blocked = false
	for c.Queue.Len() > 0 {
		id := *c.Queue.Front()
		first := &c.Copies[id]
		if startAt := max(first.ReadyAt, c.FreeAt); startAt > now {
			return startAt
		}
		if first.Unsent == 0 {
			s.dequeueBulkCopy(id, now)
			continue
		}
		if s.Caches.port.RoomAt() > now || c.InFlight >= s.gpu.BulkCopy.Requests*wire.WholeLine.Count() {
			c.Blocked = true
			return s.Caches.retryAt(now)
		}
		s.sendBulkSegment(id, now)
	}
	return wire.Never
}

func (s *SM) sendBulkSegment(id accessID, now int64) {
	c := &s.Async.Copier
	sending := &c.Copies[id]
	line := c.Segments.Front()
	w := &s.Warps[sending.Warp]
	o := w.ops[sending.PC].rest
	sectors := line.Bytes.Touched()

	awaited := id | bulkAccess
	if o.Async.Unit == program.Prefetcher {
		awaited = noAccess
	} else {
		sending.Pending += sectors.Count()
		c.InFlight += sectors.Count()
		s.useBanks(sectors.Count()*model.SectorBytes, wire.At(now))
	}
	s.Caches.begin(w.kernel, s.id, int(w.index), o, now)
	s.Caches.request.Access.Address = line.Address
	s.Caches.request.Access.Sectors = sectors
	s.Caches.sendUncached(line.Bytes, awaited)

	c.Segments.Pop()
	sending.Unsent--
	c.FreeAt = now + 1
}

// dequeueBulkCopy follows a copy's last request.
func (s *SM) dequeueBulkCopy(id accessID, now int64) {
	c := &s.Async.Copier
	c.Queue.Pop()
	sent := &c.Copies[id]
	w := &s.Warps[sent.Warp]
	w.endAsync(program.BulkReads, id, now+1, now)
	end := now + 1
	if w.ops[sent.PC].rest.Access.Space == program.Shared {
		end = s.arrivalOf(sent.Effects, now)
	}
	s.endBulkParts(id, 1, end, now)
}

// receiveBulkSectors takes a reply from L2, whose sectors end in some cycle.
func (s *SM) receiveBulkSectors(id accessID, sectors int, end, now int64) {
	s.Async.Copier.InFlight -= sectors
	s.endBulkParts(id, sectors, end, now)
}

func (s *SM) endBulkParts(id accessID, parts int, end, now int64) {
	c := &s.Async.Copier
	moving := &c.Copies[id]
	moving.EndAt = max(moving.EndAt, end, now+1)
	moving.Pending -= parts
	if moving.Pending > 0 {
		return
	}
	w := &s.Warps[moving.Warp]
	w.endAsync(program.BulkCopies, id, moving.EndAt, now)
	if moving.Effects.Ticket != 0 {
		s.schedule(signal{At: moving.EndAt, Ticket: moving.Effects.Ticket, Block: w.Block})
	} else {
		s.endPending(&s.Residents.Blocks[w.Block], moving.EndAt)
	}
	c.Free = append(c.Free, id)
}
