package dram

import "github.com/warpsim/warpsim/sim/internal/timing/wire"

// Request is the transfer of one sector.
type Request struct {
	_       struct{} `cbor:",toarray"`
	Address uint64   // within its slice
	Row     int64
	Order   int64  // of arrival at the controller
	MSHR    uint32 // the slice's, for a read
	Core    uint16 // whose access caused it
	Kernel  uint8
	Port    uint8
	Write   bool
}

// Return is a sector that has been read.
type Return struct {
	_       struct{} `cbor:",toarray"`
	ReadyAt int64
	MSHR    uint32
}

// Port is the channel's link to one L2 slice.
type Port struct {
	Requests wire.Queue[Request]
	Returns  wire.Queue[Return]

	channel *Channel
	index   uint8
	limit   int
	senders []int // slices, its own first
}

// AlsoWake adds a slice that sends through the port.
func (p *Port) AlsoWake(slice int) { p.senders = append(p.senders, slice) }

// HasRoom reports whether a slice may start something that sends requests. If not, it is woken when it may.
func (p *Port) HasRoom() bool { return p.Requests.Len() < p.limit }

// Send queues a request. It is counted now, so that a write-back belongs to the kernel that caused it.
func (p *Port) Send(r Request) {
	c := p.channel
	queued := p.Requests.Push()
	queued.Address, queued.MSHR, queued.Core, queued.Kernel, queued.Port, queued.Write = r.Address, r.MSHR, r.Core, r.Kernel, p.index, r.Write
	c.Waiting++
	if counters := &c.common.Counters[r.Kernel].DRAM; r.Write {
		counters.Writes++
	} else {
		counters.Reads++
	}
	c.common.Agenda.Channels.Wake(c.id, c.common.Now+1)
}
