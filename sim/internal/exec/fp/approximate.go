package fp

import "math"

// These are series in double precision, well inside the errors that PTX allows.
// Package math will not do: its results differ between processors.

// Exp2Limit is the magnitude beyond which Exp2 has long since overflowed or vanished.
const Exp2Limit = 200

// Exp2Series is the Taylor series of 2^x, highest power first.
func Exp2Series() [9]float64 {
	const l = math.Ln2
	return [...]float64{
		l * l * l * l * l * l * l * l / 40320, l * l * l * l * l * l * l / 5040, l * l * l * l * l * l / 720,
		l * l * l * l * l / 120, l * l * l * l / 24, l * l * l / 6, l * l / 2, l, 1,
	}
}

func horner(x float64, series []float64) float64 {
	sum := series[0]
	for _, coefficient := range series[1:] {
		sum = math.FMA(sum, x, coefficient)
	}
	return sum
}

func exp2(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	x = max(min(x, Exp2Limit), -Exp2Limit)
	whole := math.RoundToEven(x)
	series := Exp2Series()
	return horner(x-whole, series[:]) * powerOfTwo(int(whole))
}

// Exp2 is 2^x.
func Exp2(x float32) float32 { return float32(exp2(float64(x))) }

// Log2 is the base-2 logarithm of x.
func Log2(x float32) float32 {
	switch {
	case x == 0:
		return float32(math.Inf(-1))
	case x < 0:
		return float32(math.NaN())
	case !finite(float64(x)):
		return x
	}
	fraction, exponent := math.Frexp(float64(x))
	if fraction < math.Sqrt2/2 {
		fraction += fraction
		exponent--
	}
	s := (fraction - 1) / (fraction + 1) // ln(fraction) = 2 atanh(s)
	series := horner(s*s, []float64{1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1})
	return float32(math.FMA(series, s*(2/math.Ln2), float64(exponent)))
}

// sinTurns is the sine of 2*pi*turns.
func sinTurns(turns float64) float32 {
	turns -= math.RoundToEven(turns)
	if math.Abs(turns) > 0.25 {
		turns = math.Copysign(0.5, turns) - turns
	}
	x := turns * (2 * math.Pi)
	return float32(x * horner(x*x, []float64{1. / 6227020800, -1. / 39916800, 1. / 362880, -1. / 5040, 1. / 120, -1. / 6, 1}))
}

// Sin is the sine of x.
func Sin(x float32) float32 {
	if x == 0 {
		return x
	}
	return sinTurns(float64(float64(x) * (0.5 / math.Pi)))
}

// Cos is the cosine of x.
func Cos(x float32) float32 { return sinTurns(math.FMA(float64(x), 0.5/math.Pi, 0.25)) }

// Tanh is the hyperbolic tangent of x.
func Tanh(x float32) float32 {
	wide := float64(x)
	if math.Abs(wide) < 1.0/16 { // the general formula cancels here
		return float32(wide * horner(wide*wide, []float64{-17. / 315, 2. / 15, -1. / 3, 1}))
	}
	e := float64(exp2(float64(wide * (2 / math.Ln2))))
	return float32((e - 1) / (e + 1))
}
