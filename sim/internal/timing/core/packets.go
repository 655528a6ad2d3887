package core

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// A packet's tag is its route, above either its MSHR or, if uncached, its access.
const (
	routeShift = 24
	farBit     = 1 << 31 // a store or an atomic that goes to the other partition of L2
)

func (c *Core) request(address uint64, written uint32, by *wire.Origin, r route, id uint32) {
	slice, within, far := c.chip.Addresses.Route(address, c.id, by.Kind == exec.Load)
	tag := uint32(r)<<routeShift | id
	if far {
		tag |= farBit
	}
	p := c.chip.Requests.Send(c.id, uint16(slice), tag, by.Kind)
	p.Address, p.Bytes, p.Origin = within, written, *by
}

// receiveReplies takes those that have arrived from L2.
func (c *Core) receiveReplies(now int64) {
	for ; c.inbox.Len() > 0; c.inbox.Pop() {
		p := c.inbox.Front()
		if p.ReadyAt > now {
			c.chip.Agenda.Inboxes.Wake(c.id, p.ReadyAt)
			break
		}
		c.receive(p, now)
	}
	if c.LoadStore.Blocked.Active {
		c.chip.Agenda.LoadStores.Wake(c.id, now)
	}
}

func (c *Core) receive(p *wire.Packet[wire.Reply], now int64) {
	u, l2 := &c.LoadStore, &c.chip.GPU.L2
	switch r, id := route(p.Tag&^farBit>>routeShift), p.Tag&(1<<routeShift-1); r {
	case writeBack:
	case uncached:
		delay := u.latency[r]
		if p.Kind == exec.Atomic {
			delay += int64(l2.AtomicLatency)
		}
		if p.Tag&farBit != 0 {
			delay += int64(l2.FarLatency)
		}
		c.advance(id, now, delay)
	default:
		first, later := u.Caches[r].Fill(id)
		c.advance(first.Tag(), now, u.latency[r])
		for _, ticket := range later {
			c.advance(ticket.Tag(), now, u.latency[r])
		}
	}
}
