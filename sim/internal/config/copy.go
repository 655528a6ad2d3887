package config

import (
	"cmp"
	"math"
)

// Copy is the copy engines, and the link to the host.
type Copy struct {
	// Engines serve the link: one for both directions, or one for each. Copies within the device, and sets, have one
	// more of their own. With 0 no copy or set takes any time.
	Engines int `toml:"engines" range:"0,2"`
	// LinkLatency is the time of the least copy over the link, and DeviceLatency that of one within the device or of a set.
	LinkLatency   int `toml:"link_latency" range:"0,100000000"`
	DeviceLatency int `toml:"device_latency" range:"0,100000000"`
	// LinkGBPerS is the link's bandwidth in each direction, and PageableGBPerS the most for host memory that is not pinned.
	// With 0 either sets no limit.
	LinkGBPerS     float64 `toml:"link_gb_per_s" range:"0,1000000"`
	PageableGBPerS float64 `toml:"pageable_gb_per_s" range:"0,1000000"`
	// DRAMEfficiency is the share of DRAM's peak bandwidth that an engine can reach. With 0 it is all.
	DRAMEfficiency float64 `toml:"dram_efficiency" range:"0,1"`
}

// TransferKind is what a copy engine is asked to do.
type TransferKind string

// The kinds of transfer.
const (
	ToDevice     TransferKind = "to_device"
	ToHost       TransferKind = "to_host"
	WithinDevice TransferKind = "within_device"
	Set          TransferKind = "set"
)

// UsesLink reports whether its bytes go between the host and the device.
func (k TransferKind) UsesLink() bool { return k == ToDevice || k == ToHost }

// CopyEngine numbers the engines.
type CopyEngine int

// The engines. If there is only one for the link, it is InboundEngine.
const (
	DeviceEngine CopyEngine = iota
	InboundEngine
	OutboundEngine
	CopyEngines
)

// EngineFor returns the engine that does a kind of transfer.
func (c *Copy) EngineFor(k TransferKind) CopyEngine {
	switch {
	case !k.UsesLink():
		return DeviceEngine
	case k == ToHost && c.Engines > 1:
		return OutboundEngine
	default:
		return InboundEngine
	}
}

// TransferCost is the cycles that a transfer takes if nothing else uses DRAM, and the share of them for which it needs DRAM.
func (g *GPU) TransferCost(k TransferKind, bytes uint64, pageable bool) (cycles int64, dramShare float64) {
	c := &g.Copy
	if c.Engines == 0 {
		return 0, 0
	}
	cyclesAt := func(gbPerS float64) float64 {
		if gbPerS == 0 {
			return 0
		}
		return float64(bytes) * g.Core.ClockMHz / gbPerS / 1000
	}
	peak := float64(g.DRAM.Channels*g.DRAM.BytesPerCycle) * g.DRAM.ClockMHz / 1000
	inDRAM := cyclesAt(peak * cmp.Or(c.DRAMEfficiency, 1))
	if k == WithinDevice {
		inDRAM *= 2 // each byte is read and written
	}

	latency, moving := c.DeviceLatency, inDRAM
	if k.UsesLink() {
		latency, moving = c.LinkLatency, max(moving, cyclesAt(c.LinkGBPerS))
	}
	if k.UsesLink() && pageable {
		moving = max(moving, cyclesAt(c.PageableGBPerS))
	}
	const longest = 1 << 46 // so that no rate, however low, makes a clock overflow
	cycles = int64(latency) + int64(min(math.Ceil(moving), longest))
	return cycles, min(inDRAM/float64(max(cycles, 1)), 1)
}
