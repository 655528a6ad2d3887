package sample

import "math"

// price is the thread instructions that timing some groups takes, or its equivalent.
func (p *Plan) price(groups ...*group) (insts float64) {
	for _, g := range groups {
		for pass := range g.passes {
			_, timed := p.job(g, pass)
			insts += timed + float64(jobOverhead)
		}
	}
	return insts
}

// refine takes the steps that look like meeting the error. It at most doubles the jobs, since each round shows more of how units differ.
func (p *Plan) refine() {
	m, measured := p.fit(), len(p.Measured)
	for range max(measured, fewestGroups-1) {
		i := p.interval(m)
		wide := i.halfWidth() > p.Error*i.cycles && measured > 0
		best, found := p.bestStep(m, i, wide)
		if !wide && (!found || len(p.groups) >= fewestGroups) {
			break
		}
		// More samples cannot narrow what is mostly bias.
		if wide && (!found || !best.lessensBias() && i.statistical() < p.Error*i.cycles/4) {
			p.timeAll("warming leaves too much in doubt to meet the error")
			break
		}
		p.Steps, p.groups = append(p.Steps, best), p.after(best)
	}
	whole := 0.0
	for _, u := range p.root.units {
		whole += float64(u.insts())
	}
	if p.price(p.groups...) > largestShare*whole {
		p.timeAll("meeting the error would take too large a share of the run for sampling to pay")
	}
	if p.TimeAll != "" {
		p.groups = nil
	}
}

// bestStep is the one that takes away the most of the interval's square for its price.
func (p *Plan) bestStep(m *model, now *interval, ofAnyKind bool) (best Step, found bool) {
	const usualQuantile = 2.2
	most := math.Inf(-1)
	for i, g := range p.groups {
		for _, s := range []Step{{Group: i, Kind: split}, {Group: i, Kind: surveyAgain}, {Group: i, Kind: warmLonger}, {Group: i, Kind: lookLonger}} {
			if !p.allows(s) || s.Kind != split && !ofAnyKind {
				continue
			}
			parts, was := p.replacement(s), p.share(m, g, g)
			gain, price := was.variance(), p.price(parts...)-p.price(g)
			for _, part := range parts {
				gain -= p.share(m, part, g).variance()
			}
			if gain *= usualQuantile * usualQuantile; s.lessensBias() {
				bias := now.bias - was.bias + p.share(m, parts[0], g).bias
				gain, price = now.bias*now.bias-bias*bias, p.price(parts...)+float64(jobOverhead<<(warmthShift*parts[0].warmth))
			}
			if gain /= price; gain > most && (gain > 0 || s.Kind == split) {
				best, most, found = s, gain, true
			}
		}
	}
	return best, found
}
