package interconnect

import (
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// SMPort is an SM's end of both crossbars.
type SMPort struct {
	Requests inputPort[wire.Request]
	// Spent counts the SM's credits that are in use, one for each sector.
	Spent int32
	// RepliesFreeAt is when the port can take the next reply.
	RepliesFreeAt wire.Time

	network   *Network
	addresses AddressMap
	log       *trace.Log
	sm        int
	worker    int
}

// NewSMPort connects an SM.
func (n *Network) NewSMPort(sm int, addresses AddressMap, log *trace.Log) *SMPort {
	return &SMPort{Requests: inputPort[wire.Request]{crossbar: &n.Requests}, network: n, addresses: addresses, log: log, sm: sm}
}

// BeginStep readies the port for a step on a host thread.
func (p *SMPort) BeginStep(worker int) {
	p.worker = worker
	p.Requests.boxes = p.network.Requests.mail.workers[worker]
}

// TakeCredits takes those that have come back, and reports whether the SM had run out.
func (p *SMPort) TakeCredits() (wasStarved bool) {
	returned := &p.network.Returned[p.sm]
	if *returned == 0 {
		return false
	}
	wasStarved = p.Spent >= p.network.credits
	p.Spent -= *returned
	*returned = 0
	return wasStarved
}

// Receiver takes an SM's replies, in order of the cycles in which they arrive.
type Receiver interface {
	Deliver(at int64, reply wire.Ticket)
}

// Collect passes on the replies that L2 has sent. Each arrives with the last of its sectors.
func (p *SMPort) Collect(to Receiver) {
	n := p.network
	n.Replies.mail.collect(p.sm, p.worker, n.postedSince, func(reply *packet[wire.Ticket]) {
		p.RepliesFreeAt = max(p.RepliesFreeAt, wire.At(reply.At)) + reply.time()
		to.Deliver((p.RepliesFreeAt-reply.Each).Cycle()+n.replyLatency, reply.Body)
	})
}

// RoomAt is the cycle from which the SM may send, or wire.Never while it waits for credits.
func (p *SMPort) RoomAt() int64 {
	if p.Spent >= p.network.credits {
		return wire.Never
	}
	return p.Requests.RoomAt
}

// Route fills in where a request goes.
func (p *SMPort) Route(r *wire.Request) { p.addresses.Route(r) }

// Send takes a request that has been routed. It may overfill the port, so that an access is never left half done.
func (p *SMPort) Send(now int64, r *wire.Request) {
	sectors := r.Access.Sectors.Count()
	p.Spent += int32(sectors)
	sent := p.Requests.send(now, sectors, r.Access.Kind)
	sent.From, sent.To, sent.Body = uint16(p.sm), p.network.partitionOf[r.Slice], *r
	if p.log.On(trace.Interconnect) {
		p.log.Printf(trace.Interconnect, now, p.sm, "request for a %s moves from port %d to port %d", r.Access.Kind, p.sm, r.Slice)
	}
}

// Flush posts the requests that enter the crossbar before a cycle, which the SM has reached.
func (p *SMPort) Flush(end int64) { p.Requests.flush(end) }

// NextAt is when the next request that has not been posted enters the crossbar.
func (p *SMPort) NextAt() int64 { return p.Requests.nextAt() }
