// Package dram models a memory channel: a controller, banks in groups, row buffers and one data bus.
package dram

import (
	"math"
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
	// Waiting counts the requests in the ports, and Queued those in the controller.
	Waiting, Queued int

	Banks     []bank
	Serving   uint64    // a bit for each bank that has chosen a request
	Commands  []command // by bank, for those
	Spread    hash.Spreader
	Scheduler Scheduler
	Bus       bus
	NextAt    int64 // the cycle of the next command, as things stand

	common   *wire.Common
	id       int
	config   *config.DRAM
	rowShift int
	times    times
	// first is the bank whose command goes next, plus one, and firstAt is when. It is zero if that must be worked out.
	first   int
	firstAt wire.Time
}

// New builds channel id.
func New(b *policy.Builder, g *config.GPU, common *wire.Common, id int) *Channel {
	d := &g.DRAM
	c := &Channel{
		Ports:     make([]Port, g.L2.SlicesPerChannel),
		Banks:     slices.Repeat([]bank{{OpenRow: NoRow}}, d.Banks),
		Spread:    hash.NewSpreader(policy.Build(b, hash.Hashes, "dram.bank_hash", d.BankHash, d.BankHashOptions, d.Banks), d.Banks),
		Scheduler: policy.Build(b, Schedulers, "dram.scheduler", d.Scheduler, d.SchedulerOptions, d.Banks),
		Bus:       bus{GroupAt: make([]wire.Time, noGroup+1+d.BankGroups)},
		Commands:  make([]command, d.Banks),
		NextAt:    wire.Never,
		common:    common, id: id, config: d,
		rowShift: bits.TrailingZeros64(uint64(d.RowBytes)), times: newTimes(g),
	}
	for i := range c.Banks {
		c.Banks[i].group = uint8(noGroup + 1 + i%d.BankGroups)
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
		c.first = 0
		if b := &c.Banks[index]; b.OpenRow != b.Current.Row {
			c.activate(b, at)
			b.plan(&c.Commands[index])
			c.trace(now, "activates", index)
		} else {
			c.complete(index, at, now)
		}
	}
	return c.NextAt
}

// admit takes requests from the slices in turn while the controller has room.
func (c *Channel) admit(now int64) {
	for c.Waiting > 0 && c.Queued < c.config.Queue {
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
		r := waiting.Front()
		index, row := c.Spread.Place(r.Address>>c.rowShift*uint64(len(c.Ports)) + uint64(port))
		b := &c.Banks[index]
		b.Queue = append(b.Queue, *r)
		r = &b.Queue[len(b.Queue)-1]
		r.Row, r.Order = int64(row), c.Arrivals
		c.Arrivals, c.Waiting, c.Queued = c.Arrivals+1, c.Waiting-1, c.Queued+1
		if waiting.Pop(); c.Serving>>(index&63)&1 == 0 {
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
	b.Queue = b.Queue[:i+copy(b.Queue[i:], b.Queue[i+1:])]
	c.Serving, c.first = c.Serving|1<<(index&63), 0
	if b.OpenRow == b.Current.Row {
		c.common.Counters[b.Current.Kernel].DRAM.RowHits++
	} else {
		c.common.Counters[b.Current.Kernel].DRAM.Activates++
		c.precharge(b, now)
	}
	b.plan(&c.Commands[index])
}

// nextCommand returns the bank whose command can issue first, the oldest among equals.
func (c *Channel) nextCommand(now wire.Time) (index int, at wire.Time) {
	switch {
	case c.Serving == 0:
		return 0, wire.At(wire.Never)
	case c.first != 0:
		return c.first - 1, c.firstAt
	}
	const indexBits = 6
	earliest, oldest, commands, groupAt := uint64(math.MaxUint64), uint64(0), c.Commands, c.Bus.GroupAt
	for rest := c.Serving; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		next := &commands[i]
		t, order := uint64(max(now, next.At, c.Bus.KindAt[next.Kind&3], groupAt[next.Group])), uint64(next.Order)<<indexBits|uint64(i)
		// This compares the pairs without a branch, which the host could not predict.
		_, older := bits.Sub64(order, oldest, 0)
		_, sooner := bits.Sub64(t, earliest, older)
		earliest, oldest = earliest^(earliest^t)&-sooner, oldest^(oldest^order)&-sooner
	}
	index, at = int(oldest%(1<<indexBits)), c.times.afterRefresh(wire.Time(earliest))
	if at == wire.Time(earliest) { // after a refresh, others may have caught up
		c.first, c.firstAt = index+1, at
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
