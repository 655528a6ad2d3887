// Package interconnect carries requests from the SMs to the L2 slices and replies back, and knows which slice holds an address.
//
// Each direction is a crossbar in which every port moves one flit in a cycle. A packet waits for its sender's port,
// crosses in a fixed time, and waits for its receiver's port. The SMs always accept replies. Requests are held back
// by credits, which an SM spends as it sends, and gets back at the end of the epoch in which L2 takes the request.
package interconnect

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// longestEpoch bounds how late an SM hears of what the others have done, whatever the latencies.
const longestEpoch = 256

// EpochLength is the cycles for which the SMs can run apart: no reply that L2 sends in one epoch arrives before the next.
func EpochLength(g *config.GPU) int64 {
	return int64(min(g.Interconnect.Latency+g.L2.Latency, longestEpoch))
}

// Network is what the ports of both crossbars share.
type Network struct {
	// Freed has the credits of each SM that L2 has freed in this epoch, and Returned those that the SM has yet to take.
	Freed, Returned []int32

	requests mail[wire.Request]
	replies  mail[wire.Ticket]
	// freedBy has what each host thread has not yet added to Freed.
	freedBy [][]int32
	// partitionOf is by slice.
	partitionOf []uint16
	// postedSince is the first cycle of the step in which the packets that are in the mail were sent.
	postedSince int64

	requestTimes, replyTimes     sectorTimes
	requestLatency, replyLatency int64
	inputBuffer                  wire.Time // in sectors
	credits                      int32
}

// sectorTimes has how long one sector holds a port, by the kind of its access.
type sectorTimes [model.Atomic + 2]wire.Time

func (t *sectorTimes) of(kind model.AccessKind) wire.Time { return t[kind%4] }

func newSectorTimes(g *config.GPU, flitBytes int, withoutData model.AccessKind) (times sectorTimes) {
	const headerBytes = 8
	period := wire.Period(g.Core.ClockMHz, g.Interconnect.ClockMHz)
	for kind := range times {
		bytes := headerBytes + model.SectorBytes
		if model.AccessKind(kind) == withoutData {
			bytes = headerBytes
		}
		times[kind] = wire.Time((bytes+flitBytes-1)/flitBytes) * period
	}
	return times
}

// New builds a GPU's network.
func New(g *config.GPU) *Network {
	c := &g.Interconnect
	n := &Network{
		Freed:          make([]int32, g.Core.Count),
		Returned:       make([]int32, g.Core.Count),
		requests:       mail[wire.Request]{receivers: Partitions(g)},
		replies:        mail[wire.Ticket]{receivers: g.Core.Count},
		requestTimes:   newSectorTimes(g, c.RequestFlit, model.Load),
		replyTimes:     newSectorTimes(g, c.ReplyFlit, model.Store),
		requestLatency: int64(c.Latency),
		// L2's latency is spent on the way back, where it holds no buffer.
		replyLatency: int64(c.Latency + g.L2.Latency),
		inputBuffer:  wire.Time(c.InputBuffer),
	}
	for slice := range g.Slices() {
		n.partitionOf = append(n.partitionOf, uint16(slice/g.L2.SlicesPerChannel%Partitions(g)))
	}
	// An SM has credits for its own buffer, for its share of those at the slices, and for all that
	// it could send while a credit is on its way. So credits never slow an SM whose requests L2 keeps up with.
	sectorTime := max(n.requestTimes.of(model.Load), wire.At(1)/wire.Time(g.L1.Banks))
	underway := wire.At(EpochLength(g)+n.requestLatency+1) / sectorTime
	share := (c.OutputBuffer*g.Slices() + g.Core.Count - 1) / g.Core.Count
	n.credits = int32(c.InputBuffer + share + int(underway))
	n.SetWorkers(1)
	return n
}

// PartitionOf returns the partition that a slice is in.
func (n *Network) PartitionOf(slice int) int { return int(n.partitionOf[slice]) }

// SetWorkers makes room for so many host threads.
func (n *Network) SetWorkers(count int) {
	n.requests.setWorkers(count)
	n.replies.setWorkers(count)
	for len(n.freedBy) < count {
		const padding = 16 // a line of the host's cache
		n.freedBy = append(n.freedBy, make([]int32, len(n.Freed), len(n.Freed)+padding))
	}
}

// BeginPosting comes between the two phases of a step. The SMs have collected the last step's replies by then.
func (n *Network) BeginPosting(stepStart int64) { n.postedSince = stepStart }

// MarkRequests marks the partitions that have been sent requests since it was last called.
func (n *Network) MarkRequests(hasMail []bool) { n.requests.takeFilled(hasMail) }

// MarkReplies marks the SMs that have been sent replies since it was last called.
func (n *Network) MarkReplies(hasMail []bool) { n.replies.takeFilled(hasMail) }

// SumCredits brings Freed up to date.
func (n *Network) SumCredits() {
	for _, freed := range n.freedBy {
		for sm, credits := range freed {
			n.Freed[sm] += credits
		}
		clear(freed)
	}
}

// EndEpoch gives the SMs the credits that have been freed, and marks those that get any.
func (n *Network) EndEpoch(hasMail []bool) {
	n.SumCredits()
	for sm, credits := range n.Freed {
		if credits > 0 {
			n.Returned[sm] += credits
			n.Freed[sm] = 0
			hasMail[sm] = true
		}
	}
}

// inputPort is where packets enter a crossbar.
type inputPort[Body any] struct {
	FreeAt wire.Time
	// RoomAt is when its buffer is no longer full.
	RoomAt int64
	// Waiting has the packets that enter in a later step, oldest first.
	Waiting wire.Queue[packet[Body]]

	boxes *boxes[Body]
}

// book reserves the port for some sectors that are handed to it now, and returns the cycle in which the first enters.
func (p *inputPort[Body]) book(now int64, sectors int, each, buffer wire.Time) int64 {
	start := max(p.FreeAt, wire.At(now+1))
	p.FreeAt = start + wire.Time(sectors)*each
	p.RoomAt = (p.FreeAt - buffer*each).Cycle()
	return start.Cycle()
}

// packetFor returns the place for a packet: in the mail if it enters before the end of the step, and otherwise in the queue.
func (p *inputPort[Body]) packetFor(to uint16, enters, end int64) *packet[Body] {
	if enters < end && p.Waiting.Len() == 0 {
		return p.boxes.post(to)
	}
	return p.Waiting.Push()
}

// flush posts the packets that enter before a cycle.
func (p *inputPort[Body]) flush(end int64) {
	for p.nextAt() < end {
		waiting := p.Waiting.Front()
		*p.boxes.post(waiting.To) = *waiting
		p.Waiting.Pop()
	}
}

func (p *inputPort[Body]) nextAt() int64 {
	if p.Waiting.Len() == 0 {
		return wire.Never
	}
	return p.Waiting.Front().At
}
