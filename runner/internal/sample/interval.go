package sample

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// What is assumed before anything has been timed. Each counts as much as one observation. All are shares of the cycles.
const (
	usualNoise  = 0.015 // between units with the same features
	usualSlope  = 0.3   // for each unit of distance between features
	kernelNoise = 0.35  // between different kernels
	windowNoise = 0.02  // between the windows of a survey
	// These allow for warming in another order than timing would, and for a survey's short fills and its leaps.
	wholeBias, surveyBias = 0.007, 0.012
	// settling is the part of a fill's excess speed that may still be there in the stretch after it.
	settling = 0.12
)

func square(x float64) float64 { return x * x }

// reading is what all the passes over a unit have shown.
type reading struct {
	cycles float64
	// variance, with its degrees of freedom, and bias are relative.
	variance, freedom, bias float64
	cold                    float64 // more bias, which a longer warm-up would take away
	windows                 int
}

// read combines the measured passes over a group's unit, and foresees what those to come will add.
func (p *Plan) read(g *group) (r reading, measured bool) {
	var noise, weights, planned, unsettled float64
	for pass := range g.passes {
		j, _ := p.job(g, pass)
		switch m := p.Measured[j.Key()]; {
		case m != nil && m.Survey == nil:
			return reading{cycles: m.Cycles, cold: m.ColdCycles / m.Cycles, bias: wholeBias}, true
		case j.Survey == nil:
			planned = math.Inf(1)
		case m == nil:
			planned += float64(len(j.Survey.At))
		default:
			n, s := float64(len(j.Survey.At)), m.Survey
			planned, weights, r.windows = planned+n, weights+n, r.windows+s.Windows
			unsettled += n * s.Unsettled
			r.cycles, r.cold = r.cycles+n*m.Cycles, r.cold+n*m.ColdCycles/m.Cycles
			noise, r.freedom = noise+float64(max(s.Freedom, 1))*n*s.Variance/(m.Cycles*m.Cycles), r.freedom+float64(max(s.Freedom, 1))
		}
	}
	r.variance = (noise + windowNoise*windowNoise) / (r.freedom + 1) / planned
	r.cycles, r.cold, r.freedom = r.cycles/max(weights, 1), r.cold/max(weights, 1), r.freedom+1+min(planned-weights, 100)
	if math.IsInf(planned, 1) {
		r.bias = wholeBias
	} else {
		r.bias = math.Hypot(wholeBias+(surveyBias-wholeBias)/p.care()/float64(1+g.patience), settling*unsettled/max(weights, 1))
	}
	return r, weights > 0
}

// model says how much cycles over cost differ between units: by noise, plus slope times their squared distance.
type model struct {
	noise, slope float64
	// surprise is how much more than that a timed unit differed from its neighbours, and ratio its cycles over cost.
	surprise, ratio map[*Unit]float64
}

// pair is the timed units of neighbouring groups. Its squares are halved, to be those of one unit from a mean.
type pair struct {
	units                [2]*Unit
	difference, distance float64
	known                float64 // the variance that has other causes
}

func (p *Plan) pairs(m *model) (pairs []pair) {
	var last *Unit
	var lastVariance float64
	for _, g := range p.groups {
		r, measured := p.read(g)
		if !measured {
			continue
		}
		if m.ratio[g.timed] = r.cycles / g.timed.cost; last != nil && last.symbol == g.timed.symbol {
			pairs = append(pairs, pair{
				units: [2]*Unit{last, g.timed}, difference: square(math.Log(m.ratio[g.timed]/m.ratio[last])) / 2,
				distance: last.features.squaredDistance(&g.timed.features) / 2, known: (r.variance + lastVariance) / 2,
			})
		}
		last, lastVariance = g.timed, r.variance
	}
	return pairs
}

// fit finds the most likely model, by the usual fixed-point iteration for components of variance.
func (p *Plan) fit() *model {
	const iterations, noise, slope = 50, usualNoise * usualNoise, usualSlope * usualSlope
	m := &model{noise: noise, slope: slope, surprise: map[*Unit]float64{}, ratio: map[*Unit]float64{}}
	pairs := p.pairs(m)
	expected := func(x *pair) float64 { return m.noise + m.slope*x.distance + x.known }
	for range iterations {
		seen, due := [2]float64{noise / (m.noise * m.noise), slope / (m.slope * m.slope)}, [2]float64{1 / m.noise, 1 / m.slope}
		for i := range pairs {
			v := expected(&pairs[i])
			for k, weight := range [2]float64{1, pairs[i].distance} {
				seen[k], due[k] = seen[k]+weight*pairs[i].difference/(v*v), due[k]+weight/v
			}
		}
		m.noise, m.slope = m.noise*math.Sqrt(seen[0]/due[0]), m.slope*math.Sqrt(seen[1]/due[1])
	}
	// Each of a unit's two neighbours moves it a quarter of the way from what the model expects to what they show.
	// Only a rise is believed: the groups that agreed by chance are the very ones that would be left alone.
	for i := range pairs {
		for _, u := range pairs[i].units {
			m.surprise[u] += (pairs[i].difference/expected(&pairs[i]) - 1) / 4
		}
	}
	return m
}

// share is a group's part in the estimate. Its variances are in cycles squared.
type share struct {
	cycles, bias             float64
	between, within, freedom float64 // between its units; within its timed unit, with the degrees of freedom of that
}

func (s share) variance() float64 { return s.between + s.within }

// share works out a group's. If that has not been timed, it is taken to be like another.
func (p *Plan) share(m *model, g, like *group) share {
	r, _ := p.read(g)
	ratio, measured := m.ratio[g.timed]
	if !measured {
		ratio = m.meanRatio(p, like)
	}
	s := share{cycles: ratio * g.cost, freedom: r.freedom}
	s.within, s.bias = r.variance*s.cycles*s.cycles, (r.bias+r.cold)*s.cycles
	if others := float64(len(g.units) - 1); others > 0 {
		unit := (m.noise+m.slope*g.spread)*(1+max(m.surprise[like.timed], 0)) + kernelNoise*kernelNoise*g.mixture
		s.between = unit * square(ratio*(g.cost-g.timed.cost)) * (1 + 1/others)
	}
	return s
}

// meanRatio is a group's cycles over cost if that is known, and otherwise that of all those that are.
func (m *model) meanRatio(p *Plan, g *group) float64 {
	if ratio, measured := m.ratio[g.timed]; measured {
		return ratio
	}
	cycles, cost := 1.0, 1.0
	for _, other := range p.groups {
		if ratio, measured := m.ratio[other.timed]; measured {
			cycles, cost = cycles+ratio*other.cost, cost+other.cost
		}
	}
	return cycles / cost
}

// interval is a sum of estimates with independent errors and a common bias.
type interval struct {
	cycles, bias, variance float64
	doubt                  float64 // the sum of each variance's square over its degrees of freedom
}

func (i *interval) add(variance, freedom float64) {
	i.variance, i.doubt = i.variance+variance, i.doubt+variance*variance/max(freedom, 1)
}

// statistical is the half-width at 95% from variance alone, with Satterthwaite's degrees of freedom. Its quantile
// is that for 97%, because stopping as soon as the interval is narrow enough favours samples that happen to agree.
func (i *interval) statistical() float64 {
	if i.variance == 0 {
		return 0
	}
	return distuv.StudentsT{Sigma: 1, Nu: i.variance * i.variance / i.doubt}.Quantile(0.985) * math.Sqrt(i.variance)
}

func (i *interval) halfWidth() float64 { return math.Hypot(i.statistical(), i.bias) }

func (p *Plan) interval(m *model) *interval {
	i, between, kernels := &interval{}, 0.0, map[string]bool{}
	for _, g := range p.groups {
		s := p.share(m, g, g)
		i.cycles, i.bias, between, kernels[g.timed.symbol] = i.cycles+s.cycles, i.bias+s.bias, between+s.between, true
		i.add(s.within, s.freedom)
	}
	// Neighbouring differences share a unit, so each is worth less than a whole observation.
	i.add(between, 1+float64(len(p.groups)-len(kernels))*2/3)
	return i
}
