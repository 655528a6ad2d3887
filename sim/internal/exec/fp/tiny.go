package fp

import "math"

// Tiny is a format of 4 or 6 bits, which has neither infinities nor NaNs.
type Tiny struct{ exponentBits, fractionBits int }

// The formats.
var (
	E2M1 = Tiny{2, 1}
	E2M3 = Tiny{2, 3}
	E3M2 = Tiny{3, 2}
)

func (t Tiny) signBit() uint8     { return 1 << (t.exponentBits + t.fractionBits) }
func (t Tiny) leastExponent() int { return 2 - 1<<(t.exponentBits-1) }

// Value decodes the number in the low bits of a byte.
func (t Tiny) Value(bits uint8) float64 {
	magnitude := decode(int(bits&(t.signBit()-1)), t.fractionBits, t.leastExponent())
	if bits&t.signBit() != 0 {
		return -magnitude
	}
	return magnitude
}

// Saturate encodes the nearest number. A NaN becomes the greatest.
func (t Tiny) Saturate(x float64) uint8 {
	greatest := t.signBit() - 1
	if math.IsNaN(x) {
		return greatest
	}
	bits := uint8(encode(min(math.Abs(x), t.Value(greatest)), t.fractionBits, t.leastExponent(), Nearest))
	if math.Signbit(x) {
		bits |= t.signBit()
	}
	return bits
}

// A ue8m0 is a power of two, given by a biased exponent. Its greatest encoding is NaN.
const scaleBias, scaleNaN = 127, 0xff

// ScaleValue decodes a ue8m0.
func ScaleValue(bits uint8) float64 {
	if bits == scaleNaN {
		return math.NaN()
	}
	return powerOfTwo(int(bits) - scaleBias)
}

// RoundToScale encodes a single's magnitude as a ue8m0, rounding up or towards zero.
func RoundToScale(x float32, r Rounding, saturate bool) uint8 {
	if math.IsNaN(float64(x)) {
		return scaleNaN
	}
	bits := uint8(math.Float32bits(x) >> 23)
	if r == Up && bits < scaleNaN && math.Abs(float64(x)) > ScaleValue(bits) {
		bits++
	}
	if saturate {
		return min(bits, scaleNaN-1)
	}
	return bits
}
