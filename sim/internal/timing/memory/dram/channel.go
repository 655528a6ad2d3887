// Package dram models a memory channel: a controller, banks in groups, row buffers and one data bus.
package dram

import (
	"math"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

// Channel is one channel. Its slices act after it in each cycle.
type Channel struct {
	// NextAt is the next cycle in which it has something to do.
	NextAt int64

	Ports    []Port
	NextPort int
	Arrivals int64
	// Waiting counts the requests in the ports, and Queued the sectors in the controller.
	Waiting, Queued int

	Banks    []bank
	Serving  uint64    // a bit for each bank that has chosen a request
	Commands []command // by bank, for those
	Bus      bus
	Writes   writeBuffer

	id        int
	config    *config.DRAM
	banks     cache.Spreader
	scheduler model.DRAMScheduler
	counters  *wire.Counters
	log       *trace.Log
	rowShift  int
	times     times
	// first remembers whose command goes next until something changes, since finding that is most of the work here.
	first choice
}

// choice is the bank whose command can issue first, and when.
type choice struct {
	known bool
	bank  int
	at    wire.Time
}

// New builds a channel. Its ports have yet to be connected.
func New(site *mechanism.Site, g *config.GPU, id int, counters *wire.Counters, log *trace.Log) *Channel {
	d := &g.DRAM
	scheduler := mechanism.Choice{Key: "dram.scheduler", Name: d.Scheduler, Options: d.SchedulerOptions}
	c := &Channel{
		NextAt:    wire.Never,
		Ports:     make([]Port, g.L2.SlicesPerChannel),
		Banks:     make([]bank, d.Banks),
		Commands:  make([]command, d.Banks),
		Bus:       bus{GroupAt: make([]wire.Time, noGroup+1+d.BankGroups)},
		id:        id,
		config:    d,
		banks:     cache.NewSpreader(site, mechanism.Choice{Key: "dram.bank_hash", Name: d.BankHash, Options: d.BankHashOptions}, d.Banks),
		scheduler: mechanism.Build[model.DRAMScheduler](site, scheduler, d.Banks),
		counters:  counters,
		log:       log,
		rowShift:  bits.TrailingZeros64(uint64(d.RowBytes)),
		times:     newTimes(g),
	}
	for i := range c.Banks {
		c.Banks[i] = bank{OpenRow: model.NoRow, group: uint8(noGroup + 1 + i%d.BankGroups)}
		c.Banks[i].refreshPhase = c.times.refi * wire.Time(i*d.Channels+id) / wire.Time(d.Banks*d.Channels)
	}
	for i := range c.Ports {
		c.Ports[i] = Port{channel: c, index: uint8(i), limit: g.L2.MissQueue}
	}
	return c
}

// Tick issues this cycle's commands.
func (c *Channel) Tick(now int64) {
	for {
		c.admit(now)
		if c.Writes.dueAt() <= now {
			c.beginDrain(wire.At(now))
		}
		if c.Serving == 0 {
			c.NextAt = c.Writes.dueAt()
			return
		}
		index, at := c.firstCommand(wire.At(now))
		if at.Cycle() > now {
			c.NextAt = min(at.Cycle(), c.Writes.dueAt())
			return
		}
		c.first.known = false
		if b := &c.Banks[index]; b.OpenRow != b.Current.Row {
			c.activate(b, at)
			c.Commands[index] = b.nextCommand()
			c.trace(now, "activates", index)
		} else {
			c.complete(index, at, now)
		}
	}
}

// admit takes requests from the slices in turn while the controller has room.
func (c *Channel) admit(now int64) {
	for c.Waiting > 0 && c.Queued < c.config.Queue {
		port := &c.Ports[c.NextPort]
		c.NextPort++
		if c.NextPort == len(c.Ports) {
			c.NextPort = 0
		}
		if port.Requests.Len() == 0 {
			continue
		}
		taken := port.take(now)
		taken.Request.Order = c.Arrivals
		c.Arrivals++
		c.Waiting--
		c.Queued += int(taken.Request.Sectors)
		if !c.holdBack(&taken, now) {
			c.giveToBank(&taken, wire.At(now))
		}
	}
}

func (c *Channel) giveToBank(q *queued, now wire.Time) {
	b := &c.Banks[q.Bank]
	b.Queue = append(b.Queue, q.Request)
	if c.Serving>>(q.Bank&63)&1 == 0 {
		c.chooseRequest(int(q.Bank), now)
	}
}

// chooseRequest gives an idle bank its next request, and closes its row if that needs another.
func (c *Channel) chooseRequest(index int, now wire.Time) {
	b := &c.Banks[index]
	if c.config.RefreshesByBank {
		c.awaitRefresh(b, now)
	}
	picked := c.scheduler.Pick(index, b.OpenRow, b.Queue)
	b.Current = b.Queue[picked]
	b.Queue = slices.Delete(b.Queue, picked, picked+1)
	c.Serving |= 1 << (index & 63)
	c.first.known = false

	counters := &c.counters.Of(uint8(b.Current.Tag >> kernelShift)).DRAM
	if b.OpenRow == b.Current.Row {
		counters.RowHits += int64(b.Current.Sectors)
	} else {
		counters.Activates++
		counters.RowHits += int64(b.Current.Sectors) - 1
		c.precharge(b, now)
	}
	c.Commands[index] = b.nextCommand()
}

// firstCommand returns the bank whose command can issue first, the oldest among equals.
func (c *Channel) firstCommand(now wire.Time) (index int, at wire.Time) {
	if c.first.known {
		return c.first.bank, c.first.at
	}
	const bankBits = 6
	earliest, oldest := uint64(math.MaxUint64), uint64(0)
	for rest := c.Serving; rest != 0; rest &= rest - 1 {
		bank := bits.TrailingZeros64(rest)
		next := &c.Commands[bank]
		time := uint64(max(now, next.At, c.Bus.KindAt[next.Kind%4], c.Bus.GroupAt[next.Group]))
		order := uint64(next.Order)<<bankBits | uint64(bank)
		// This compares the pairs of time and order without a branch, which the host could not predict.
		_, older := bits.Sub64(order, oldest, 0)
		_, sooner := bits.Sub64(time, earliest, older)
		earliest ^= (earliest ^ time) & -sooner
		oldest ^= (oldest ^ order) & -sooner
	}
	index, at = int(oldest%(1<<bankBits)), wire.Time(earliest)
	if !c.config.RefreshesByBank {
		at = c.times.afterRefresh(at)
	}
	// Others may catch up during a refresh, so a choice that has to wait for one is made again.
	c.first = choice{known: at == wire.Time(earliest), bank: index, at: at}
	return index, at
}

// complete transfers the sectors of a bank's current request.
func (c *Channel) complete(index int, at wire.Time, now int64) {
	b := &c.Banks[index]
	request := &b.Current
	done := c.transfer(b, at)
	if request.Write {
		c.trace(now, "writes", index)
	} else {
		c.trace(now, "reads", index)
		port := &c.Ports[uint8(request.Tag>>portShift)]
		port.ReturnedAt = max(port.ReturnedAt, done.Cycle()+1+int64(c.config.Latency))
		port.client.Returned(port.ReturnedAt, uint32(request.Tag), request.Sectors)
	}
	c.Serving &^= 1 << index
	c.Queued -= int(request.Sectors)
	wasWrite := request.Write
	if len(b.Queue) > 0 {
		c.chooseRequest(index, at)
	}
	if wasWrite && c.Writes.Draining > 0 {
		c.noteDrained(at)
	}
}

func (c *Channel) trace(now int64, action string, index int) {
	if c.log.On(trace.MemoryPartition) {
		r := &c.Banks[index].Current
		c.log.Printf(trace.MemoryPartition, now, int(r.SM), "Partition %d - %s bank %d row %#x for core %d; %d queued", c.id, action, index, r.Row, r.SM, c.Queued)
	}
}
