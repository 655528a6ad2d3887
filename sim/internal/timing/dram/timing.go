package dram

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// NoRow is the open row of a bank that is closed.
const NoRow = -1

// bank keeps the earliest time for each kind of command, as bus does for the channel.
type bank struct {
	Queue   []Request // oldest first
	Current Request
	OpenRow int64

	ActivateAt, ColumnAt, PrechargeAt wire.Time

	group uint8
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
		burst: of(config.SectorBytes) / wire.Time(g.DRAM.BytesPerCycle),
		ccd:   of(t.CCD), ccdl: of(t.CCDL), rrd: of(t.RRD), rcd: of(t.RCD), ras: of(t.RAS), rp: of(t.RP), rc: of(t.RC),
		cl: of(t.CL), wl: of(t.WL), wtr: of(t.WTR), wr: of(t.WR), rtp: of(t.RTP), refi: of(t.REFI), rfc: of(t.RFC),
		turnaround: of(2),
	}
}

// afterRefresh moves a command out of the last rfc of each refi, when the channel refreshes.
func (t *times) afterRefresh(at wire.Time) wire.Time {
	if t.refi == 0 {
		return at
	}
	if left := t.refi - at%t.refi; left <= t.rfc {
		return at + left
	}
	return at
}

// plan works out the next command for a bank's current request.
func (b *bank) plan(next *command) {
	switch next.Order = b.Current.Order; {
	case b.OpenRow != b.Current.Row:
		next.At, next.Kind, next.Group = b.ActivateAt, activation, noGroup
	case b.Current.Write:
		next.At, next.Kind, next.Group = b.ColumnAt, writing, b.group
	default:
		next.At, next.Kind, next.Group = b.ColumnAt, reading, b.group
	}
}

func (c *Channel) precharge(b *bank, now wire.Time) {
	if b.OpenRow != NoRow {
		b.OpenRow, b.ActivateAt = NoRow, max(b.ActivateAt, max(now, b.PrechargeAt)+c.times.rp)
	}
}

func (c *Channel) activate(b *bank, at wire.Time) {
	t := &c.times
	b.OpenRow = b.Current.Row
	b.ColumnAt, b.PrechargeAt, b.ActivateAt, c.Bus.KindAt[activation] = at+t.rcd, at+t.ras, at+t.rc, at+t.rrd
}

// transfer issues a read or a write, and returns when its data has crossed the bus.
func (c *Channel) transfer(b *bank, at wire.Time) (done wire.Time) {
	t, bus := &c.times, &c.Bus
	next := at + max(t.ccd, t.burst)
	bus.GroupAt[b.group] = at + t.ccdl
	if b.Current.Write {
		done = at + t.wl + t.burst
		bus.KindAt[writing], bus.KindAt[reading], b.PrechargeAt = next, done+t.wtr, max(b.PrechargeAt, done+t.wr)
	} else {
		done = at + t.cl + t.burst
		bus.KindAt[reading], bus.KindAt[writing], b.PrechargeAt = next, max(next, done+t.turnaround-t.wl), max(b.PrechargeAt, at+t.rtp)
	}
	return done
}
