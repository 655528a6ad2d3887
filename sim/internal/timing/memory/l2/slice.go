// Package l2 models a slice of the shared, write-back cache, which also takes the time of atomics.
package l2

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

// Network is a slice's end of the interconnect.
type Network interface {
	// Accepted says that a request has left the slice's queue.
	Accepted(r *wire.Request)
	// RoomAt is the cycle from which there is room for replies. Reply takes one even if there is not.
	RoomAt() int64
	Reply(now int64, ticket wire.Ticket)
}

// Memory is a slice's end of its DRAM channel, which answers through the slice's Returned and RoomFreed.
type Memory interface {
	HasRoom() bool
	Send(now int64, r dram.Request)
}

// Addresses knows where lines belong.
type Addresses interface {
	Home(address uint64) (slice int, inSlice uint64)
}

// Neighbours is all that a slice is connected to.
type Neighbours struct {
	Network   Network
	Memory    Memory
	Addresses Addresses
	Counters  *wire.Counters
	Log       *trace.Log
	// Translator is the partition's part of the shared level of translation, if there is one.
	Translator model.Translator
}

// Slice is one slice. It always accepts fills, and takes no new request while it has no room
// for replies. Since SMs always accept replies, the memory system cannot deadlock.
type Slice struct {
	// NextAt is the next cycle in which it has something to do.
	NextAt int64
	FreeAt wire.Time
	// WritesFreeAt is when it can take the data of another store.
	WritesFreeAt wire.Time
	Requests     wire.Queue[wire.Request] // each with the cycle of its arrival
	FromDRAM     wire.Queue[fill]
	FromTwin     wire.Queue[fill]
	Blocked      cache.Blockage
	Cache        cache.Cache

	neighbours                        Neighbours
	timed                             Neighbours // its real ones, while it is warmed
	id                                int
	twin                              *Slice
	farLatency                        int64
	writeMode                         cache.WriteMode
	sectorTime, atomicTime, writeTime wire.Time
	prefetching                       wire.Request
	windows                           []launchWindow
	persistingWays                    int
}

// fill is some sectors that are on their way to an MSHR.
type fill struct {
	_       struct{} `cbor:",toarray"`
	At      int64
	Tag     uint32
	Sectors uint8
}

// New builds a slice.
func New(site *mechanism.Site, g *config.GPU, id int, neighbours Neighbours) *Slice {
	period := wire.Period(g.Core.ClockMHz, g.L2.ClockMHz)
	s := &Slice{
		NextAt:     wire.Never,
		Cache:      cache.New(site, model.L2, &g.L2.Cache, g.L2.Size/config.Bytes(g.Slices())),
		neighbours: neighbours,
		id:         id,
		farLatency: int64(g.L2.FarLatency),
		writeMode:  cache.KeepDirty,
		sectorTime: period * model.SectorBytes / wire.Time(g.L2.BytesPerCycle),
		atomicTime: period * wire.Time(g.L2.AtomicInterval),
	}
	if g.L2.WriteBytesPerCycle > 0 {
		s.writeTime = period * model.SectorBytes / wire.Time(g.L2.WriteBytesPerCycle)
	}
	if g.L2.WriteAllocate {
		s.writeMode |= cache.Allocate
	}
	return s
}

// Deliver queues a request that arrives in a cycle, no earlier than the last did.
func (s *Slice) Deliver(at int64, r *wire.Request) {
	queued := s.Requests.Push()
	*queued = *r
	queued.Access.Cycle = at
	if s.Requests.Len() == 1 {
		s.NextAt = min(s.NextAt, s.startOf(queued))
	}
}

// Returned is part of dram.Client.
func (s *Slice) Returned(at int64, tag uint32, sectors uint8) {
	*s.FromDRAM.Push() = fill{At: at, Tag: tag, Sectors: sectors}
	s.NextAt = min(s.NextAt, at)
}

// RoomFreed is part of dram.Client. The twin sends through the same port.
func (s *Slice) RoomFreed(now int64) {
	for _, sender := range [...]*Slice{s, s.twin} {
		if sender != nil && sender.Blocked.Active {
			sender.NextAt = min(sender.NextAt, now)
		}
	}
}

// Tick takes the fills that have arrived, and then serves requests in order for as long as it can.
func (s *Slice) Tick(now int64) {
	s.NextAt = wire.Never
	s.takeFills(&s.FromDRAM, now)
	s.takeFills(&s.FromTwin, now)
	for s.Requests.Len() > 0 {
		r := s.Requests.Front()
		if start := s.startOf(r); start > now {
			s.NextAt = min(s.NextAt, start)
			return
		}
		r.Access.Cycle = now
		counters := &s.neighbours.Counters.Of(r.Kernel).L2
		// A request that covers several short lines is served one line at a time.
		asked := r.Access.Sectors
		r.Access.Sectors = s.Cache.FirstPiece(asked)
		outcome := s.lookUp(r, counters)
		if outcome == cache.Blocked {
			r.Access.Sectors = asked
			s.Blocked.Begin(now) // until a fill, or room in the miss queue
			return
		}
		s.Blocked.End(now, counters)
		s.occupy(r, outcome, now)
		s.neighbours.Network.Accepted(r)
		r.Access.Sectors = asked &^ r.Access.Sectors
		if r.Access.Sectors == 0 {
			s.Requests.Pop()
		}
	}
}

// startOf is the first cycle in which the oldest request may be looked up.
func (s *Slice) startOf(r *wire.Request) int64 {
	freeAt := s.FreeAt
	if r.Access.Kind == model.Store {
		freeAt = max(freeAt, s.WritesFreeAt)
	}
	return max(r.Access.Cycle, freeAt.Cycle(), s.neighbours.Network.RoomAt())
}

func (s *Slice) takeFills(fills *wire.Queue[fill], now int64) {
	for fills.Len() > 0 {
		f := *fills.Front()
		if f.At > now {
			s.NextAt = min(s.NextAt, f.At)
			return
		}
		fills.Pop()
		s.fill(f.Tag, f.Sectors, now)
	}
}

func (s *Slice) fill(tag uint32, sectors uint8, now int64) {
	if tag&forTwin != 0 {
		s.passToTwin(cache.MSHR(tag), sectors, now)
		return
	}
	for _, ticket := range s.Cache.Fill(cache.MSHR(tag), int(sectors), now) {
		s.neighbours.Network.Reply(now, ticket)
	}
}

// lookUp passes a request through the cache, answers what can be answered now, and sends the rest to DRAM.
func (s *Slice) lookUp(r *wire.Request, counters *stats.Cache) model.Outcome {
	access, home := &r.Access, s.homeOf(r)
	ticket := wire.Ticket{Tag: r.Tag, SM: access.SM, Kind: access.Kind}
	if r.Tag&wire.TranslationTags == wire.LookupTag {
		return s.translate(access, ticket)
	}
	hasRoom := home.neighbours.Memory.HasRoom()
	result := cache.Result{Outcome: cache.Blocked}
	if access.Kind != model.Store {
		result = s.Cache.Read(r.InSlice, access, ticket, hasRoom, counters)
	} else if hasRoom {
		result = cache.Result{Outcome: s.Cache.Write(r.InSlice, access, r.Written, s.writeMode, counters), Ready: access.Sectors}
	}
	if result.Outcome == cache.Blocked {
		return cache.Blocked
	}
	if len(s.windows) > 0 {
		s.applyWindow(r)
	}

	if result.Ready != 0 && r.Tag != wire.NoTag {
		ticket.Sectors = uint8(result.Ready.Count())
		s.neighbours.Network.Reply(access.Cycle, ticket)
	}
	switch {
	case result.Fetch == 0:
	case home != s:
		home.fetchForTwin(r, result.Fetch, result.MSHR)
	default:
		s.readDRAM(r, result.Fetch, uint32(result.MSHR))
	}
	if access.Kind != model.Load && result.Outcome == model.Bypass {
		s.writeDRAM(r, r.InSlice, access.Sectors)
	}
	s.writeBackEvicted(r)
	if s.Cache.Prefetches() && access.Kind == model.Load {
		s.prefetch(r, result.Outcome, counters)
	}
	return result.Outcome
}

// translate tells an SM whether the shared level has a page.
func (s *Slice) translate(access *model.Access, ticket wire.Ticket) model.Outcome {
	outcome := model.Hit
	if !s.neighbours.Translator.Lookup(access) {
		outcome = model.Miss
		ticket.Tag = ticket.Tag&^wire.TranslationTags | wire.MissedTag
	}
	ticket.Sectors = 1
	s.neighbours.Network.Reply(access.Cycle, ticket)
	return outcome
}

// prefetch fetches what the prefetcher wants after a load, as far as this slice is its home.
func (s *Slice) prefetch(cause *wire.Request, outcome model.Outcome, counters *stats.Cache) {
	r := &s.prefetching
	for _, wanted := range s.Cache.Suggest(&cause.Access, outcome, false) {
		home, inSlice := s.neighbours.Addresses.Home(wanted.Address)
		if home != s.id {
			counters.Prefetch.Dropped += int64(wanted.Sectors.Count())
			continue
		}
		*r = wire.Request{Access: wanted, InSlice: inSlice, Kernel: cause.Kernel}
		result := s.Cache.Prefetch(inSlice, &r.Access, s.neighbours.Memory.HasRoom(), counters)
		if result.Fetch != 0 {
			s.readDRAM(r, result.Fetch, uint32(result.MSHR))
			s.writeBackEvicted(r)
		}
	}
}

// occupy books the slice for a request that it has accepted.
func (s *Slice) occupy(r *wire.Request, outcome model.Outcome, now int64) {
	access, each := &r.Access, s.sectorTime
	if access.Kind == model.Atomic {
		each = s.atomicTime
	}
	s.FreeAt = max(s.FreeAt, wire.At(now)) + wire.Time(access.Sectors.Count())*each
	if access.Kind == model.Store {
		s.WritesFreeAt = max(s.WritesFreeAt, wire.At(now)) + wire.Time(access.Sectors.Count())*s.writeTime
	}
	if log := s.neighbours.Log; log.On(trace.MemorySubpartition) {
		log.Printf(trace.MemorySubpartition, now, int(access.SM), "Sub-partition %d - %s of sectors %04b of line %#x for core %d: %s",
			s.id, access.Kind, access.Sectors, access.Address, access.SM, outcome)
	}
}

func (s *Slice) readDRAM(cause *wire.Request, sectors model.Sectors, tag uint32) {
	s.neighbours.Memory.Send(cause.Access.Cycle, dram.Request{
		InSlice: cause.InSlice, Tag: tag, SM: cause.Access.SM, Kernel: cause.Kernel, Sectors: uint8(sectors.Count()),
	})
}

func (s *Slice) writeDRAM(cause *wire.Request, inSlice uint64, sectors model.Sectors) {
	s.neighbours.Memory.Send(cause.Access.Cycle, dram.Request{
		InSlice: inSlice, SM: cause.Access.SM, Kernel: cause.Kernel, Sectors: uint8(sectors.Count()), Write: true,
	})
}

func (s *Slice) writeBackEvicted(cause *wire.Request) {
	for s.Cache.HasWriteBack() {
		address, dirty := s.Cache.TakeWriteBack()
		_, inSlice := s.neighbours.Addresses.Home(address)
		s.writeDRAM(cause, inSlice, dirty)
	}
}
