// Package sample chooses what to time of a profiled run, and estimates the whole from that.
//
// The run is cut into units, and each unit given a rough cost and features from its profile. Units are
// grouped by a tree of splits, and one unit of each group is timed, drawn in proportion to cost.
// A group's cycles are its cost times that unit's cycles over cost. To narrow the interval,
// the group that adds most to it is split, which needs one more unit to be timed.
package sample

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim"
)

const (
	sectorBytes = 32
	lineBytes   = 128
	warpSize    = 32
)

const severalKernels = "(several kernels)"

// Unit is a launch, a part of one, or launches that may overlap and so can only be timed together.
type Unit struct {
	First, Last int // launches
	Name        string
	// Start and End are thread instructions into the run. LaunchStart and LaunchEnd are those of the whole launches.
	Start, End, LaunchStart, LaunchEnd int64
	// These are of the whole launches too.
	WarpInsts, Sectors, Written, SharedPasses, Atomics, FootprintBytes, Warps int64

	symbol string
	// cost is a guess at its cycles on the design's GPU, apart from latency. That is known, and is for the GPU that is being timed.
	cost, latency float64
	features      features
	imbalance     float64
	// chains has the cycles that the launches of each stream would take alone, by the rough cost.
	chains []chain
	// warmUp is for the GPU that is being timed, and designWarmFrom is where it would begin on the design's.
	warmUp         warmUp
	designWarmFrom int64
	floatAtomics   []int
	// shape is nil unless the launch can be surveyed.
	shape *shape
	// effort is what the whole launches take of the host, and before what all earlier ones do.
	effort, before effort
}

func (u *Unit) insts() int64 { return u.End - u.Start }

// part is the share of its launches that the unit is.
func (u *Unit) part() float64 { return float64(u.insts()) / float64(max(u.LaunchEnd-u.LaunchStart, 1)) }

func (u *Unit) isCut() bool { return u.Start > u.LaunchStart || u.End < u.LaunchEnd }

// canBeCompared is false for a part of a launch, since the two engines run its blocks in different orders.
func (u *Unit) canBeCompared() bool { return !u.isCut() }

// Region is the unit, for a device.
func (u *Unit) Region() sim.Region {
	r := sim.Region{From: sim.Point{ID: u.First}, To: sim.Point{ID: u.Last + 1}}
	if u.Start > u.LaunchStart {
		r.From.Unit, r.From.Count = sim.Insts, u.Start-u.LaunchStart
	}
	if u.End < u.LaunchEnd {
		r.To = sim.Point{ID: u.First, Unit: sim.Insts, Count: u.End - u.LaunchStart}
	}
	return r
}

// chain is the launches of one stream, which run one after another.
type chain struct {
	stream int
	cycles float64
}

// addChains returns the share that the longest one then has.
func (u *Unit) addChains(others []chain) (longestShare float64) {
	for _, c := range others {
		i := slices.IndexFunc(u.chains, func(own chain) bool { return own.stream == c.stream })
		if i < 0 {
			u.chains = append(u.chains, c)
		} else {
			u.chains[i].cycles += c.cycles
		}
	}
	longest, sum := 0.0, 0.0
	for _, c := range u.chains {
		longest, sum = max(longest, c.cycles), sum+c.cycles
	}
	return longest / sum
}

// join adds the next unit, which may overlap this one. Launches that overlap hide each other's latency, so only the first's is known.
func (u *Unit) join(next *Unit) {
	total := u.cost + next.cost
	for i := range u.features {
		u.features[i] = (u.features[i]*u.cost + next.features[i]*next.cost) / total
	}
	if u.Name != next.Name {
		u.Name = severalKernels
	}
	u.Last, u.End, u.LaunchEnd, u.cost = next.Last, next.End, next.LaunchEnd, total
	u.symbol, u.shape = overlapping, nil
	// No roofline foresees how launches share the GPU, so their number and size count for more than elsewhere.
	u.features[sizeFeature] = math.Log(total)
	u.features[launchesFeature] = math.Log(float64(u.Last - u.First + 1))
	u.features[chainFeature] = 2 * u.addChains(next.chains)
	u.WarpInsts += next.WarpInsts
	u.Sectors += next.Sectors
	u.Written += next.Written
	u.SharedPasses += next.SharedPasses
	u.Atomics += next.Atomics
	u.FootprintBytes += next.FootprintBytes
	u.Warps += next.Warps
	u.effort = u.effort.plus(next.effort, 1)
	u.warmUp.join(&next.warmUp)
	u.designWarmFrom = min(u.designWarmFrom, next.designWarmFrom)
	u.floatAtomics = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.floatAtomics, next.floatAtomics))))
}

// overlapping is the symbol of every unit of several launches. Their features tell them apart.
const overlapping = "(overlapping launches)"
