package fp

import (
	"math"
	"math/big"
)

// twoSumError is the part of a + b that rounding lost.
func twoSumError(a, b, sum float64) float64 {
	fromB := sum - a
	return (a - (sum - fromB)) + (b - fromB)
}

// zeroSum is the sum of two terms that cancel exactly.
func (r Rounding) zeroSum(negativeA, negativeB bool) float64 {
	if negativeA && negativeB || r == Down && (negativeA || negativeB) {
		return math.Copysign(0, -1)
	}
	return 0
}

// Fma32 is a*b + c with one rounding. Rounding math.FMA would round twice.
func (r Rounding) Fma32(a, b, c float32) float32 {
	sum := FmaToOdd(float64(a), float64(b), float64(c))
	if sum == 0 {
		sum = r.zeroSum(math.Signbit(float64(a)*float64(b)), math.Signbit(float64(c)))
	}
	return r.Narrow(sum)
}

// Add32 is a + b.
func (r Rounding) Add32(a, b float32) float32 {
	if r == Nearest {
		return a + b
	}
	return r.Fma32(a, 1, b)
}

// Mul32 is a * b.
func (r Rounding) Mul32(a, b float32) float32 { return r.Narrow(float64(a) * float64(b)) }

// Div32 is a / b. A double has more than twice the digits of a single, so here and
// in Sqrt32 the first rounding cannot change the second.
func (r Rounding) Div32(a, b float32) float32 { return r.Narrow(float64(a) / float64(b)) }

// Sqrt32 is the square root of a.
func (r Rounding) Sqrt32(a float32) float32 { return r.Narrow(math.Sqrt(float64(a))) }

func finite(values ...float64) bool {
	for _, x := range values {
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return false
		}
	}
	return true
}

// isModerate reports whether no product of two such numbers, nor its rounding error, can overflow or underflow.
func isModerate(x float64) bool { return x == 0 || math.Abs(x) > 0x1p-400 && math.Abs(x) < 0x1p400 }

// excessOf is the sign of a*b + c less its nearest double. The method is from Boldo and Muller,
// "Exact and approximated error of the FMA" (2011).
func excessOf(a, b, c float64) int {
	if !isModerate(a) || !isModerate(b) || !isModerate(c) {
		return excessInFull(a, b, c)
	}
	high := float64(a * b)
	low := math.FMA(a, b, -high)
	inner := c + low
	outer := high + inner
	return sign(outer - math.FMA(a, b, c) + twoSumError(high, inner, outer) + twoSumError(c, low, inner))
}

// excessInFull is excessOf for any operands, and a hundred times slower.
func excessInFull(a, b, c float64) int {
	const enoughBits = 4400
	x := new(big.Float).SetPrec(enoughBits).Mul(big.NewFloat(a), big.NewFloat(b))
	return x.Add(x, big.NewFloat(c)).Cmp(big.NewFloat(math.FMA(a, b, c)))
}

// signOf is that of a*b + c, even if that rounds to zero.
func signOf(a, b, c float64) int {
	if nearest := math.FMA(a, b, c); nearest != 0 {
		return sign(nearest)
	}
	return excessOf(a, b, c)
}

// Fma64 is a*b + c with one rounding.
func (r Rounding) Fma64(a, b, c float64) float64 {
	nearest := math.FMA(a, b, c)
	if r == Nearest || !finite(a, b, c) {
		return nearest
	}
	excess := excessOf(a, b, c)
	if nearest == 0 && excess == 0 {
		return r.zeroSum(math.Signbit(a) != math.Signbit(b), math.Signbit(c))
	}
	return r.adjust(nearest, excess)
}

// Add64 is a + b.
func (r Rounding) Add64(a, b float64) float64 {
	if r == Nearest {
		return a + b
	}
	return r.Fma64(a, 1, b)
}

// Mul64 is a * b.
func (r Rounding) Mul64(a, b float64) float64 {
	nearest := a * b
	if r == Nearest || !finite(a, b) {
		return nearest
	}
	return r.adjust(nearest, excessOf(a, b, 0))
}

// Div64 is a / b.
func (r Rounding) Div64(a, b float64) float64 {
	nearest := a / b
	if r == Nearest || !finite(a, b) || b == 0 {
		return nearest
	}
	return r.adjust(nearest, signOf(-nearest, b, a)*sign(b))
}

// Sqrt64 is the square root of a.
func (r Rounding) Sqrt64(a float64) float64 {
	nearest := math.Sqrt(a)
	if r == Nearest || !finite(nearest) {
		return nearest
	}
	return r.adjust(nearest, signOf(-nearest, nearest, a))
}

// Min ignores one NaN, and ranks -0 below +0.
func Min(a, b float64) float64 {
	if math.IsNaN(a) || b < a || b == a && math.Signbit(b) {
		return b
	}
	return a
}

// Max ignores one NaN, and ranks +0 above -0.
func Max(a, b float64) float64 {
	if math.IsNaN(a) || b > a || b == a && !math.Signbit(b) {
		return b
	}
	return a
}

// Saturate clamps to [0, 1]. NaN and -0 give +0.
func Saturate(x float64) float64 {
	if x > 0 {
		return min(x, 1)
	}
	return 0
}

// Flush32 takes a subnormal to zero of the same sign.
func Flush32(bits uint32) uint32 {
	if bits&0x7f800000 == 0 {
		return bits & (1 << 31)
	}
	return bits
}

// Flush64 takes a subnormal to zero of the same sign.
func Flush64(bits uint64) uint64 {
	if bits&(0x7ff<<52) == 0 {
		return bits & (1 << 63)
	}
	return bits
}
