// Package memory is the GPU beyond its SMs: the interconnect, L2 and DRAM, in packages of their own,
// and here the partitions that they make up.
package memory

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/l2"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

// Partition is a DRAM channel with its L2 slices or, in a split L2, such a channel from each half.
// It touches no other partition, so each can run a step on any host thread.
type Partition struct {
	Channels []*dram.Channel
	Slices   []*l2.Slice
	Ports    []*interconnect.SlicePort // by slice
	// SliceCounters and ChannelCounters are in the order of Slices and Channels.
	SliceCounters, ChannelCounters []*wire.Counters
	Mechanisms                     *mechanism.Site

	id        int
	network   *interconnect.Network
	addresses interconnect.AddressMap
	// indexOf gives the place in Slices of each of its slices, by that slice's number in the GPU.
	indexOf []uint16
	// sliceIDs and channelIDs are the numbers in the GPU of Slices and Channels.
	sliceIDs, channelIDs []int
}

// NewPartition builds one of a GPU's interconnect.Partitions. Mechanisms.Err says whether that worked.
func NewPartition(g *config.GPU, id int, network *interconnect.Network, log *trace.Log) *Partition {
	p := &Partition{Mechanisms: &mechanism.Site{}, id: id, network: network, indexOf: make([]uint16, g.Slices())}
	p.addresses = interconnect.NewAddressMap(p.Mechanisms, g)
	translator := mechanism.BuildTranslator(p.Mechanisms, g, model.InPartition)
	mechanism.BuildProbe(p.Mechanisms, g, model.InPartition)
	for channelID := id; channelID < g.DRAM.Channels; channelID += interconnect.Partitions(g) {
		channelCounters := &wire.Counters{}
		channel := dram.New(p.Mechanisms, g, channelID, channelCounters, log)
		p.ChannelCounters, p.channelIDs = append(p.ChannelCounters, channelCounters), append(p.channelIDs, channelID)
		p.Channels = append(p.Channels, channel)
		for i := range channel.Ports {
			sliceID := channelID*len(channel.Ports) + i
			p.indexOf[sliceID] = uint16(len(p.Slices))
			port, counters := network.NewSlicePort(sliceID, log), &wire.Counters{}
			p.SliceCounters, p.sliceIDs = append(p.SliceCounters, counters), append(p.sliceIDs, sliceID)
			slice := l2.New(p.Mechanisms, g, sliceID, l2.Neighbours{
				Network: port, Memory: &channel.Ports[i], Addresses: &p.addresses, Counters: counters, Log: log, Translator: translator,
			})
			channel.Ports[i].Connect(slice)
			p.Slices, p.Ports = append(p.Slices, slice), append(p.Ports, port)
		}
	}
	if g.L2.Partitions > 1 {
		for i, twin := range p.Slices[len(p.Slices)/2:] {
			l2.Pair(p.Slices[i], twin)
		}
	}
	return p
}

// Slice returns one of the partition's slices, by its number in the GPU.
func (p *Partition) Slice(id int) *l2.Slice { return p.Slices[p.indexOf[id]] }

// PlaceOf returns where in Slices that is.
func (p *Partition) PlaceOf(id int) int { return int(p.indexOf[id]) }

// Addresses is the partition's map.
func (p *Partition) Addresses() *interconnect.AddressMap { return &p.addresses }

// Run simulates the cycles before end on a host thread, once the SMs have. It returns how many ticks that took.
func (p *Partition) Run(worker int, end int64, hasMail bool) (ticks int) {
	for _, port := range p.Ports {
		port.BeginStep(worker)
	}
	if hasMail {
		p.network.CollectRequests(p.id, worker, func(entered int64, r *wire.Request) {
			index := p.indexOf[r.Slice]
			p.Slices[index].Deliver(p.Ports[index].Arrival(entered, r), r)
		})
	}
	for now := p.nextTick(); now < end; now = p.nextTick() {
		for _, channel := range p.Channels {
			if channel.NextAt <= now {
				channel.Tick(now)
			}
		}
		for _, slice := range p.Slices {
			if slice.NextAt <= now {
				slice.Tick(now)
			}
		}
		ticks++
	}
	for _, port := range p.Ports {
		port.Flush(end)
	}
	return ticks
}

func (p *Partition) nextTick() int64 {
	next := int64(wire.Never)
	for _, channel := range p.Channels {
		next = min(next, channel.NextAt)
	}
	for _, slice := range p.Slices {
		next = min(next, slice.NextAt)
	}
	return next
}

// NextAt is the next cycle in which the partition has something to do, unless a request comes.
func (p *Partition) NextAt() int64 {
	next := p.nextTick()
	for _, port := range p.Ports {
		next = min(next, port.NextAt())
	}
	return next
}
