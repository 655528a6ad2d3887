package interconnect

import (
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// SlicePort is an L2 slice's end of both crossbars.
type SlicePort struct {
	Replies inputPort[wire.Ticket]
	// RequestsFreeAt is when the port can take the next request.
	RequestsFreeAt wire.Time

	network *Network
	log     *trace.Log
	slice   int
	freed   []int32
	stepEnd int64
}

// NewSlicePort connects a slice.
func (n *Network) NewSlicePort(slice int, log *trace.Log) *SlicePort {
	return &SlicePort{network: n, log: log, slice: slice}
}

// BeginStep readies the port for a step on a host thread.
func (p *SlicePort) BeginStep(worker int, end int64) {
	p.freed, p.stepEnd = p.network.freedBy[worker], end
	p.Replies.boxes = p.network.replies.workers[worker]
}

// CollectRequests passes on those that the SMs have sent to a partition, each with the cycle in which it entered the crossbar.
func (n *Network) CollectRequests(partition, worker int, deliver func(entered int64, r *wire.Request)) {
	n.requests.collect(partition, worker, n.postedSince, func(request *packet[wire.Request]) { deliver(request.At, &request.Body) })
}

// Arrival books the port for a request, and returns when its first sector reaches the slice.
func (p *SlicePort) Arrival(entered int64, r *wire.Request) int64 {
	start := max(p.RequestsFreeAt, wire.At(entered))
	p.RequestsFreeAt = start + wire.Time(r.Access.Sectors.Count())*p.network.requestTimes.of(r.Access.Kind)
	return start.Cycle() + p.network.requestLatency
}

// Accepted frees the credits of a request that the slice has taken.
func (p *SlicePort) Accepted(r *wire.Request) {
	p.freed[r.Access.SM] += int32(r.Access.Sectors.Count())
}

// RoomAt is the cycle from which the port has room for replies.
func (p *SlicePort) RoomAt() int64 { return p.Replies.RoomAt }

// Reply sends a ticket back to its SM. It may overfill the port, so that a fill is never refused.
func (p *SlicePort) Reply(now int64, ticket wire.Ticket) {
	n := p.network
	enters := p.Replies.book(now, int(ticket.Sectors), n.replyTimes.of(ticket.Kind), n.inputBuffer)
	sent := p.Replies.packetFor(ticket.SM, enters, p.stepEnd)
	sent.At, sent.From, sent.To, sent.Body = enters, uint16(p.slice), ticket.SM, ticket
	if p.log.On(trace.Interconnect) {
		p.log.Printf(trace.Interconnect, now, int(ticket.SM), "reply for a %s moves from port %d to port %d", ticket.Kind, p.slice, ticket.SM)
	}
}

// Flush posts the replies that enter the crossbar before the end of the step.
func (p *SlicePort) Flush() { p.Replies.flush(p.stepEnd) }

// NextAt is when the next reply that has not been posted enters the crossbar.
func (p *SlicePort) NextAt() int64 { return p.Replies.nextAt() }
