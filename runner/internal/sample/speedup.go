package sample

import (
	"math"
	"slices"
)

// changeNoise is how much the effect of a change is assumed to differ between samples, as a share of that effect
// and at least. It counts as one observation.
const changeNoise, leastChangeNoise = 0.5, 0.002

// Speedup returns the cycles of one estimate over those of another, with a 95% interval. If both timed the
// same samples they are paired: what the samples have in common cancels, and the interval is far narrower than either's.
func Speedup(base, other *Estimate) (ratio, low, high float64, paired bool) {
	ratio = float64(base.Cycles) / float64(other.Cycles)
	paired = len(base.Groups) > 0 && base.Seed == other.Seed && slices.EqualFunc(base.Groups, other.Groups, func(a, b Group) bool {
		return a.Sample.From == b.Sample.From && a.Sample.To == b.Sample.To && a.Sample.Weight == b.Sample.Weight
	})
	half := math.Hypot(base.halfWidth(), other.halfWidth())
	if paired {
		half = min(half, pairedHalfWidth(base, other, math.Log(ratio)))
	}
	return ratio, ratio / (1 + half), ratio * (1 + half), paired
}

func (e *Estimate) halfWidth() float64 { return float64(e.High-e.Low) / 2 / float64(e.Cycles) }

func pairedHalfWidth(base, other *Estimate, change float64) float64 {
	// The biases mostly cancel too.
	i := interval{bias: max(math.Abs(base.BiasAllowance-other.BiasAllowance), base.BiasAllowance/3)}
	assumed := square(max(changeNoise*math.Abs(change), leastChangeNoise))
	var changes []float64
	untimed := 0.0
	for k := range base.Groups {
		a, b, weight := &base.Groups[k].Sample, &other.Groups[k].Sample, (base.Groups[k].Weight+other.Groups[k].Weight)/2
		changes = append(changes, math.Log(float64(a.Cycles)/float64(b.Cycles)))
		untimed += weight * weight * (1 - 1/a.Weight)
		if n := len(a.WindowRates); n == 0 || n != len(b.WindowRates) {
			i.add(weight*weight*(a.Error*a.Error+b.Error*b.Error), float64(a.Windows+b.Windows)/2)
		} else {
			windows := make([]float64, n)
			for w := range windows {
				windows[w] = math.Log(a.WindowRates[w] / b.WindowRates[w])
			}
			i.add(weight*weight*neighbourVariance(windows, assumed)/float64(n), float64(n))
		}
	}
	i.add(untimed*neighbourVariance(changes, assumed), float64(len(changes)))
	return i.halfWidth()
}

// neighbourVariance judges the noise in a series by the differences between neighbours, and by one assumed value.
func neighbourVariance(series []float64, assumed float64) float64 {
	for i := 1; i < len(series); i++ {
		assumed += square(series[i]-series[i-1]) / 2
	}
	return assumed / float64(len(series))
}
