package survey

import "math"

// reading is what happened between two looks at a window.
type reading struct {
	span
	// expected is the warp instructions that the last window's pace would have issued.
	expected float64
}

// readings are consecutive.
//
// Blocks move in convoys, so the rate of a full GPU swings by a tenth or more from one block's life to the next. A plain mean depends
// on where in a swing it happens to begin and end. One that is weighted by half a sine wave hardly does. The higher sine waves
// are orthogonal to that one and see the same noise, and any trend, so they give its error (Riedel and Sidorenko's sine tapers).
type readings []reading

// taper sums some quantity, weighted by a sine wave of so many half periods.
func (all readings) taper(halfPeriods int, of func(r *reading) float64) (sum float64) {
	var whole, before int64
	for i := range all {
		whole += all[i].Cycles
	}
	for i := range all {
		middle := (float64(before) + float64(all[i].Cycles)/2) / float64(max(whole, 1))
		sum += math.Sin(math.Pi*float64(halfPeriods)*middle) * of(&all[i])
		before += all[i].Cycles
	}
	return sum
}

func (all readings) issued() float64 {
	return max(all.taper(1, func(r *reading) float64 { return float64(r.WarpInsts) }), 1)
}

// rate is in warp instructions a cycle.
func (all readings) rate() float64 {
	return all.issued() / max(all.taper(1, func(r *reading) float64 { return float64(r.Cycles) }), 1)
}

// slowing is by what factor they were slower than expected.
func (all readings) slowing() float64 {
	return max(all.taper(1, func(r *reading) float64 { return r.expected }), 1) / all.issued()
}

// errorTapers is how many sine waves judge the error, each with a degree of freedom.
const errorTapers = 3

// standardError is that of slowing, as a share.
func (all readings) standardError() float64 {
	slowing, sum := all.slowing(), 0.0
	for k := range errorTapers {
		sum += square(all.taper(k+2, func(r *reading) float64 { return float64(r.WarpInsts) - r.expected/slowing }))
	}
	return math.Sqrt(sum/errorTapers) / all.issued()
}
