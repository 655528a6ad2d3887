// Package l2 models a slice of the shared, write-back cache, where atomics are done.
package l2

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Slice is one slice. It always accepts fills, and takes no new request while a reply
// is waiting to leave; since cores always accept replies, the model cannot deadlock.
type Slice struct {
	Cache    cache.Cache
	FreeAt   wire.Time
	Replies  wire.Queue[wire.Ticket] // that the crossbar had no room for
	FromTwin wire.Queue[dram.Return]
	Blocked  cache.Blockage

	common               *wire.Common
	twin                 *Slice
	farLatency           int64
	id                   int
	requests             *wire.Queue[wire.Packet[wire.Request]]
	replies              *interconnect.Crossbar[wire.Reply]
	memory               *dram.Port
	writeMode            cache.WriteMode
	sectorTime, atomTime wire.Time
}

// New builds slice id.
func New(b *policy.Builder, g *config.GPU, common *wire.Common, id int, requests *interconnect.Crossbar[wire.Request], replies *interconnect.Crossbar[wire.Reply], memory *dram.Port) *Slice {
	period := wire.Period(g.Core.ClockMHz, g.L2.ClockMHz)
	s := &Slice{
		Cache:  cache.New(b, "l2", &g.L2.Cache, g.L2.Size/config.Bytes(g.Slices())),
		common: common, id: id,
		requests: requests.Delivered(id), replies: replies, memory: memory,
		farLatency: int64(g.L2.FarLatency),
		writeMode:  cache.KeepDirty,
		sectorTime: period * config.SectorBytes / wire.Time(g.L2.BytesPerCycle),
		atomTime:   period * wire.Time(g.L2.AtomicInterval),
	}
	if g.L2.WriteAllocate {
		s.writeMode |= cache.Allocate
	}
	return s
}

// Tick does this cycle's work, and returns the next cycle in which there is more, unless something wakes it.
func (s *Slice) Tick(now int64) int64 {
	for s.Replies.Len() > 0 && s.replies.HasRoom(s.id) {
		s.send(*s.Replies.Front())
		s.Replies.Pop()
	}
	next := int64(wire.Never)
	if s.memory.Returns.Len() > 0 {
		next = s.fill(&s.memory.Returns, now)
	}
	if s.FromTwin.Len() > 0 {
		next = min(next, s.fill(&s.FromTwin, now))
	}
	for ; s.requests.Len() > 0 && s.Replies.Len() == 0; s.requests.Pop() {
		p := s.requests.Front()
		if start := max(p.ReadyAt, s.FreeAt.Cycle()); start > now {
			return min(next, start)
		}
		if !s.serve(p, now) {
			s.Blocked.Begin(now)
			break
		}
	}
	return next
}

// fill takes the sectors that have arrived, and returns when the next will.
func (s *Slice) fill(returns *wire.Queue[dram.Return], now int64) int64 {
	for ; returns.Len() > 0; returns.Pop() {
		switch r := returns.Front(); {
		case r.ReadyAt > now:
			return r.ReadyAt
		case r.MSHR&forTwin != 0:
			s.passToTwin(r.MSHR&^forTwin, now)
		default:
			first, later := s.Cache.Fill(r.MSHR)
			s.reply(first)
			for _, ticket := range later {
				s.reply(ticket)
			}
		}
	}
	return wire.Never
}

func (s *Slice) reply(to wire.Ticket) {
	if s.Replies.Len() == 0 && s.replies.HasRoom(s.id) {
		s.send(to)
	} else {
		*s.Replies.Push() = to
	}
}

func (s *Slice) send(to wire.Ticket) { s.replies.Send(s.id, to.Core(), to.Tag(), to.Kind()) }

// serve looks up a request, and reports whether it was accepted.
func (s *Slice) serve(packet *wire.Packet[wire.Request], now int64) bool {
	p := &packet.Body
	by, home := &p.Origin, s.homeOf(p.Address)
	hasRoom, ticket := home.memory.HasRoom(), wire.NewTicket(packet.Tag, by.Core, by.Kind)
	counters := &s.common.Counters[by.Kernel].L2
	outcome, mshr := cache.Blocked, uint32(0)
	if by.Kind != exec.Store {
		outcome, mshr = s.Cache.Read(p.Address, by, ticket, hasRoom, by.Kind == exec.Atomic, counters)
	} else if hasRoom {
		outcome = s.Cache.Write(p.Address, p.Bytes, by, s.writeMode, counters)
	}
	if outcome == cache.Blocked {
		return false
	}
	s.Blocked.End(now, counters)

	switch {
	case by.Kind == exec.Store || outcome == cache.Hit:
		s.reply(ticket)
	case outcome == cache.Pending:
	case home != s:
		home.fetchForTwin(p.Address, mshr, by, now)
	default:
		s.toDRAM(p.Address, mshr, false, by)
	}
	if by.Kind != exec.Load && outcome == cache.Bypassed {
		s.toDRAM(p.Address, 0, true, by)
	}
	if s.Cache.Evicted.Dirty != 0 {
		s.writeBackEvicted(by)
	}

	if s.FreeAt = max(s.FreeAt, wire.At(now)); by.Kind == exec.Atomic {
		s.FreeAt += s.atomTime
	} else {
		s.FreeAt += s.sectorTime
	}
	if t := &s.common.Trace; t.On(trace.MemorySubpartition) {
		t.Printf(trace.MemorySubpartition, now, int(by.Core), "Sub-partition %d - %s of sector %#x for core %d: %s", s.id, by.Kind, p.Address, by.Core, outcome)
	}
	return true
}

func (s *Slice) toDRAM(address uint64, mshr uint32, write bool, by *wire.Origin) {
	s.memory.Send(dram.Request{Address: address, MSHR: mshr, Core: by.Core, Kernel: by.Kernel, Write: write})
}

func (s *Slice) writeBackEvicted(by *wire.Origin) {
	for sector := range lanes.Each(uint32(s.Cache.Evicted.Dirty)) {
		s.toDRAM(s.Cache.Evicted.SectorAddress(sector), 0, true, by)
	}
	s.Cache.Evicted.Dirty = 0
}
