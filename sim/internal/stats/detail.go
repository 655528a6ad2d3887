package stats

import "slices"

// Accesses is what became of the accesses of one memory instruction.
type Accesses struct {
	// Sectors are what they coalesced to, and L1Hits those of them that the SM's cache had or was fetching.
	Sectors int64 `json:"sectors,omitempty"`
	L1Hits  int64 `json:"l1_hits,omitempty"`
	// LatencyCycles sums the time from issue to end of those that have Ended.
	Ended         int64 `json:"accesses,omitempty"`
	LatencyCycles int64 `json:"latency_cycles,omitempty"`
}

// Costs is all that the timing model has counted at one instruction.
type Costs struct {
	// Issues counts the operations that it became.
	Issues int64  `json:"issues"`
	Stalls Stalls `json:"stalls"`
	Accesses
}

// InstructionRow is an instruction, summed over the launches of its kernel.
type InstructionRow struct {
	Name string `json:"name"`
	// PC is its index in the kernel, as probes and the memory trace give it.
	PC int `json:"pc"`
	Line
	Costs
}

// Parts has the counters of each SM, slice of L2 and DRAM channel, by number, over all that has been timed.
type Parts struct {
	SMs      []SM    `json:"sms"`
	Slices   []Cache `json:"slices"`
	Channels []DRAM  `json:"channels"`
}

// SM is one SM's share of the counters.
type SM struct {
	Issues     int64 `json:"issues"`
	WarpCycles int64 `json:"warp_cycles"`
	CoreCycles int64 `json:"core_cycles"`
	L1         Cache `json:"l1"`
}

// Clone returns a copy.
func (p *Parts) Clone() Parts {
	return Parts{SMs: slices.Clone(p.SMs), Slices: slices.Clone(p.Slices), Channels: slices.Clone(p.Channels)}
}

// Grow makes room for so many of each part.
func (p *Parts) Grow(sms, slices, channels int) {
	p.SMs = append(p.SMs, make([]SM, max(sms-len(p.SMs), 0))...)
	p.Slices = append(p.Slices, make([]Cache, max(slices-len(p.Slices), 0))...)
	p.Channels = append(p.Channels, make([]DRAM, max(channels-len(p.Channels), 0))...)
}

// Interval is what was timed in one step of a time series.
type Interval struct {
	StartCycle int64 `json:"start_cycle"`
	Timed
}
