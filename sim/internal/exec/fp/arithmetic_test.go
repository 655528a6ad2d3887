package fp

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestTheExcessOfAFusedSumIsThatOfExactArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Short significands make ties and exact results common.
	draw := func(exponent int) float64 {
		bits := 1 + random.IntN(53)
		return math.Ldexp(float64(random.Int64N(1<<bits)-1<<(bits-1)), exponent-bits)
	}
	for range 100_000 {
		aExponent, bExponent := random.IntN(900)-450, random.IntN(900)-450
		a, b, c := draw(aExponent), draw(bExponent), draw(aExponent+bExponent+random.IntN(240)-120)
		if random.IntN(4) == 0 {
			c = -float64(a * b)
		}
		if got, want := excessOf(a, b, c), excessInFull(a, b, c); got != want {
			t.Fatalf("%x * %x + %x: got %d, want %d", a, b, c, got, want)
		}
	}
}
