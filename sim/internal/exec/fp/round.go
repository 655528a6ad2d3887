// Package fp is floating-point arithmetic as a GPU does it: every rounding mode,
// its NaNs, and approximations that give the same bits on every host.
//
// Go may fuse x*y+z on some processors. Wherever that would change a result, the
// product is wrapped in a conversion, which the language defines as a barrier.
package fp

import "math"

// Rounding is an IEEE 754 rounding direction.
type Rounding uint8

// The rounding directions, in the order of PTX's .rn, .rz, .rm and .rp.
const (
	Nearest Rounding = iota
	TowardZero
	Down
	Up
)

// NaN32 is the result of any single-precision operation that has no value.
// NaN64 is that of a double-precision one with no NaN among its operands.
const (
	NaN32 = 0x7fffffff
	NaN64 = 0xfff8000000000000
)

// Bits32 returns the bits of a result, with any NaN made canonical.
func Bits32(x float32) uint32 {
	if math.IsNaN(float64(x)) {
		return NaN32
	}
	return math.Float32bits(x)
}

// Bits64 returns the bits of a result. A NaN is the first NaN among the operands, made quiet.
func Bits64(x float64, a, b, c uint64) uint64 {
	if !math.IsNaN(x) {
		return math.Float64bits(x)
	}
	for _, operand := range [...]uint64{a, b, c} {
		if math.IsNaN(math.Float64frombits(operand)) {
			return operand | 1<<51
		}
	}
	return NaN64
}

// direction says where the result lies from its nearest rounding: -1, 0 or +1
// steps. The sign of excess is that of the exact value less the nearest.
func (r Rounding) direction(nearest float64, excess int) int {
	switch {
	case excess > 0 && (r == Up || r == TowardZero && nearest < 0):
		return +1
	case excess < 0 && (r == Down || r == TowardZero && nearest > 0):
		return -1
	}
	return 0
}

func sign(x float64) int {
	switch {
	case x > 0:
		return +1
	case x < 0:
		return -1
	}
	return 0
}

// Narrow rounds a double to a single.
func (r Rounding) Narrow(x float64) float32 {
	nearest := float32(x)
	if step := r.direction(float64(nearest), sign(x-float64(nearest))); step != 0 {
		return math.Nextafter32(nearest, float32(math.Inf(step)))
	}
	return nearest
}

func (r Rounding) adjust(nearest float64, excess int) float64 {
	if step := r.direction(nearest, excess); step != 0 {
		return math.Nextafter(nearest, math.Inf(step))
	}
	return nearest
}

// Integral rounds to a whole number.
func (r Rounding) Integral(x float64) float64 {
	switch r {
	case Nearest:
		return math.RoundToEven(x)
	case TowardZero:
		return math.Trunc(x)
	case Down:
		return math.Floor(x)
	default:
		return math.Ceil(x)
	}
}

// toOdd rounds so that a second, coarser rounding gives the right answer.
func toOdd(nearest float64, excess int) float64 {
	if excess != 0 && math.Float64bits(nearest)&1 == 0 {
		return math.Nextafter(nearest, math.Inf(excess))
	}
	return nearest
}

// nearestInteger returns the double nearest to a signed magnitude, and the sign of the excess.
func nearestInteger(magnitude uint64, negative bool) (float64, int) {
	nearest, excess := float64(magnitude), 0
	switch {
	case nearest >= 1<<64 || uint64(nearest) > magnitude:
		excess = -1
	case uint64(nearest) < magnitude:
		excess = +1
	}
	if negative {
		return -nearest, -excess
	}
	return nearest, excess
}

// FromInteger64 converts a signed magnitude to a double.
func (r Rounding) FromInteger64(magnitude uint64, negative bool) float64 {
	return r.adjust(nearestInteger(magnitude, negative))
}
