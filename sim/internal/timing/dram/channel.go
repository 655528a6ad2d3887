// Package dram models a memory channel: a controller, banks in groups, row buffers and one data bus.
package dram

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/hash"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Channel is one channel. Its slices act after it in each cycle.
type Channel struct {
	Ports    []Port
	NextPort int
	Arrivals int64
	Queued   int

	Banks     []bank
	Serving   uint64 // a bit for each bank that has chosen a request
	Spread    hash.Spreader
	Scheduler Scheduler
	Bus       bus
	NextAt    int64 // the cycle of the next command, as things stand

	common   *wire.Common
	id       int
	config   *config.DRAM
	rowShift int
	times    times
}

// New builds channel id.
func New(b *policy.Builder, g *config.GPU, common *wire.Common, id int) *Channel {
	d := &g.DRAM
	c := &Channel{
		Ports:     make([]Port, g.L2.SlicesPerChannel),
		Banks:     slices.Repeat([]bank{{OpenRow: NoRow}}, d.Banks),
		Spread:    hash.NewSpreader(policy.Build(b, hash.Hashes, "dram.bank_hash", d.BankHash, d.BankHashOptions, d.Banks), d.Banks),
		Scheduler: policy.Build(b, Schedulers, "dram.scheduler", d.Scheduler, d.SchedulerOptions, d.Banks),
		Bus:       bus{GroupAt: make([]wire.Time, d.BankGroups)},
		NextAt:    wire.Never,
		common:    common, id: id, config: d,
		rowShift: bits.TrailingZeros64(uint64(d.RowBytes)), times: newTimes(g),
	}
	for i := range c.Banks {
		c.Banks[i].group = i % d.BankGroups
	}
	for i := range c.Ports {
		c.Ports[i] = Port{channel: c, index: uint8(i), limit: g.L2.MissQueue, senders: []int{id*len(c.Ports) + i}}
	}
	return c
}

// Tick issues this cycle's commands, and returns the cycle of the next.
func (c *Channel) Tick(now int64) int64 {
	for c.admit(now); c.NextAt <= now; c.admit(now) {
		index, at := c.nextCommand(wire.At(now))
		if c.NextAt = at.Cycle(); c.NextAt > now {
			break
		}
		if b := &c.Banks[index]; b.OpenRow != b.Current.Row {
			c.activate(b, at)
			c.trace(now, "activates", index)
		} else {
			c.complete(index, at, now)
		}
	}
	return c.NextAt
}

// admit takes requests from the slices in turn while the controller has room.
func (c *Channel) admit(now int64) {
	for idle := 0; idle < len(c.Ports) && c.Queued < c.config.Queue; idle++ {
		port := c.NextPort
		if c.NextPort++; c.NextPort == len(c.Ports) {
			c.NextPort = 0
		}
		waiting := &c.Ports[port].Requests
		if waiting.Len() == 0 {
			continue
		}
		if waiting.Len() == c.Ports[port].limit {
			for _, sender := range c.Ports[port].senders {
				c.common.Agenda.Slices.Wake(sender, now)
			}
		}
		r := *waiting.Front()
		waiting.Pop()
		index, row := c.Spread.Place(r.Address>>c.rowShift*uint64(len(c.Ports)) + uint64(port))
		r.Row, r.Order = int64(row), c.Arrivals
		c.Arrivals, c.Queued, idle = c.Arrivals+1, c.Queued+1, -1
		if c.Banks[index].Queue = append(c.Banks[index].Queue, r); c.Serving>>index&1 == 0 {
			c.choose(index, wire.At(now))
			c.NextAt = now
		}
	}
}

// choose gives an idle bank its next request, and closes its row if that needs another.
func (c *Channel) choose(index int, now wire.Time) {
	b := &c.Banks[index]
	i := c.Scheduler.Pick(index, b.OpenRow, b.Queue)
	b.Current = b.Queue[i]
	b.Queue = slices.Delete(b.Queue, i, i+1)
	c.Serving |= 1 << index
	if b.OpenRow == b.Current.Row {
		c.common.Counters[b.Current.Kernel].DRAM.RowHits++
	} else {
		c.common.Counters[b.Current.Kernel].DRAM.Activates++
		c.precharge(b, now)
	}
}

// nextCommand returns the bank whose command can issue first, the oldest among equals.
func (c *Channel) nextCommand(now wire.Time) (index int, at wire.Time) {
	at = wire.At(wire.Never)
	for rest := c.Serving; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		if t := max(now, c.earliest(&c.Banks[i])); t < at || t == at && c.Banks[i].Current.Order < c.Banks[index].Current.Order {
			index, at = i, t
		}
	}
	if c.Serving != 0 {
		at = c.times.afterRefresh(at)
	}
	return index, at
}

func (c *Channel) complete(index int, at wire.Time, now int64) {
	b := &c.Banks[index]
	done := c.transfer(b, at)
	if r := &b.Current; r.Write {
		c.trace(now, "writes", index)
	} else {
		c.trace(now, "reads", index)
		returns, ready := &c.Ports[r.Port].Returns, done.Cycle()+1+int64(c.config.Latency)
		if *returns.Push() = (Return{ReadyAt: ready, MSHR: r.MSHR}); returns.Len() == 1 {
			c.common.Agenda.Slices.Wake(c.Ports[r.Port].senders[0], ready)
		}
	}
	c.Serving &^= 1 << index
	if c.Queued--; len(b.Queue) > 0 {
		c.choose(index, at)
	}
}

func (c *Channel) trace(now int64, action string, index int) {
	if t := &c.common.Trace; t.On(trace.MemoryPartition) {
		r := &c.Banks[index].Current
		t.Printf(trace.MemoryPartition, now, int(r.Core), "Partition %d - %s bank %d row %#x for core %d; %d queued", c.id, action, index, r.Row, r.Core, c.Queued)
	}
}
