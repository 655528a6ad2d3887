package survey

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/simt"
)

// census is where each core and its blocks stand.
type census []coreCensus

type coreCensus struct {
	issued int64
	blocks []blockCensus // oldest first
}

type blockCensus struct {
	block           *simt.Block
	index, executed int64
	live            bool
}

func (s *Survey) takeCensus() census {
	c := make(census, len(s.engine.Cores))
	for i, core := range s.engine.Cores {
		c[i].issued = core.Issued()
		for _, b := range core.Resident(&s.open.kernel.Kernel, nil) {
			c[i].blocks = append(c[i].blocks, blockCensus{b, b.Index, b.Executed(), b.Live != 0})
		}
		slices.SortFunc(c[i].blocks, func(a, b blockCensus) int { return int(a.index - b.index) })
	}
	return c
}

// pace is how fast cores and their blocks ran in a window. Its zero value runs every core at one instruction a cycle.
type pace struct {
	// loads has, at index n, what cores did while they held n blocks.
	loads []stretch
	// shares has what a core's oldest block issued, its second oldest, and so on.
	shares []int64
}

// add takes in a short part of a window.
func (p *pace) add(before, after census, cycles int64) {
	for i, c := range before {
		n := len(c.blocks)
		for len(p.loads) <= n {
			p.loads, p.shares = append(p.loads, stretch{}), append(p.shares, 0)
		}
		p.loads[n].cycles, p.loads[n].warpInsts = p.loads[n].cycles+cycles, p.loads[n].warpInsts+after[i].issued-c.issued
		// Where a block has come or gone, the others have changed places.
		if slices.EqualFunc(c.blocks, after[i].blocks, func(a, b blockCensus) bool { return a.index == b.index }) {
			for age, b := range c.blocks {
				p.shares[age] += after[i].blocks[age].executed - b.executed
			}
		}
	}
}

// smooth pools the loads that were slower than lighter ones. That is mostly chance, and a leap would make an imbalance of it.
func (p *pace) smooth() {
	type pool struct {
		stretch
		last int
	}
	var pools []pool
	for n := 1; n < len(p.loads); n++ {
		next := pool{p.loads[n], n}
		if next.warpInsts == 0 {
			continue
		}
		for len(pools) > 0 && pools[len(pools)-1].rate() > next.rate() {
			next.stretch, pools = next.plus(pools[len(pools)-1].stretch), pools[:len(pools)-1]
		}
		pools = append(pools, next)
	}
	p.loads = p.loads[:0]
	for _, pool := range pools {
		for len(p.loads) <= pool.last {
			p.loads = append(p.loads, pool.stretch)
		}
	}
}

// rate is that of a core with so many blocks: as measured, or else that of the nearest fuller ones, or else the fullest.
func (p *pace) rate(blocks int) float64 {
	if len(p.loads) == 0 {
		return 1
	}
	return p.loads[min(blocks, len(p.loads)-1)].rate()
}

// total is the rate of all the cores.
func (p *pace) total(cores census) (rate float64) {
	for _, c := range cores {
		if len(c.blocks) > 0 {
			rate += p.rate(len(c.blocks))
		}
	}
	return rate
}

// weight is a block's claim on its core. None is so small that it could keep the others waiting for ever.
func (p *pace) weight(age int) float64 {
	if age >= len(p.shares) {
		return 1
	}
	return float64(p.shares[age] + p.shares[0]/1000 + 1)
}
