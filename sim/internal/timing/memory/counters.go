package memory

import "github.com/warpsim/warpsim/sim/internal/stats"

// Measure adds what the partition has counted of the kernel in a slot.
func (p *Partition) Measure(slot uint8, sum *stats.Counters) {
	for _, counters := range p.SliceCounters {
		if counted := counters.Counted(slot); counted != nil {
			stats.CacheLayout.Add(&sum.L2, &counted.L2)
		}
	}
	for _, counters := range p.ChannelCounters {
		if counted := counters.Counted(slot); counted != nil {
			stats.DRAMLayout.Add(&sum.DRAM, &counted.DRAM)
		}
	}
}

// MeasureParts adds the same to the counters of each slice and channel.
func (p *Partition) MeasureParts(slot uint8, parts *stats.Parts) {
	for i, id := range p.sliceIDs {
		if counted := p.SliceCounters[i].Counted(slot); counted != nil {
			stats.CacheLayout.Add(&parts.Slices[id], &counted.L2)
		}
	}
	for i, id := range p.channelIDs {
		if counted := p.ChannelCounters[i].Counted(slot); counted != nil {
			stats.DRAMLayout.Add(&parts.Channels[id], &counted.DRAM)
		}
	}
}

// ClearCounters starts a slot's counting again.
func (p *Partition) ClearCounters(slot uint8) {
	for _, counters := range p.SliceCounters {
		counters.Clear(slot)
	}
	for _, counters := range p.ChannelCounters {
		counters.Clear(slot)
	}
}
