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
}

// NewSlicePort connects a slice.
func (n *Network) NewSlicePort(slice int, log *trace.Log) *SlicePort {
	return &SlicePort{Replies: inputPort[wire.Ticket]{crossbar: &n.Replies}, network: n, log: log, slice: slice}
}

// BeginStep readies the port for a step on a host thread.
func (p *SlicePort) BeginStep(worker int) {
	p.freed = p.network.freedBy[worker]
	p.Replies.boxes = p.network.Replies.mail.workers[worker]
}

// CollectRequests passes on those that the SMs have sent to a partition, each with the cycle in which it entered the crossbar.
func (n *Network) CollectRequests(partition, worker int, deliver func(entered int64, r *wire.Request)) {
	n.Requests.mail.collect(partition, worker, n.postedSince, func(request *packet[wire.Request]) { deliver(request.At, &request.Body) })
}

// Arrival books the port for a request, and returns when its first sector reaches the slice.
func (p *SlicePort) Arrival(entered int64, r *wire.Request) int64 {
	start := max(p.RequestsFreeAt, wire.At(entered))
	p.RequestsFreeAt = start + wire.Time(r.Access.Sectors.Count())*p.network.Requests.times.of(r.Access.Kind)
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
	sent := p.Replies.send(now, int(ticket.Sectors), ticket.Kind)
	sent.From, sent.To, sent.Body = uint16(p.slice), ticket.SM, ticket
	if p.log.On(trace.Interconnect) {
		p.log.Printf(trace.Interconnect, now, int(ticket.SM), "reply for a %s moves from port %d to port %d", ticket.Kind, p.slice, ticket.SM)
	}
}

// Flush posts the replies that enter the crossbar before a cycle, which the slice has reached.
func (p *SlicePort) Flush(end int64) { p.Replies.flush(end) }

// NextAt is when the next reply that has not been posted enters the crossbar.
func (p *SlicePort) NextAt() int64 { return p.Replies.nextAt() }
