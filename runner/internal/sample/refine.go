package sample

import (
	"math"
	"slices"
)

const (
	// fewestGroups lets the timed units show how much they differ. So few may be close by chance, though hardly
	// ever within leastNoise; if they are further apart than that, there must be confirmingGroups.
	fewestGroups, confirmingGroups = 3, 7
	// Sampling is begun only if its first round takes at most firstShare of a full run's effort. All rounds take at most lastShare.
	firstShare, lastShare = 0.75, 0.95
	// outlyingShare, times the error, is the share of the cost that units which stand out may have in another's group.
	outlyingShare = 0.125
)

// refine chooses the next round's steps. Only the first round can decide to time everything instead.
func (p *Plan) refine() {
	first := p.round == 0
	m, groups, steps := p.fit(), p.groups, p.Steps
	// Each round shows more of how units differ, so a later one at most doubles the samples.
	most := len(p.groups)
	if first {
		m, most = hopefulModel(), math.MaxInt
	}
	for {
		taken := p.takeSteps(m, most)
		share := p.priceShare()
		if first && share > firstShare {
			p.Steps = steps
			p.timeAll(p.whyNothingIsSaved())
			return
		}
		if taken == 0 || share <= lastShare {
			break
		}
		p.groups, p.Steps, most = groups, steps, taken/2
	}
	if first || len(p.Steps) > len(steps) {
		p.planRound()
		p.Rounds = p.round
	}
}

func (p *Plan) whyNothingIsSaved() string {
	largest := slices.MaxFunc(p.root.units, func(a, b *Unit) int { return int(a.effort.timed - b.effort.timed) })
	switch {
	case p.profile.setUpEffort() > firstShare/2*p.fullPrice:
		return "the run is too small for sampling to pay"
	case largest.symbol == overlapping && largest.effort.timed > firstShare/fewestGroups*p.fullPrice:
		return "its launches overlap for so long that sampling cannot pay"
	default:
		return "meeting the error would take too large a share of the run for sampling to pay"
	}
}

// takeSteps splits groups until the error looks like being met, but at most so often.
func (p *Plan) takeSteps(m *model, most int) (taken int) {
	p.Steps = slices.Clip(p.Steps)
	fewest := fewestGroups
	if slices.ContainsFunc(p.pairs(), func(x pair) bool { return x.difference > x.known+leastNoise*leastNoise }) {
		fewest = confirmingGroups
	}
	for ; taken < most; taken++ {
		// A first round that has grown so large is going to be given up.
		if p.round == 0 && taken%16 == 15 && p.priceShare() > firstShare {
			break
		}
		place := slices.IndexFunc(p.groups, p.hidesOutliers)
		if place < 0 {
			place = p.uncheckedGroup()
		}
		if place < 0 && (len(p.groups) < fewest || p.interval(m).wantsMore(p.Error)) {
			place = p.bestSplit(m)
		}
		if place < 0 {
			break
		}
		p.Steps = append(p.Steps, Step{Group: place, Kind: split, Round: p.round})
		p.split(place)
	}
	return taken
}

func (p *Plan) hidesOutliers(g *group) bool {
	return len(g.units) > 1 && g.outlying > outlyingShare*p.Error*(p.root.cost+p.profile.Basis.LaunchLatency*float64(len(p.root.units)))
}

// uncheckedGroup is the place of a heavy group that has its kernel's only sample, or -1. Nothing then shows how much its launches differ.
func (p *Plan) uncheckedGroup() int {
	const heavy = 0.1
	samples := map[string]int{}
	for _, g := range p.groups {
		samples[g.timed.symbol]++
	}
	return slices.IndexFunc(p.groups, func(g *group) bool {
		return len(g.units) > 1 && samples[g.timed.symbol] == 1 && g.cost > heavy*p.root.cost
	})
}

// bestSplit is the place of the group whose split takes away the most variance for its price, or -1.
func (p *Plan) bestSplit(m *model) int {
	best, most := -1, math.Inf(-1)
	for i, g := range p.groups {
		if len(g.units) == 1 {
			continue
		}
		// The first split of many kernels or of outliers may gain little by itself, but opens the way for others.
		was := p.share(m, g)
		gain, price := was.variance(), p.profile.setUpEffort()/4
		for _, half := range p.halves(g) {
			gain -= p.share(m, half).variance()
			if half.timed != g.timed {
				price += p.priceOf(p.sampleOf(half), 0)
			}
		}
		if worth := max(gain, was.variance()/4) / price; worth > most {
			best, most = i, worth
		}
	}
	return best
}
