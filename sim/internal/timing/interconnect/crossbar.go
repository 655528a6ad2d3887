// Package interconnect carries packets between cores and L2 slices, and knows which slice holds an address.
package interconnect

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

const headerBytes = 8

// The crossbars' places on their roster.
const (
	RequestPart = iota
	ReplyPart
	Parts
)

type body interface{ wire.Request | wire.Reply }

type input[B body] struct {
	Queue  wire.Queue[wire.Packet[B]]
	FreeAt wire.Time
}

type output[B body] struct {
	Queue  wire.Queue[wire.Packet[B]]
	FreeAt wire.Time
	Next   int32 // the input that has priority
	// Suitors counts the inputs whose first packet is for this output. Sum adds their numbers up, which names a lone one.
	Suitors, Sum int32
}

// Crossbar is one direction of the interconnect. Each input is a queue whose first
// packet blocks the rest; each output serves its inputs round-robin. A port moves one
// flit in a cycle, and a full output holds back whoever wants it.
type Crossbar[B body] struct {
	Inputs  []input[B]
	Outputs []output[B]
	Wanted  []uint64 // for each output, a bit for each of its suitors
	Busy    []uint64 // a bit for each output that has some

	direction
	common      *wire.Common
	wantedWords int
	inputLimit  int
	durations   [exec.Atomic + 2]wire.Time // by kind
}

// direction is what differs between the two crossbars.
type direction struct {
	part           int
	sources, sinks *wire.Roster
	latency        int64 // from taking a packet to delivering it
	outputLimit    int
}

// NewRequests returns the crossbar towards L2. Packets in flight do not count against the buffer at its far end.
func NewRequests(g *config.GPU, common *wire.Common) *Crossbar[wire.Request] {
	c, a := &g.Interconnect, common.Agenda
	x := newCrossbar[wire.Request](g, common, g.Core.Count, g.Slices(), c.RequestFlit, exec.Load)
	x.direction = direction{RequestPart, &a.LoadStores, &a.Slices, int64(c.Latency), c.OutputBuffer + c.Latency}
	return x
}

// NewReplies returns the crossbar towards the cores. They always accept replies, and L2's latency is spent here, where it holds no buffer.
func NewReplies(g *config.GPU, common *wire.Common) *Crossbar[wire.Reply] {
	c, a := &g.Interconnect, common.Agenda
	x := newCrossbar[wire.Reply](g, common, g.Slices(), g.Core.Count, c.ReplyFlit, exec.Store)
	x.direction = direction{ReplyPart, &a.Slices, &a.Inboxes, int64(c.Latency + g.L2.Latency), math.MaxInt}
	return x
}

func newCrossbar[B body](g *config.GPU, common *wire.Common, sources, sinks, flitBytes int, withoutData exec.AccessKind) *Crossbar[B] {
	flits := func(bytes int) wire.Time {
		return wire.Time((bytes+flitBytes-1)/flitBytes) * wire.Period(g.Core.ClockMHz, g.Interconnect.ClockMHz)
	}
	words := (sources + 63) / 64
	x := &Crossbar[B]{
		Inputs: make([]input[B], sources), Outputs: make([]output[B], sinks),
		Wanted: make([]uint64, sinks*words), Busy: make([]uint64, (sinks+63)/64),
		common: common, wantedWords: words, inputLimit: g.Interconnect.InputBuffer,
	}
	for kind := range x.durations {
		x.durations[kind] = flits(headerBytes + config.SectorBytes)
	}
	x.durations[withoutData] = flits(headerBytes)
	return x
}

// HasRoom reports whether a source may send. If not, it is woken when it may.
func (x *Crossbar[B]) HasRoom(source int) bool { return x.Inputs[source].Queue.Len() < x.inputLimit }

// Send queues a packet, and returns its body for the caller to fill in.
func (x *Crossbar[B]) Send(source int, sink uint16, tag uint32, kind exec.AccessKind) *B {
	q := &x.Inputs[source].Queue
	if q.Len() == 0 {
		x.want(source, int(sink))
		x.common.Agenda.Crossbars.Wake(x.part, x.common.Now+1)
	}
	q.MakeRoom()
	p := q.PushInRoom()
	p.Tag, p.To, p.Kind = tag, sink, kind
	return &p.Body
}

// Delivered is a sink's queue. The sink is woken when a packet comes to the front of it unseen.
func (x *Crossbar[B]) Delivered(sink int) *wire.Queue[wire.Packet[B]] { return &x.Outputs[sink].Queue }

func (x *Crossbar[B]) want(source, sink int) {
	out := &x.Outputs[sink]
	out.Suitors++
	out.Sum += int32(source)
	x.Wanted[sink*x.wantedWords+source>>6] |= 1 << (source & 63)
	x.Busy[sink>>6] |= 1 << (sink & 63)
}

// Tick moves what can move in this cycle, and returns the next cycle in which there may be more.
func (x *Crossbar[B]) Tick(now int64) int64 {
	end := wire.At(now + 1)
	for i := range x.Busy {
		for rest := x.Busy[i]; rest != 0; rest &= rest - 1 {
			sink := i*64 + bits.TrailingZeros64(rest)
			for out := &x.Outputs[sink]; out.FreeAt < end && out.Suitors > 0 && out.Queue.Len() < x.outputLimit; {
				source := int(out.Sum)
				if out.Suitors > 1 {
					source = x.arbitrate(sink, int(out.Next), end)
				}
				if source < 0 || x.Inputs[source].FreeAt >= end {
					break
				}
				x.move(&x.Inputs[source], out, source, sink, now)
			}
		}
	}
	for _, busy := range x.Busy {
		if busy != 0 {
			return now + 1
		}
	}
	return wire.Never
}

// arbitrate returns the first free input, from next round, that wants an output; or -1.
func (x *Crossbar[B]) arbitrate(sink, next int, end wire.Time) int {
	wanted := x.Wanted[sink*x.wantedWords:][:x.wantedWords]
	word, later := next>>6, ^uint64(0)<<(next&63)
	for range len(wanted) + 1 {
		if word >= len(wanted) {
			word = 0
		}
		for rest := wanted[word] & later; rest != 0; rest &= rest - 1 {
			if source := word*64 + bits.TrailingZeros64(rest); x.Inputs[source].FreeAt < end {
				return source
			}
		}
		word, later = word+1, ^uint64(0)
	}
	return -1
}

func (x *Crossbar[B]) move(in *input[B], out *output[B], source, sink int, now int64) {
	out.Queue.MakeRoom()
	p, from := out.Queue.PushInRoom(), in.Queue.Front()
	*p = *from
	start, duration := wire.At(now), x.durations[from.Kind&3]
	in.FreeAt, out.FreeAt = max(in.FreeAt, start)+duration, max(out.FreeAt, start)+duration
	out.Next = int32(source + 1)
	if p.ReadyAt = now + x.latency; out.Queue.Len() == 1 {
		x.sinks.Wake(sink, p.ReadyAt)
	}
	if in.Queue.Len() == x.inputLimit {
		x.sources.Wake(source, now)
	}
	if in.Queue.Pop(); in.Queue.Len() == 0 || in.Queue.Front().To != uint16(sink) {
		x.Wanted[sink*x.wantedWords+source>>6] &^= 1 << (source & 63)
		out.Sum -= int32(source)
		if out.Suitors--; out.Suitors == 0 {
			x.Busy[sink>>6] &^= 1 << (sink & 63)
		}
		if in.Queue.Len() > 0 {
			x.want(source, int(in.Queue.Front().To))
		}
	}
	if x.common.Trace.On(trace.Interconnect) {
		x.trace(p.Kind, source, sink, now)
	}
}

func (x *Crossbar[B]) trace(kind exec.AccessKind, source, sink int, now int64) {
	name, core := "request", source
	if x.part == ReplyPart {
		name, core = "reply", sink
	}
	x.common.Trace.Printf(trace.Interconnect, now, core, "%s for a %s moves from port %d to port %d", name, kind, source, sink)
}
