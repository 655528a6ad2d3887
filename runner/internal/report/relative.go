package report

import "math"

// Relative is a statistic of a row over that of its baseline, or zero if either lacks it. Time has the speed-up's interval.
func (r *Row) Relative(stat string) Interval {
	if r.base == nil || r.Stat(stat).Number() <= 0 || r.base.Stat(stat).Number() <= 0 {
		return Interval{}
	}
	ratio := r.Stat(stat).Number() / r.base.Stat(stat).Number()
	below, above := r.Speedup.errors()
	switch {
	case r == r.base:
		return Interval{Value: 1}
	case stat == "cycles" || stat == "seconds":
		return around(ratio, above, below)
	case stat == "ipc":
		return around(ratio, below, above)
	}
	baseBelow, baseAbove := r.base.intervalOf(stat).errors()
	below, above = r.intervalOf(stat).errors()
	return around(ratio, math.Hypot(below, baseAbove), math.Hypot(above, baseBelow))
}

func (r *Row) intervalOf(stat string) Interval {
	return Interval{r.Stat(stat).Number(), r.Stat(stat + "_low").Number(), r.Stat(stat + "_high").Number()}
}

// GeometricMean takes the errors of its figures, which are above zero, to be independent.
func GeometricMean(figures []Interval) Interval {
	var logs, lowVariance, highVariance float64
	for _, figure := range figures {
		below, above := figure.errors()
		logs += math.Log(figure.Value)
		lowVariance += below * below
		highVariance += above * above
	}
	n := float64(len(figures))
	return around(math.Exp(logs/n), math.Sqrt(lowVariance)/n, math.Sqrt(highVariance)/n)
}
