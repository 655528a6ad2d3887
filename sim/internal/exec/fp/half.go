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

func powerOfTwo(exponent int) float64 { return math.Float64frombits(uint64(exponent+1023) << 52) }

// decode gives the value of a finite magnitude in a format with so many bits of fraction.
func decode(magnitude, fractionBits, leastExponent int) float64 {
	above := max(magnitude>>fractionBits-1, 0) // subnormals have the least exponent too
	return float64(magnitude-above<<fractionBits) * powerOfTwo(above+leastExponent-fractionBits)
}

// encode is its inverse for a finite number, as if the exponent had no upper limit.
func encode(x float64, fractionBits, leastExponent int, r Rounding) int {
	exponent := max(int(math.Float64bits(x)>>52&0x7ff)-1023, leastExponent)
	// A carry out of the fraction goes into the exponent, as it should.
	return (exponent-leastExponent)<<fractionBits + int(math.Abs(r.Integral(x*powerOfTwo(fractionBits-exponent))))
}

// Greatest is the largest finite number.
func (h Half) Greatest() float64 { return h.Value(h.infinity() - 1) }

// Value decodes a number.
func (h Half) Value(bits uint16) float64 {
	x := math.Inf(1)
	if magnitude := bits &^ sign16; magnitude > h.infinity() {
		x = math.NaN()
	} else if magnitude < h.infinity() {
		x = decode(int(magnitude), int(h), h.leastExponent())
	}
	return math.Float64frombits(math.Float64bits(x) | uint64(bits&sign16)<<48)
}

// Round encodes a number.
func (h Half) Round(x float64, r Rounding) uint16 {
	sign := uint16(math.Float64bits(x) >> 48 & sign16)
	switch {
	case math.IsNaN(x):
		return NaN16
	case math.IsInf(x, 0):
		return sign | h.infinity()
	}
	switch magnitude := encode(x, int(h), h.leastExponent(), r); {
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
