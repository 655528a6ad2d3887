package survey

import (
	"math"
	"math/rand/v2"
	"testing"
)

// readingsOf looks at so many slices, whose rate is a function of their number.
func readingsOf(count int, rate func(i float64) float64) (all readings) {
	for i := range count {
		all = append(all, reading{span{slice, int64(math.Round(slice * rate(float64(i))))}, slice})
	}
	return all
}

func TestASwingHardlyMovesTheRateWhereverTheWindowCutsIt(t *testing.T) {
	t.Parallel()
	const mean, swing, period = 100, 30, 40
	for shift := range period {
		// Three and a half swings leave a plain mean up to 2.7% off.
		all := readingsOf(period*7/2, func(i float64) float64 { return mean + swing*math.Sin(2*math.Pi*(i+float64(shift))/period) })
		if got := all.rate(); math.Abs(got/mean-1) > 0.002 {
			t.Errorf("shifted by %d, the rate is %v", shift, got)
		}
	}
}

func TestTheStandardErrorIsThatOfNoisyRates(t *testing.T) {
	t.Parallel()
	const mean, trials = 100, 2000
	random, claimed, seen := rand.New(rand.NewPCG(1, 2)), 0.0, 0.0
	for range trials {
		all := readingsOf(100, func(float64) float64 { return mean + 20*random.NormFloat64() })
		claimed += square(all.standardError())
		seen += square(all.rate()/mean - 1)
	}
	if ratio := math.Sqrt(claimed / seen); math.Abs(ratio-1) > 0.1 {
		t.Errorf("the standard error is %v times the true one", ratio)
	}
}

func TestARateThatIsStillFallingIsNotSteady(t *testing.T) {
	t.Parallel()
	steady, falling := readingsOf(100, func(float64) float64 { return 100 }), readingsOf(100, func(i float64) float64 { return 120 - 0.4*i })
	if steady.standardError() > 1e-9 || falling.standardError() < 0.04 {
		t.Errorf("the errors are %v and %v", steady.standardError(), falling.standardError())
	}
}
