package survey

import (
	"cmp"
	"math"
	"slices"
)

// census is where each core and its blocks stand.
type census []coreCensus

type coreCensus struct {
	issued int64
	warps  int           // that are live
	blocks []blockCensus // oldest first
}

type blockCensus struct {
	block           Block
	index, executed int64
	warps           int
}

func (s *Survey) takeCensus() census {
	c := make(census, len(s.engine.SMs))
	for i, core := range s.engine.SMs {
		c[i].issued = core.Issued
		for _, b := range s.grid.BlocksOn(s.open.kernel, i) {
			c[i].blocks = append(c[i].blocks, blockCensus{b, b.Index(), b.Executed(), b.LiveWarps()})
			c[i].warps += b.LiveWarps()
		}
		slices.SortFunc(c[i].blocks, func(a, b blockCensus) int { return int(a.index - b.index) })
	}
	return c
}

// pace is how fast cores and their blocks ran in a window. Its zero value runs every core at one instruction a cycle.
type pace struct {
	// Loads has, at index n, what cores did while they held n live warps.
	Loads []span
	// Shares has what each warp of a core's oldest block did, of its second oldest, and so on.
	Shares []span
	Rates  []float64 // by load, once the window has ended
}

// add takes in a short part of a window.
func (p *pace) add(before, after census, cycles int64) {
	for i, c := range before {
		n := c.warps
		p.Loads = append(p.Loads, make([]span, max(n+1-len(p.Loads), 0))...)
		p.Shares = append(p.Shares, make([]span, max(len(c.blocks)-len(p.Shares), 0))...)
		p.Loads[n] = p.Loads[n].plus(span{cycles, after[i].issued - c.issued})
		// Where a block has come or gone, the others have changed places.
		if slices.EqualFunc(c.blocks, after[i].blocks, func(a, b blockCensus) bool { return a.index == b.index }) {
			for age, b := range c.blocks {
				p.Shares[age] = p.Shares[age].plus(span{cycles * int64(b.warps), after[i].blocks[age].executed - b.executed})
			}
		}
	}
}

// join takes in another span.
func (p *pace) join(other *pace) {
	add := func(sums, more []span) []span {
		sums = append(sums, make([]span, max(len(more)-len(sums), 0))...)
		for i := range more {
			sums[i] = sums[i].plus(more[i])
		}
		return sums
	}
	p.Loads, p.Shares = add(p.Loads, other.Loads), add(p.Shares, other.Shares)
}

// conclude works out the rates. It pools the loads that were slower than lighter ones: that
// is mostly chance, and a fast-forward would make an imbalance of it.
// Cores count operations, so the rates are scaled for all of those to stand for so many of the launch's own warp instructions.
func (p *pace) conclude(blockWarps int, warpInsts float64) {
	var all span
	for _, load := range p.Loads {
		all = all.plus(load)
	}
	scale := warpInsts / float64(max(all.WarpInsts, 1))
	type pool struct {
		span
		last int
	}
	var pools []pool
	lightest := 0
	for n := 1; n < len(p.Loads); n++ {
		next := pool{p.Loads[n], n}
		if next.WarpInsts == 0 {
			continue
		}
		lightest = cmp.Or(lightest, n)
		for len(pools) > 0 && pools[len(pools)-1].rate() > next.rate() {
			next.span, pools = next.plus(pools[len(pools)-1].span), pools[:len(pools)-1]
		}
		pools = append(pools, next)
	}
	for _, pool := range pools {
		for len(p.Rates) <= pool.last {
			p.Rates = append(p.Rates, scale*pool.rate())
		}
	}
	p.extend(lightest, blockWarps)
}

// extend guesses the rates of loads that are lighter than any that was seen. The oldest warps would do at least
// what they did among the others, and at most what all did together; the guess is between.
func (p *pace) extend(lightest, blockWarps int) {
	oldest := make([]float64, lightest+1) // what so many of them did
	for warps := range lightest {
		oldest[warps+1] = oldest[warps] + p.weight(warps/blockWarps)
	}
	for warps := range lightest {
		p.Rates[warps] *= math.Sqrt(oldest[warps] / oldest[lightest])
	}
}

// rate is that of a core with so many live warps. A load that was not seen goes at the rate of the nearest heavier one.
func (p *pace) rate(warps int) float64 {
	if len(p.Rates) == 0 {
		return float64(min(warps, 1))
	}
	return p.Rates[min(warps, len(p.Rates)-1)]
}

// total is the rate of all the cores.
func (p *pace) total(cores census) (rate float64) {
	for _, c := range cores {
		rate += p.rate(c.warps)
	}
	return rate
}

// weight is the claim on its core of each warp of a block. None is so small that it could keep the others waiting for ever.
func (p *pace) weight(age int) float64 {
	for age = min(age, len(p.Shares)-1); age >= 0; age-- {
		if p.Shares[age].Cycles > 0 {
			return p.Shares[age].rate() + p.Shares[0].rate()/1000
		}
	}
	return 1
}
