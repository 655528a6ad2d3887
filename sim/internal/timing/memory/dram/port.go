package dram

import (
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// Request is the transfer of some sectors of one line.
type Request struct {
	// InSlice is the line's address among those of the slice that the port belongs to.
	InSlice uint64
	// Tag comes back with the sectors of a read.
	Tag uint32
	// SM and Kernel are those of the access that caused it.
	SM      uint16
	Kernel  uint8
	Sectors uint8
	Write   bool
}

// Client is the L2 slice at the other end of a port.
type Client interface {
	// Returned says that the sectors of a read will arrive in a cycle, which is no earlier than that of the last.
	Returned(at int64, tag uint32, sectors uint8)
	// RoomFreed says that the port is no longer full.
	RoomFreed(now int64)
}

// Port is the channel's link to one L2 slice: that slice's miss queue.
type Port struct {
	Requests wire.Queue[queued]
	// Sectors counts those of the requests.
	Sectors int
	// ReturnedAt is when the last read arrives.
	ReturnedAt int64

	channel *Channel
	client  Client
	index   uint8
	limit   int
}

type queued struct {
	_       struct{} `cbor:",toarray"`
	Request model.DRAMRequest
	Bank    uint8
}

// A model.DRAMRequest's tag has the client's tag, the port and the kernel's slot.
const portShift, kernelShift = 32, 40

// Connect gives the port its slice.
func (p *Port) Connect(client Client) { p.client = client }

// HasRoom reports whether the slice may start something that sends requests. If not, it is told when it may.
func (p *Port) HasRoom() bool { return p.Sectors < p.limit }

// Send queues a request. It is counted now, so that a write-back belongs to the kernel that caused it.
func (p *Port) Send(now int64, r Request) {
	c := p.channel
	// The channel's slices take turns at its rows.
	bank, row := c.banks.Place(r.InSlice>>(c.rowShift&63)*uint64(len(c.Ports)) + uint64(p.index))
	tag := uint64(r.Tag) | uint64(p.index)<<portShift | uint64(r.Kernel)<<kernelShift
	*p.Requests.Push() = queued{
		Request: model.DRAMRequest{Row: int64(row), Tag: tag, SM: r.SM, Sectors: r.Sectors, Write: r.Write},
		Bank:    uint8(bank),
	}
	p.Sectors += int(r.Sectors)
	c.Waiting++
	if c.Queued < c.config.Queue {
		c.NextAt = min(c.NextAt, now+1)
	}

	counters := &c.counters.Of(r.Kernel).DRAM
	if r.Write {
		counters.Writes += int64(r.Sectors)
	} else {
		counters.Reads += int64(r.Sectors)
	}
}

// take removes the oldest request.
func (p *Port) take(now int64) queued {
	wasFull := !p.HasRoom()
	taken := *p.Requests.Front()
	p.Requests.Pop()
	p.Sectors -= int(taken.Request.Sectors)
	if wasFull && p.HasRoom() {
		p.client.RoomFreed(now)
	}
	return taken
}
