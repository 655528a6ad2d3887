package sample

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// How much cycles over cost differ between units. The usual values are assumed before anything has been timed,
// and each counts as much as one observation. However well the samples agree, nothing below the least is believed.
const (
	usualNoise, leastNoise = 0.015, 0.008 // between units with the same features
	usualSlope, leastSlope = 0.3, 0.15    // for each unit of distance between features
	kernelNoise            = 0.5          // between different kernels
	overlapNoise           = 0.04         // the least between units of several launches, whose sharing of the GPU no profile shows
	windowNoise            = 0.01         // between the windows of a survey that is yet to be made
)

const (
	// These allow for warming in another order than timing would, and for a survey's short fills and its fast-forwarding.
	wholeBias, surveyBias = 0.007, 0.011
	// rowOrderBias is a survey's further bias if DRAM is always busy. Its blocks are less scattered than a long run would have left them, and meet other open rows.
	rowOrderBias = 0.03
	// strayMisses allows for one line that all warps wait for, which some launches find in L2 and others do not. It matters only to short ones.
	strayMisses = 0.2
	// settling is the part of a fill's excess speed that may still be there in the span after it.
	settling = 0.12
	// surveyTolerance is the part of the error that is left for a survey's variance, beside its bias.
	surveyTolerance = 0.8
	// quantile is above the 0.975 of a 95% interval, because stopping as soon as that is narrow enough favours samples that happen to agree.
	quantile = 0.985
)

func square(x float64) float64 { return x * x }

// reading is what timing a group's unit has shown, or is expected to.
type reading struct {
	measured bool
	cycles   float64 // without launch latency
	// variance, with its degrees of freedom, and bias are relative.
	variance, freedom, bias float64
}

func (p *Plan) read(g *group) reading {
	s := p.sampleOf(g)
	m := p.Measured[s.Key()]
	surveyed := wholeBias + (surveyBias-wholeBias)/p.care()
	switch {
	case m == nil && s.Survey == nil:
		return reading{bias: wholeBias}
	case m == nil:
		windows := float64(len(s.Survey.At) + 2)
		return reading{variance: windowNoise * windowNoise / windows, freedom: windows + 1, bias: surveyed}
	}
	r := reading{measured: true, cycles: max(m.Cycles-s.latency, 1), bias: wholeBias}
	if m.Survey != nil {
		r.variance, r.freedom = m.Survey.Variance/square(r.cycles), float64(m.Survey.Freedom)
		r.bias = math.Hypot(surveyed, settling*m.Survey.Unsettled)
		r.bias = math.Hypot(r.bias, rowOrderBias*p.profile.GPU.busyShareOfDRAM(m))
	}
	r.bias += m.ColdCycles / r.cycles
	r.bias = math.Hypot(r.bias, strayMisses*(p.profile.GPU.DRAMLatency-p.profile.GPU.L2Latency)/r.cycles)
	r.bias = math.Hypot(r.bias, p.profile.GPU.warmingOrderCycles(m)/r.cycles)
	return r
}

// model says how much cycles over cost differ between units: by noise, plus slope times their squared distance.
type model struct {
	noise, slope float64
	// overlapping is the least noise of units of several launches.
	overlapping float64
	// surprise is how much more than that a timed unit differed from its neighbours.
	surprise map[*Unit]float64
	// ratios has the cycles over cost of each kernel's timed units, and meanRatio that of all.
	ratios    map[string]float64
	meanRatio float64
}

// hopefulModel is the best that the samples could show. The first round has only what would be needed even then.
func hopefulModel() *model {
	return &model{noise: leastNoise * leastNoise, slope: leastSlope * leastSlope, meanRatio: 1}
}

// pair is the timed units of neighbouring groups, each of which is a prediction of the other.
// Its squares are halved, to be those of one unit from a mean.
type pair struct {
	groups               [2]int
	difference, distance float64
	known                float64 // the variance that has other causes
}

func (p *Plan) pairs() (pairs []pair) {
	last, lastReading := -1, reading{}
	for i, g := range p.groups {
		r := p.read(g)
		if !r.measured {
			continue
		}
		if last >= 0 && p.groups[last].timed.symbol == g.timed.symbol {
			other := p.groups[last].timed
			pairs = append(pairs, pair{
				groups: [2]int{last, i}, difference: square(math.Log(r.cycles/g.timed.cost*other.cost/lastReading.cycles)) / 2,
				distance: other.features.squaredDistance(&g.timed.features) / 2, known: (r.variance + lastReading.variance) / 2,
			})
		}
		last, lastReading = i, r
	}
	return pairs
}

// fit finds the most likely model, by the usual fixed-point iteration for components of variance.
func (p *Plan) fit() *model {
	const iterations, noise, slope = 50, usualNoise * usualNoise, usualSlope * usualSlope
	m := &model{noise: noise, slope: slope, overlapping: overlapNoise * overlapNoise, surprise: map[*Unit]float64{}}
	pairs := p.pairs()
	expected := func(x *pair) float64 { return m.noise + m.slope*x.distance + x.known }
	for range iterations {
		seen, due := [2]float64{noise / square(m.noise), slope / square(m.slope)}, [2]float64{1 / m.noise, 1 / m.slope}
		for i := range pairs {
			v := expected(&pairs[i])
			for k, weight := range [2]float64{1, pairs[i].distance} {
				seen[k] += weight * pairs[i].difference / (v * v)
				due[k] += weight / v
			}
		}
		m.noise = max(m.noise*math.Sqrt(seen[0]/due[0]), leastNoise*leastNoise)
		m.slope = max(m.slope*math.Sqrt(seen[1]/due[1]), leastSlope*leastSlope)
	}
	// Each of a unit's two neighbours moves it a quarter of the way from what the model expects to what they show.
	// Only a rise is believed: the groups that agreed by chance are the very ones that would be left alone.
	for i := range pairs {
		for _, place := range pairs[i].groups {
			m.surprise[p.groups[place].timed] += (pairs[i].difference/expected(&pairs[i]) - 1) / 4
		}
	}
	p.findRatios(m)
	return m
}

func (p *Plan) findRatios(m *model) {
	cycles, costs := map[string]float64{}, map[string]float64{}
	allCycles, allCost := 1.0, 1.0
	for _, g := range p.groups {
		if r := p.read(g); r.measured {
			cycles[g.timed.symbol] += r.cycles / g.timed.cost * g.cost
			costs[g.timed.symbol] += g.cost
			allCycles += r.cycles / g.timed.cost * g.cost
			allCost += g.cost
		}
	}
	for symbol, cost := range costs {
		cycles[symbol] /= cost
	}
	m.ratios, m.meanRatio = cycles, allCycles/allCost
}

// share is a group's part in the estimate. Its variances are in cycles squared.
type share struct {
	cycles, bias             float64
	between, within, freedom float64 // between its units; within its timed unit, with the degrees of freedom of that
}

func (s share) variance() float64 { return s.between + s.within }

// share works out a group's. If that has not been timed, it is taken to be like the others of its kernel.
func (p *Plan) share(m *model, g *group) share {
	r := p.read(g)
	ratio := cmp.Or(r.cycles/g.timed.cost, m.ratios[g.timed.symbol], m.meanRatio)
	running := ratio * g.cost
	s := share{cycles: running + g.latency, bias: r.bias * running, within: r.variance * square(running), freedom: r.freedom}
	if others := float64(len(g.units) - 1); others > 0 {
		unit := (m.noiseOf(g)+m.slope*g.doubt())*(1+max(m.surprise[g.timed], m.surprise[g.formerlyTimed], 0)) + kernelNoise*kernelNoise*g.mixture
		s.between = unit * square(m.steadyRatio(g, ratio)*(g.cost-g.timed.cost)) * (1 + 1/others)
	}
	return s
}

func (m *model) noiseOf(g *group) float64 {
	if g.timed.symbol == overlapping {
		return max(m.noise, m.overlapping)
	}
	return m.noise
}

// steadyRatio is that of a group's kernel, unless its own is far from that. If a group's own luck set its variance,
// those whose samples were slow would be split the most, and the estimate would come out low.
func (m *model) steadyRatio(g *group, own float64) float64 {
	const near = 1.3
	return min(max(cmp.Or(m.ratios[g.timed.symbol], own), own/near), own*near)
}

// doubt is the squared distance to expect between the timed unit and the others. It is larger if the draw fell on an odd one.
func (g *group) doubt() float64 {
	return max(g.spread, (g.spread+g.timed.features.squaredDistance(&g.centre))/2)
}

// interval is a sum of estimates with independent errors and a common bias.
type interval struct {
	cycles, bias, variance float64
	doubt                  float64 // the sum of each variance's square over its degrees of freedom
	reducible              float64 // the variance of the groups that can be split
}

func (i *interval) add(variance, freedom float64) {
	i.variance, i.doubt = i.variance+variance, i.doubt+variance*variance/max(freedom, 1)
}

// statistical is the half-width from variance alone, with Satterthwaite's degrees of freedom.
func (i *interval) statistical() float64 {
	if i.variance == 0 {
		return 0
	}
	return distuv.StudentsT{Sigma: 1, Nu: i.variance * i.variance / i.doubt}.Quantile(quantile) * math.Sqrt(i.variance)
}

func (i *interval) halfWidth() float64 { return math.Hypot(i.statistical(), i.bias) }

// wantsMore reports whether the interval is too wide, and more samples could narrow it by much.
// Where the bias alone takes up most of the target, they would seldom meet it, and so must promise more.
func (i *interval) wantsMore(target float64) bool {
	const mostOfTarget = 0.8
	leastGain := 0.15
	if i.bias > mostOfTarget*target*i.cycles {
		leastGain = 0.5
	}
	width := i.halfWidth()
	return width > target*i.cycles && square(i.statistical())*i.reducible > leastGain*square(width)*i.variance
}

func (p *Plan) interval(m *model) *interval {
	const priorFreedom = 3
	i, between, kernels := &interval{}, 0.0, map[string]bool{}
	for _, g := range p.groups {
		s := p.share(m, g)
		i.cycles += s.cycles
		i.bias += s.bias
		i.add(s.within, s.freedom)
		between += s.between
		kernels[g.timed.symbol] = true
		if len(g.units) > 1 {
			i.reducible += s.variance()
		}
	}
	// Neighbouring differences share a unit, so each is worth less than a whole observation.
	i.add(between, priorFreedom+float64(len(p.groups)-len(kernels))*2/3)
	return i
}
