package dram

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// bank keeps the earliest time for each kind of command, as bus does for the channel.
type bank struct {
	Queue   []model.DRAMRequest // oldest first
	Current model.DRAMRequest
	OpenRow int64

	ActivateAt, ColumnAt, PrechargeAt wire.Time

	group uint8
	// refreshPhase is how much earlier than the first bank of the first channel it refreshes.
	refreshPhase wire.Time
}

type commandKind uint8

const (
	activation commandKind = iota
	reading
	writing
)

// noGroup is an entry of bus.GroupAt that holds nothing back.
const noGroup = 0

type bus struct {
	KindAt  [4]wire.Time
	GroupAt []wire.Time
}

// command is the next that a bank's current request needs, with all that it takes to choose among banks.
type command struct {
	_     struct{}  `cbor:",toarray"`
	At    wire.Time // as far as the bank is concerned
	Order int64
	Kind  commandKind
	Group uint8
}

// times has the JEDEC parameters in the model's unit of time.
type times struct {
	burst, ccd, ccdl, rrd, rcd, ras, rp, rc, cl, wl, wtr, wr, rtp, refi, rfc, turnaround wire.Time
}

func newTimes(g *config.GPU) times {
	period, t := wire.Period(g.Core.ClockMHz, g.DRAM.ClockMHz), &g.DRAM.Timing
	of := func(cycles int) wire.Time { return wire.Time(cycles) * period }
	return times{
		burst: of(model.SectorBytes) / wire.Time(g.DRAM.BytesPerCycle),
		ccd:   of(t.CCD), ccdl: of(t.CCDL), rrd: of(t.RRD), rcd: of(t.RCD), ras: of(t.RAS), rp: of(t.RP), rc: of(t.RC),
		cl: of(t.CL), wl: of(t.WL), wtr: of(t.WTR), wr: of(t.WR), rtp: of(t.RTP), refi: of(t.REFI), rfc: of(t.RFC),
		turnaround: of(2),
	}
}

// afterRefresh moves a time out of the last rfc of each refi, which is taken by a refresh.
func (t *times) afterRefresh(at wire.Time) wire.Time {
	if t.refi == 0 {
		return at
	}
	if left := t.refi - at%t.refi; left <= t.rfc {
		return at + left
	}
	return at
}

// awaitRefresh closes a bank's row and holds back its next, if it is that bank's turn to refresh.
func (c *Channel) awaitRefresh(b *bank, now wire.Time) {
	if ends := c.times.afterRefresh(now+b.refreshPhase) - b.refreshPhase; ends > now {
		b.OpenRow = model.NoRow
		b.ActivateAt = max(b.ActivateAt, ends)
	}
}

// nextCommand works out what a bank's current request needs next.
func (b *bank) nextCommand() command {
	switch {
	case b.OpenRow != b.Current.Row:
		return command{At: b.ActivateAt, Order: b.Current.Order, Kind: activation, Group: noGroup}
	case b.Current.Write:
		return command{At: b.ColumnAt, Order: b.Current.Order, Kind: writing, Group: b.group}
	default:
		return command{At: b.ColumnAt, Order: b.Current.Order, Kind: reading, Group: b.group}
	}
}

func (c *Channel) precharge(b *bank, now wire.Time) {
	if b.OpenRow == model.NoRow {
		return
	}
	b.OpenRow = model.NoRow
	b.ActivateAt = max(b.ActivateAt, max(now, b.PrechargeAt)+c.times.rp)
}

func (c *Channel) activate(b *bank, at wire.Time) {
	t := &c.times
	b.OpenRow = b.Current.Row
	b.ColumnAt = at + t.rcd
	b.PrechargeAt = at + t.ras
	b.ActivateAt = at + t.rc
	c.Bus.KindAt[activation] = at + t.rrd
}

// transfer issues the reads or the writes of a request, and returns when their data has crossed the bus.
//
// Each sector is one column command. Those of one bank group are ccdl apart, and the bus is charged only for the
// slots that they take, since a controller fills the gaps with the commands of other groups.
func (c *Channel) transfer(b *bank, at wire.Time) (done wire.Time) {
	t, bus := &c.times, &c.Bus
	sectors, slot := wire.Time(b.Current.Sectors), max(t.ccd, t.burst)
	busFreeAt := at + sectors*slot
	last := at + (sectors-1)*max(slot, t.ccdl)
	bus.GroupAt[b.group] = last + t.ccdl
	if b.Current.Write {
		done = last + t.wl + t.burst
		bus.KindAt[writing] = busFreeAt
		bus.KindAt[reading] = max(bus.KindAt[reading], done+t.wtr)
		b.PrechargeAt = max(b.PrechargeAt, done+t.wr)
	} else {
		done = last + t.cl + t.burst
		bus.KindAt[reading] = busFreeAt
		bus.KindAt[writing] = max(bus.KindAt[writing], busFreeAt, done+t.turnaround-t.wl)
		b.PrechargeAt = max(b.PrechargeAt, last+t.rtp)
	}
	return done
}
