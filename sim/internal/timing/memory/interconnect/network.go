// Package interconnect carries requests from the SMs to the L2 slices and replies back, and knows which slice holds an address.
//
// Each direction is a crossbar in which every port moves one flit in a cycle. A packet waits for its sender's port,
// crosses in a fixed time, and waits for its receiver's port. The busier the crossbar, the longer a packet holds up
// those behind it: see crossbar.go. The SMs always accept replies. Requests are held back by credits,
// which an SM spends as it sends, and gets back at the end of the epoch in which L2 takes the request.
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

	Requests crossbar[wire.Request]
	Replies  crossbar[wire.Ticket]

	// freedBy has what each host thread has not yet added to Freed.
	freedBy [][]int32
	// partitionOf is by slice.
	partitionOf []uint16
	// postedSince is the first cycle of the step in which the packets that are in the mail were sent.
	postedSince int64

	requestLatency, replyLatency int64
	credits                      int32
}

// New builds a GPU's network.
func New(g *config.GPU) *Network {
	c := &g.Interconnect
	n := &Network{
		Freed:          make([]int32, g.Core.Count),
		Returned:       make([]int32, g.Core.Count),
		Requests:       newCrossbar[wire.Request](g, Partitions(g), g.Slices(), newSectorTimes(g, c.RequestFlit, model.Load)),
		Replies:        newCrossbar[wire.Ticket](g, g.Core.Count, g.Core.Count, newSectorTimes(g, c.ReplyFlit, model.Store)),
		requestLatency: int64(c.Latency),
		// L2's latency is spent on the way back, where it holds no buffer.
		replyLatency: int64(c.Latency + g.L2.Latency),
	}
	for slice := range g.Slices() {
		n.partitionOf = append(n.partitionOf, uint16(slice/g.L2.SlicesPerChannel%Partitions(g)))
	}
	// An SM has credits for its own buffer, for its share of those at the slices, and for all that
	// it could send while a credit is on its way. So credits never slow an SM whose requests L2 keeps up with.
	sectorTime := max(n.Requests.times.of(model.Load), wire.At(1)/wire.Time(g.L1.Banks))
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
	n.Requests.mail.setWorkers(count)
	n.Replies.mail.setWorkers(count)
	for len(n.freedBy) < count {
		const padding = 16 // a line of the host's cache
		n.freedBy = append(n.freedBy, make([]int32, len(n.Freed), len(n.Freed)+padding))
	}
}

// BeginPosting comes between the two phases of a step. The SMs have collected the last step's replies by then.
func (n *Network) BeginPosting(stepStart int64) { n.postedSince = stepStart }

// MarkRequests marks the partitions that have been sent requests since it was last called.
func (n *Network) MarkRequests(hasMail []bool) { n.Requests.mail.takeFilled(hasMail) }

// MarkReplies marks the SMs that have been sent replies since it was last called.
func (n *Network) MarkReplies(hasMail []bool) { n.Replies.mail.takeFilled(hasMail) }

// BeginStep is told the number of the epoch that a step is in.
func (n *Network) BeginStep(epoch int64) {
	n.Requests.beginStep(epoch)
	n.Replies.beginStep(epoch)
}

// Gather adds up what the host threads have counted.
func (n *Network) Gather() {
	n.Requests.gather()
	n.Replies.gather()
	n.gatherCredits()
}

func (n *Network) gatherCredits() {
	for _, freed := range n.freedBy {
		for sm, credits := range freed {
			n.Freed[sm] += credits
		}
		clear(freed)
	}
}

// EndEpoch works out how busy the crossbars have been.
func (n *Network) EndEpoch() {
	n.Requests.endEpoch()
	n.Replies.endEpoch()
}

// ReturnCredits gives the SMs those that have been freed, and marks the SMs that get any.
func (n *Network) ReturnCredits(hasMail []bool) {
	n.gatherCredits()
	for sm, credits := range n.Freed {
		if credits > 0 {
			n.Returned[sm] += credits
			n.Freed[sm] = 0
			hasMail[sm] = true
		}
	}
}
