package sample

import (
	"cmp"
	"math"

	"github.com/warpsim/warpsim/sim"
)

// A counter is less steady than the cycles, to which many things add.
const (
	counterNoise, counterSlope = 0.02, 0.6
	// A survey's windows are short, and the time that a full run spends in one kind of stall they may spend in another.
	counterBias, surveyCounterBias = 0.02, 0.15
	// coldGain is by how many times more than the cycles a counter may be changed by lines that warming did not reach.
	coldGain = 10
)

// yardsticks are the sizes of a unit to which a counter may be proportional.
var yardsticks = [...]func(u *Unit) float64{
	func(u *Unit) float64 { return u.cost },
	func(u *Unit) float64 { return float64(u.WarpInsts) * u.part() },
	func(u *Unit) float64 { return float64(u.Sectors)*u.part() + 1 },
	func(u *Unit) float64 { return float64(u.Written)*u.part() + 1 },
	func(u *Unit) float64 { return float64(u.SharedPasses)*u.part() + 1 },
}

// counterEstimator scales any one counter up from the samples, by whichever yardstick they agree on best.
type counterEstimator struct {
	groups []*group
	pairs  []pair
	// sizes has each timed unit by each yardstick, and weights how many times its group is larger.
	sizes, weights [len(yardsticks)][]float64
	biases         []float64 // of each sample, as a share
	// firstTouches is the sectors that untimed work brings into an empty cache. No sample speaks for what that adds to a counter.
	firstTouches float64
}

// counters estimates every counter, with the ends of its 95% interval.
func (p *Plan) counters() (estimates, low, high *sim.Counters) {
	e := &counterEstimator{groups: p.groups, pairs: p.pairs()}
	count := len(p.groups)
	parts := make([]*sim.Counters, 2*count) // the samples' counters, and then their standard errors
	for i, g := range p.groups {
		m := p.Measured[g.sample.Key()]
		parts[i], parts[count+i] = &m.Counters, cmp.Or(m.CountersError, new(sim.Counters))
		bias := counterBias
		if m.Survey != nil {
			bias = surveyCounterBias
		}
		e.biases = append(e.biases, bias+coldGain*m.ColdCycles/m.Cycles)
		for _, u := range g.units {
			if u != g.timed || m.Survey != nil {
				e.firstTouches += u.warmUp.absentBytes / sectorBytes
			}
		}
		for k, size := range yardsticks {
			whole := 0.0
			for _, u := range g.units {
				whole += size(u)
			}
			e.sizes[k], e.weights[k] = append(e.sizes[k], size(g.timed)), append(e.weights[k], whole/size(g.timed))
		}
	}
	at := func(halfWidths float64) *sim.Counters {
		return sim.CombineCounters(parts, func(counts []int64) int64 {
			i := e.estimate(counts[:count], counts[count:])
			return round(max(i.cycles+halfWidths*i.halfWidth(), 0) + max(halfWidths, 0)*e.firstTouches)
		})
	}
	return at(0), at(-1), at(1)
}

// disagreement is half the squared relative difference of a pair's counts, by a yardstick.
func (e *counterEstimator) disagreement(counts []int64, yardstick int, x *pair) float64 {
	a, b := float64(counts[x.groups[0]])/e.sizes[yardstick][x.groups[0]], float64(counts[x.groups[1]])/e.sizes[yardstick][x.groups[1]]
	if a == b {
		return 0
	}
	return square(2*(a-b)/(math.Abs(a)+math.Abs(b))) / 2
}

func (e *counterEstimator) bestYardstick(counts []int64) (best int) {
	least := math.Inf(1)
	for k := range yardsticks {
		sum := 0.0
		for i := range e.pairs {
			x := &e.pairs[i]
			sum += e.disagreement(counts, k, x) * square(float64(counts[x.groups[0]])*e.weights[0][x.groups[0]]+float64(counts[x.groups[1]])*e.weights[0][x.groups[1]])
		}
		if sum < least {
			best, least = k, sum
		}
	}
	return best
}

// estimate returns an interval whose cycles are the counter's.
func (e *counterEstimator) estimate(counts, errors []int64) *interval {
	k := e.bestYardstick(counts)
	seen, neighbours := make([]float64, len(counts)), make([]float64, len(counts))
	for i := range e.pairs {
		for _, place := range e.pairs[i].groups {
			seen[place] += e.disagreement(counts, k, &e.pairs[i])
			neighbours[place]++
		}
	}
	result, variance := &interval{}, 0.0
	for i, g := range e.groups {
		count, weight := float64(counts[i]), e.weights[k][i]
		assumed := counterNoise*counterNoise + counterSlope*counterSlope*g.doubt()
		relative := (assumed+seen[i])/(1+neighbours[i]) + g.mixture
		// The last term is that of counting rare events.
		variance += square(weight-1)*(relative*count*count+math.Abs(count)) + square(weight*float64(errors[i]))
		result.cycles += weight * count
		result.bias += weight * math.Abs(count) * e.biases[i]
	}
	result.add(variance, float64(3+len(e.pairs)))
	return result
}
