package emit

import (
	"fmt"
	"math"
)

// PTX has only approximations of these functions, and only for singles. Each is a series over a reduced range.

// series sums coefficient(i) v^i, with as many terms as a single or a double needs.
func (v Value) series(singleTerms, doubleTerms int, coefficient func(i float64) float64) Value {
	terms := singleTerms
	if v.Type == F64 {
		terms = doubleTerms
	}
	sum := v.Like(coefficient(float64(terms - 1)))
	for i := terms - 2; i >= 0; i-- {
		sum = v.MulAdd(sum, v.Like(coefficient(float64(i))))
	}
	return sum
}

// encoding gives the integer that holds a float's bits, the width of its fraction, and the bits of a number.
func (v Value) encoding() (integer Type, fraction int, bitsOf func(float64) Text) {
	if v.Type == F64 {
		return S64, 52, func(x float64) Text { return Text(fmt.Sprint(math.Float64bits(x))) }
	}
	return S32, 23, func(x float64) Text { return Text(fmt.Sprint(math.Float32bits(float32(x)))) }
}

func (v Value) reinterpret(t Type) Value { return v.b.Result(t, "mov."+t.register(), v) }

func (v Value) rounded() Value {
	return v.b.Result(v.Type, "cvt.rni."+v.Type.String()+"."+v.Type.String(), v)
}

// Log is the natural logarithm of a positive, normal number.
func (v Value) Log() Value {
	integer, fraction, bitsOf := v.encoding()
	raw, shift := v.reinterpret(integer), v.b.Int(fraction)
	// What is left after the power of two lies between the roots of a half and of two.
	power := raw.Apply("sub", bitsOf(math.Sqrt2/2)).Apply("shr", shift)
	rest := raw.Sub(power.Bitwise("shl", shift)).reinterpret(v.Type)
	ratio := rest.Plus(-1).Div(rest.Plus(1))
	inverseTanh := ratio.Mul(ratio).series(5, 11, func(i float64) float64 { return 2 / (2*i + 1) }).Mul(ratio)
	return power.To(v.Type).MulAdd(v.Like(math.Ln2), inverseTanh)
}

// Exp is the exponential function.
func (v Value) Exp() Value {
	const exactPart = 0.693359375 // of ln 2, with so few bits that its multiples are exact
	limit := 110.0                // beyond which the result is zero or infinite
	if v.Type == F64 {
		limit = 750
	}
	v = v.Apply("min", v.Like(limit)).Apply("max", v.Like(-limit))
	power := v.Mul(v.Like(math.Log2E)).rounded()
	rest := power.MulAdd(v.Like(exactPart-math.Ln2), power.MulAdd(v.Like(-exactPart), v))
	result := rest.series(8, 14, func(i float64) float64 { return 1 / math.Gamma(i+1) })
	// In two halves the power of two is never out of range itself.
	integer, fraction, bitsOf := v.encoding()
	whole := power.To(integer)
	half := whole.Apply("shr", v.b.Int(1))
	for _, part := range []Value{half, whole.Sub(half)} {
		result = result.Mul(part.Bitwise("shl", v.b.Int(fraction)).Apply("add", bitsOf(1)).reinterpret(v.Type))
	}
	return result
}

// SinCosOfTurns gives the sine and the cosine of 2 pi v, for a v of moderate size.
func (v Value) SinCosOfTurns() (sine, cosine Value) {
	halves := v.Times(2).rounded()
	angle := halves.MulAdd(v.Like(-0.5), v).Mul(v.Like(2 * math.Pi))
	square := angle.Mul(angle).Neg()
	sine = square.series(7, 11, func(i float64) float64 { return 1 / math.Gamma(2*i+2) }).Mul(angle)
	cosine = square.series(7, 12, func(i float64) float64 { return 1 / math.Gamma(2*i+1) })
	even := halves.To(S32).Modulo(2).Less(v.b.Int(1))
	return even.Select(sine, sine.Neg()), even.Select(cosine, cosine.Neg())
}

// LowerNormalQuantile inverts the standard normal distribution, for a probability above 0 and up to a half.
// The three rational functions are those of Wichura's algorithm AS 241 (1988).
func (v Value) LowerNormalQuantile() Value {
	ratio := func(x Value, above, below [8]float64) Value {
		sum := func(terms [8]float64) Value { return x.series(8, 8, func(i float64) float64 { return terms[int(i)] }) }
		return sum(above).Div(sum(below))
	}
	off := v.Sub(v.Like(0.5))
	result := off.Mul(ratio(off.MulAdd(off.Neg(), v.Like(0.180625)),
		[8]float64{3.3871328727963666, 133.14166789178438, 1971.5909503065514, 13731.693765509461, 45921.953931549871, 67265.770927008701, 33430.575583588128, 2509.0809287301227},
		[8]float64{1, 42.313330701600911, 687.18700749205791, 5394.1960214247511, 21213.794301586596, 39307.895800092711, 28729.085735721943, 5226.4952788528546}))
	v.b.If(off.Less(v.Like(-0.425)), func() {
		root := v.Log().Neg().Apply("sqrt.rn")
		result.Set(ratio(root.Sub(v.Like(1.6)),
			[8]float64{1.4234371107496836, 4.6303378461565453, 5.7694972214606914, 3.6478483247632046, 1.2704582524523684, 0.24178072517745061, 0.022723844989269185, 7.7454501427834141e-4},
			[8]float64{1, 2.0531916266377588, 1.6763848301838038, 0.68976733498510000, 0.14810397642748007, 0.015198666563616457, 5.4759380849953449e-4, 1.0507500716444168e-9}).Neg())
		v.b.If(v.Like(5).Less(root), func() {
			result.Set(ratio(root.Plus(-5),
				[8]float64{6.6579046435011038, 5.4637849111641144, 1.7848265399172913, 0.29656057182850489, 0.026532189526576123, 1.2426609473880784e-3, 2.7115555687434876e-5, 2.0103343992922881e-7},
				[8]float64{1, 0.59983220655588794, 0.13692988092273581, 0.014875361290850615, 7.8686913114561326e-4, 1.8463183175100547e-5, 1.4215117583164459e-7, 2.0442631033899398e-15}).Neg())
		})
	})
	return result
}
