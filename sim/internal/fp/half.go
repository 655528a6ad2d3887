package fp

import "math"

// Half is a 16-bit format, given by the bits of its fraction.
type Half int

// The 16-bit formats.
const (
	Binary16 Half = 10
	BFloat16 Half = 7
)

// NaN16 is the result of any 16-bit operation that has no value.
const NaN16 = 0x7fff

const sign16 = 0x8000

func (h Half) infinity() uint16 { return NaN16 >> h << h }

// leastExponent is that of the smallest normal number.
func (h Half) leastExponent() int { return 2 - 1<<(14-h) }

// Value decodes a number.
func (h Half) Value(bits uint16) float64 {
	magnitude := bits &^ sign16
	exponent, fraction := int(magnitude>>h), float64(magnitude&(1<<h-1))
	var x float64
	switch {
	case magnitude > h.infinity():
		return math.NaN()
	case magnitude == h.infinity():
		x = math.Inf(1)
	case exponent == 0:
		x = math.Ldexp(fraction, h.leastExponent()-int(h))
	default:
		x = math.Ldexp(fraction+float64(int(1)<<h), exponent-1+h.leastExponent()-int(h))
	}
	return math.Copysign(x, float64(int16(bits)))
}

// Round encodes a number.
func (h Half) Round(x float64, r Rounding) uint16 {
	sign := uint16(math.Float64bits(x) >> 48 & sign16)
	switch {
	case math.IsNaN(x):
		return NaN16
	case math.IsInf(x, 0):
		return sign | h.infinity()
	case x == 0:
		return sign
	}
	exponent := max(math.Ilogb(x), h.leastExponent())
	// A carry out of the fraction goes into the exponent, as it should.
	steps := math.Abs(r.Integral(math.Ldexp(x, int(h)-exponent)))
	magnitude := (exponent-h.leastExponent())<<h + int(steps)
	switch {
	case magnitude < int(h.infinity()):
		return sign | uint16(magnitude)
	case r.direction(x, -int(math.Copysign(1, x))) != 0: // the mode rounds this sign towards zero
		return sign | (h.infinity() - 1)
	default:
		return sign | h.infinity()
	}
}

// Flush takes a subnormal to zero of the same sign.
func (h Half) Flush(bits uint16) uint16 {
	if bits&h.infinity() == 0 {
		return bits & sign16
	}
	return bits
}

// FmaToOdd is a*b + c for singles or less, in a form that rounds correctly to any of those formats.
func FmaToOdd(a, b, c float64) float64 {
	product := float64(a * b) // exact
	sum := product + c
	return toOdd(sum, sign(twoSumError(product, c, sum)))
}

// IntegerToOdd is a signed magnitude in such a form.
func IntegerToOdd(magnitude uint64, negative bool) float64 {
	return toOdd(nearestInteger(magnitude, negative))
}
