// Package sample chooses what to time of a profiled run, and estimates the whole from that.
//
// The run is cut into units, and each unit given a rough cost from its profile. Units are
// grouped by a tree of splits, and one unit of each group is timed, drawn in proportion to cost.
// A group's cycles are its cost times that unit's cycles over cost. To narrow the interval,
// the group that adds most to it is split, which needs one more unit to be timed.
package sample

import (
	"math"

	"github.com/warpsim/warpsim/sim"
)

const (
	sectorBytes = 32
	warpSize    = 32
)

// Unit is a launch, a part of one, or launches that may overlap and so can only be timed together.
type Unit struct {
	First, Last int // launches
	Name        string
	// Start and End are thread instructions into the run. LaunchStart and LaunchEnd are those of the whole launches.
	Start, End, LaunchStart, LaunchEnd int64
	// WarpInsts, Sectors, Written, FootprintBytes and Warps are those of the whole launches too.
	WarpInsts, Sectors, Written, FootprintBytes, Warps int64

	symbol   string
	cost     float64
	features features
}

func (u *Unit) insts() int64 { return u.End - u.Start }

// part is the share of its launches that the unit is.
func (u *Unit) part() float64 { return float64(u.insts()) / float64(max(u.LaunchEnd-u.LaunchStart, 1)) }

// features place a unit among those of its kernel. A distance of 1 should be worth a factor of about 1.5 in cycles over cost.
type features [codeFeature + codeFeatures]float64

const (
	sizeFeature = iota
	divergenceFeature
	writesFeature
	coldFeature
	boundFeature                    // the first of four: the shares of the cost that are issue, L2, DRAM and latency
	codeFeature  = boundFeature + 4 // the first of those into which the basic-block counts are folded
	codeFeatures = 12
)

func (f *features) squaredDistance(other *features) (sum float64) {
	for i := range f {
		sum += (f[i] - other[i]) * (f[i] - other[i])
	}
	return sum
}

// Basis is the little of a GPU that rough costs are worked out from. The GPUs of a sweep share one, and so their samples.
type Basis struct {
	Cores         float64 `cbor:"cores"`
	Schedulers    float64 `cbor:"schedulers"`
	WarpsPerCore  float64 `cbor:"warps_per_core"`
	L2Bytes       float64 `cbor:"l2_bytes"`
	L2Rate        float64 `cbor:"l2_rate"` // bytes in a core cycle
	DRAMRate      float64 `cbor:"dram_rate"`
	L2Latency     float64 `cbor:"l2_latency"`
	DRAMLatency   float64 `cbor:"dram_latency"`
	LaunchLatency float64 `cbor:"launch_latency"`
	BlockLatency  float64 `cbor:"block_latency"`
}

// BasisOf describes a GPU.
func BasisOf(g *sim.Config) Basis {
	l2Latency := float64(g.L1.Latency + 2*g.Interconnect.Latency + g.L2.Latency)
	return Basis{
		Cores: float64(g.Core.Count), Schedulers: float64(g.Core.SubCores), WarpsPerCore: float64(g.WarpsPerCore()),
		L2Bytes:   float64(g.L2.Size),
		L2Rate:    float64(g.Slices()*g.L2.BytesPerCycle) * g.L2.ClockMHz / g.Core.ClockMHz,
		DRAMRate:  float64(g.DRAM.Channels*g.DRAM.BytesPerCycle) * g.DRAM.ClockMHz / g.Core.ClockMHz,
		L2Latency: l2Latency, DRAMLatency: l2Latency + float64(g.DRAM.Latency),
		LaunchLatency: float64(g.Launch.Latency), BlockLatency: float64(g.Launch.LatencyPerBlock),
	}
}

func (b *Basis) residentWarps(u *Unit) float64 { return min(float64(u.Warps), b.Cores*b.WarpsPerCore) }

// describe gives a launch its cost and features. The cost need only rank launches: timing corrects its scale.
func (b *Basis) describe(k *sim.KernelStats, start int64, first bool) Unit {
	const usableShare, dependentLatency = 0.7, 5
	p, blocks := k.Profile, float64(k.Grid[0])*float64(k.Grid[1])*float64(k.Grid[2])
	u := Unit{
		First: k.ID, Last: k.ID, Name: k.Name, symbol: k.Symbol,
		Start: start, End: start + k.ThreadInsts, LaunchStart: start, LaunchEnd: start + k.ThreadInsts,
		WarpInsts: k.WarpInsts, Sectors: p.Sectors, Written: p.Written, FootprintBytes: p.FootprintBytes,
		Warps: int64(blocks * math.Ceil(float64(k.Block[0]*k.Block[1]*k.Block[2])/warpSize)),
	}
	insts, footprint := float64(k.WarpInsts), float64(p.FootprintBytes)
	misses := footprint * footprint / (footprint*footprint + b.L2Bytes*b.L2Bytes + 1)
	fetched, written := float64(p.BlockSectors*sectorBytes), float64(p.Written*sectorBytes)
	bounds := [...]float64{
		insts / (min(blocks, b.Cores) * b.Schedulers * usableShare),
		(fetched + written) / (b.L2Rate * usableShare),
		misses * (fetched + min(written, fetched)) / (b.DRAMRate * usableShare),
		(insts*dependentLatency + float64(p.Accesses)*(b.L2Latency+misses*(b.DRAMLatency-b.L2Latency))/2) / b.residentWarps(&u),
	}
	running := 0.0
	for _, bound := range bounds {
		running = math.Hypot(running, bound)
	}
	u.cost = running + b.LaunchLatency + b.BlockLatency*blocks + b.L2Latency

	// Launch latency is known, so what is left to differ counts by its share.
	f, share := &u.features, running/u.cost
	f[sizeFeature], f[divergenceFeature], f[writesFeature] = math.Log(u.cost)/2, k.SIMTEfficiency, written/(fetched+written+1)
	if first {
		f[coldFeature] = 0.3
	}
	for i, bound := range bounds {
		f[boundFeature+i] = bound / running
	}
	executions := 1.0
	for _, count := range p.BasicBlocks {
		executions += float64(count)
	}
	for i, count := range p.BasicBlocks {
		f[codeFeature+i%codeFeatures] += float64(count) / executions
	}
	for i := sizeFeature + 1; i < len(f); i++ {
		f[i] *= share
	}
	return u
}

// join adds the next launch of an overlapping run.
func (u *Unit) join(next *Unit) {
	total := u.cost + next.cost
	for i := range u.features {
		u.features[i] = (u.features[i]*u.cost + next.features[i]*next.cost) / total
	}
	if u.features[sizeFeature] = math.Log(total) / 2; u.Name != next.Name {
		u.Name, u.symbol = severalKernels, severalKernels
	}
	u.Last, u.End, u.LaunchEnd, u.cost = next.Last, next.End, next.LaunchEnd, total
	u.WarpInsts, u.Sectors, u.Warps = u.WarpInsts+next.WarpInsts, u.Sectors+next.Sectors, u.Warps+next.Warps
	u.Written, u.FootprintBytes = u.Written+next.Written, u.FootprintBytes+next.FootprintBytes
}

const severalKernels = "(several kernels)"
