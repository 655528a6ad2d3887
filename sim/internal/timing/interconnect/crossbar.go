// Package interconnect carries packets between cores and L2 slices, and knows which slice holds an address.
package interconnect

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

const headerBytes = 8

type input struct {
	Queue  wire.Queue[wire.Packet]
	FreeAt wire.Time
}

type output struct {
	Queue  wire.Queue[wire.Packet]
	FreeAt wire.Time
	Next   int      // the input that has priority
	Wanted []uint64 // a bit for each input whose first packet is for this output
}

// Ends describes one side of a crossbar.
type Ends struct {
	Count     int
	FirstPart wire.Part
}

// Crossbar is one direction of the interconnect. Each input is a queue whose first
// packet blocks the rest; each output serves its inputs round-robin. A port moves one
// flit in a cycle, and a full output holds back whoever wants it.
type Crossbar struct {
	Inputs  []input
	Outputs []output
	Busy    []uint64 // a bit for each output that is wanted

	common              *wire.Common
	direction           Direction
	inputLimit          int
	shortTime, dataTime wire.Time
}

// Direction is what differs between the two crossbars.
type Direction struct {
	Name           string
	Part           wire.Part
	Sources, Sinks Ends
	FlitBytes      int
	Latency        int // from taking a packet to delivering it
	OutputLimit    int
}

// NewCrossbar returns a crossbar, which must act before its sources and sinks in each cycle.
func NewCrossbar(g *config.GPU, common *wire.Common, d Direction) *Crossbar {
	c, sources, sinks := &g.Interconnect, d.Sources, d.Sinks
	flits := func(bytes int) wire.Time {
		return wire.Time((bytes+d.FlitBytes-1)/d.FlitBytes) * wire.Period(g.Core.ClockMHz, c.ClockMHz)
	}
	x := &Crossbar{
		Inputs: make([]input, sources.Count), Outputs: make([]output, sinks.Count), Busy: make([]uint64, (sinks.Count+63)/64),
		common: common, direction: d,
		inputLimit: c.InputBuffer,
		shortTime:  flits(headerBytes), dataTime: flits(headerBytes + config.SectorBytes),
	}
	for i := range x.Outputs {
		x.Outputs[i].Wanted = make([]uint64, (sources.Count+63)/64)
	}
	return x
}

// HasRoom reports whether a source may send. If not, it is woken when it may.
func (x *Crossbar) HasRoom(source int) bool { return x.Inputs[source].Queue.Len() < x.inputLimit }

// Send queues a packet, and returns it for the caller to fill in what it carries.
func (x *Crossbar) Send(source int, sink uint16, hasData bool, by *wire.Origin) *wire.Packet {
	q := &x.Inputs[source].Queue
	p := q.Push()
	p.ReadyAt, p.Address, p.Bytes, p.To, p.HasData, p.Origin = 0, 0, 0, sink, hasData, *by
	if q.Len() == 1 {
		x.want(source, sink)
		x.common.Agenda.Wake(x.direction.Part, x.common.Now+1)
	}
	return p
}

// Delivered is a sink's queue. The sink is woken when a packet comes to the front of it unseen.
func (x *Crossbar) Delivered(sink int) *wire.Queue[wire.Packet] { return &x.Outputs[sink].Queue }

func (x *Crossbar) want(source int, sink uint16) {
	x.Outputs[sink].Wanted[source>>6] |= 1 << (source & 63)
	x.Busy[sink>>6] |= 1 << (sink & 63)
}

// Tick moves what can move in this cycle, and returns the next cycle in which there may be more.
func (x *Crossbar) Tick(now int64) int64 {
	for i := range x.Busy {
		for rest := x.Busy[i]; rest != 0; rest &= rest - 1 {
			x.serve(i*64+bits.TrailingZeros64(rest), now)
		}
	}
	for _, busy := range x.Busy {
		if busy != 0 {
			return now + 1
		}
	}
	return wire.Never
}

func (x *Crossbar) serve(sink int, now int64) {
	out, end := &x.Outputs[sink], wire.At(now+1)
	for out.FreeAt < end && out.Queue.Len() < x.direction.OutputLimit {
		source := x.arbitrate(out, end)
		if source < 0 {
			return
		}
		x.move(source, sink, now)
	}
}

// arbitrate returns the first free input, from Next round, that wants an output; or -1.
func (x *Crossbar) arbitrate(out *output, end wire.Time) int {
	word, later := out.Next>>6, ^uint64(0)<<(out.Next&63)
	for range len(out.Wanted) + 1 {
		if word == len(out.Wanted) {
			word = 0
		}
		for rest := out.Wanted[word] & later; rest != 0; rest &= rest - 1 {
			if source := word*64 + bits.TrailingZeros64(rest); x.Inputs[source].FreeAt < end {
				return source
			}
		}
		word, later = word+1, ^uint64(0)
	}
	return -1
}

func (x *Crossbar) move(source, sink int, now int64) {
	in, out, p := &x.Inputs[source], &x.Outputs[sink], x.Outputs[sink].Queue.Push()
	duration := x.shortTime
	if in.Queue.Front().HasData {
		duration = x.dataTime
	}
	*p = *in.Queue.Front()
	start := wire.At(now)
	in.FreeAt, out.FreeAt = max(in.FreeAt, start)+duration, max(out.FreeAt, start)+duration
	out.Next = source + 1
	if p.ReadyAt = now + int64(x.direction.Latency); out.Queue.Len() == 1 {
		x.common.Agenda.Wake(x.direction.Sinks.FirstPart+wire.Part(sink), p.ReadyAt)
	}

	if in.Queue.Len() == x.inputLimit {
		x.common.Agenda.Wake(x.direction.Sources.FirstPart+wire.Part(source), now)
	}
	out.Wanted[source>>6] &^= 1 << (source & 63)
	others := uint64(0)
	for _, wanted := range out.Wanted {
		others |= wanted
	}
	if others == 0 {
		x.Busy[sink>>6] &^= 1 << (sink & 63)
	}
	if in.Queue.Pop(); in.Queue.Len() > 0 {
		x.want(source, in.Queue.Front().To)
	}
	if t := &x.common.Trace; t.On(trace.Interconnect) {
		t.Printf(trace.Interconnect, now, int(p.Origin.Core), "%s for a %s moves from port %d to port %d", x.direction.Name, p.Origin.Kind, source, sink)
	}
}
