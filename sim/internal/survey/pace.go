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
	// rates has, at index n, the mean warp instructions a cycle of the cores that held n blocks; 0 if none did.
	rates []float64
	// shares has what a core's oldest block issued, its second oldest, and so on. It is nil if blocks were too short to tell.
	shares []float64
}

func paceOf(before, after census, cycles int64) (p pace) {
	most := 0
	for _, c := range before {
		most = max(most, len(c.blocks))
	}
	cores, shares, busy, steady := make([]float64, most+1), make([]float64, most), 0, 0
	p.rates = make([]float64, most+1)
	for i, c := range before {
		n := len(c.blocks)
		if n == 0 {
			continue
		}
		p.rates[n] += float64(after[i].issued-c.issued) / float64(cycles)
		cores[n]++
		if busy++; slices.EqualFunc(c.blocks, after[i].blocks, func(a, b blockCensus) bool { return a.index == b.index && b.live }) {
			steady++
			for age, b := range c.blocks {
				shares[age] += float64(after[i].blocks[age].executed - b.executed)
			}
		}
	}
	for n := range p.rates {
		p.rates[n] /= max(cores[n], 1)
	}
	if 4*steady >= busy {
		p.shares = shares
	}
	return p
}

// rate is that of a core with so many blocks: as measured, or else that of the nearest fuller ones, or else the fullest.
func (p *pace) rate(blocks int) float64 {
	rate := 1.0
	for n, measured := range p.rates {
		if measured > 0 {
			if rate = measured; n >= blocks {
				break
			}
		}
	}
	return rate
}

// weight is a block's claim on its core. None is so small that it could keep the others waiting for ever.
func (p *pace) weight(age int) float64 {
	if len(p.shares) == 0 {
		return 1
	}
	return p.shares[min(age, len(p.shares)-1)] + p.shares[0]/1000 + 1
}
