package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func (d *decoder) floatAdd(subtract bool) {
	f := d.floatForm(FloatAdd, DoubleAdd)
	r, a, b := f.rounding, f.input(1), f.input(2)
	if subtract {
		f.output(f.apply(f.nearest(d.vector.SubF32), f.nearest(d.vector.SubF64),
			func(a, b, _ float32) float32 { return r.Add32(a, -b) }, func(a, b, _ float64) float64 { return r.Add64(a, -b) }, a, b))
		return
	}
	f.output(f.apply(f.nearest(d.vector.AddF32), f.nearest(d.vector.AddF64),
		func(a, b, _ float32) float32 { return r.Add32(a, b) }, func(a, b, _ float64) float64 { return r.Add64(a, b) }, a, b))
}

func (d *decoder) floatMul() {
	f := d.floatForm(FloatMul, DoubleMul)
	f.output(f.times(f.input(1), f.input(2)))
}

func (d *decoder) floatFma() {
	f := d.floatForm(FloatFma, DoubleFma)
	word := [...]lanes.Routine{
		fp.Nearest: d.vector.FmaF32, fp.TowardZero: d.vector.FmaTowardZeroF32, fp.Down: d.vector.FmaDownF32, fp.Up: d.vector.FmaUpF32,
	}[f.rounding]
	f.output(f.apply(word, f.nearest(d.vector.FmaF64), f.rounding.Fma32, f.rounding.Fma64, f.input(1), f.input(2), f.input(3)))
}

func (d *decoder) floatDiv() {
	f := d.floatForm(FloatDiv, DoubleDiv)
	a, b := f.input(1), f.input(2)
	if f.t == ptx.F32 && d.oneOf("approx", "full") == "approx" {
		d.inst.Class = Approximate
		f.output(f.approximateQuotient(a, b))
		return
	}
	f.output(f.over(a, b))
}

// approximateQuotient is a * (1/b), where 1/b is zero for b above 2^126. The reciprocal of a subnormal b would
// overflow, so both are scaled up first.
func (f floatForm) approximateQuotient(a, b value) value {
	if !f.flush {
		subnormal := f.compareFloats("lt", ptx.F32, f.and(b, f.word(ones(31))), f.word(singleBits(0x1p-126)))
		scale := f.choose(subnormal, f.word(singleBits(0x1p24)), f.one())
		a, b = f.times(a, scale), f.times(b, scale)
	}
	return f.times(a, f.flushed(f.over(f.one(), b)))
}

// coarse computes as the special-function unit does for doubles, which sees and gives only upper words.
func (f floatForm) coarse(compute func(value) value) {
	upper := f.constant(lanes.Double, ^ones(32))
	f.inst.Class = Approximate
	result := compute(f.and(f.input(1), upper))
	isNaN := f.compareFloats("nan", ptx.F64, result, result)
	f.output(f.and(f.choose(isNaN, f.constant(lanes.Double, ones(63)), result), upper))
}

func (d *decoder) reciprocal() {
	f := d.floatForm(FloatRoot, DoubleRoot)
	compute := func(a value) value { return f.over(f.one(), a) }
	switch approximate := d.has("approx"); {
	case approximate && f.t == ptx.F64:
		f.coarse(compute)
		return
	case approximate:
		d.inst.Class = Approximate
	}
	f.output(compute(f.input(1)))
}

func (d *decoder) squareRoot() {
	f := d.floatForm(FloatRoot, DoubleRoot)
	if f.t == ptx.F32 && d.has("approx") {
		d.inst.Class = Approximate
	}
	f.output(f.root(f.input(1)))
}

func (d *decoder) reciprocalRoot() {
	f := d.floatForm(Approximate, DoubleRoot)
	d.need("approx")
	compute := func(a value) value { return f.over(f.one(), f.root(a)) }
	if f.t == ptx.F64 && f.flush {
		f.coarse(compute)
		return
	}
	f.output(compute(f.input(1)))
}

func (d *decoder) transcendental(opcode string) {
	f := floatForm{decoder: d, t: d.takeType(ptx.F32), flush: d.takeFlush()}
	d.need("approx")
	d.inst.Class = Approximate
	function := map[string]func(float32) float32{"ex2": fp.Exp2, "lg2": fp.Log2, "sin": fp.Sin, "cos": fp.Cos, "tanh": fp.Tanh}[opcode]
	var vector lanes.Routine
	if opcode == "ex2" {
		vector = d.vector.Exp2F32
	}
	f.output(d.like(vector, nil, func(a, _, _ uint64) uint64 { return singleBits(function(single(a))) }, f.input(1)))
}

func (d *decoder) floatExtreme(greatest bool) {
	f := d.floatForm(FloatMinMax, DoubleMinMax)
	vector, pick := d.vector.MinF32, fp.Min
	if greatest {
		vector, pick = d.vector.MaxF32, fp.Max
	}
	function := func(a, b, _ float64) float64 { return pick(a, b) }
	if special := d.specialExtreme(greatest); special != nil {
		vector, function = nil, special
	}
	f.output(f.apply(vector, nil, func(a, b, _ float32) float32 { return float32(function(float64(a), float64(b), 0)) }, function, f.input(1), f.input(2)))
}

// specialExtreme is min or max with .NaN or .xorsign.abs, or nil if it has neither.
func (d *decoder) specialExtreme(greatest bool) func(a, b, _ float64) float64 {
	keepsNaN, magnitudes, pick := d.has("NaN"), d.has("xorsign") && d.need("abs") != "", fp.Min
	if greatest {
		pick = fp.Max
	}
	if !keepsNaN && !magnitudes {
		return nil
	}
	return func(a, b, _ float64) float64 {
		switch {
		case keepsNaN && (math.IsNaN(a) || math.IsNaN(b)):
			return math.NaN()
		case magnitudes:
			return math.Copysign(pick(math.Abs(a), math.Abs(b)), double(math.Float64bits(a)^math.Float64bits(b)))
		}
		return pick(a, b)
	}
}

func (d *decoder) floatSign(opcode string) {
	f := d.floatForm(Logic, Logic)
	sign, magnitude := d.constant(widthOf(f.t), 1<<(f.t.Bits()-1)), d.constant(widthOf(f.t), ones(f.t.Bits()-1))
	switch opcode {
	case "abs":
		f.output(d.and(f.input(1), magnitude))
	case "neg":
		f.output(d.xor(f.input(1), sign))
	default:
		f.output(d.or(d.and(f.input(1), sign), d.and(f.input(2), magnitude)))
	}
}

func (d *decoder) testProperty() {
	property, t := d.need("finite", "infinite", "number", "notanumber", "normal", "subnormal"), d.takeType(ptx.F32, ptx.F64)
	smallestNormal := 0x1p-1022
	if t == ptx.F32 {
		smallestNormal = 0x1p-126
	}
	test := map[string]func(x float64) bool{
		"finite":     func(x float64) bool { return x <= math.MaxFloat64 },
		"infinite":   func(x float64) bool { return x > math.MaxFloat64 },
		"number":     func(x float64) bool { return !math.IsNaN(x) },
		"notanumber": math.IsNaN,
		"normal":     func(x float64) bool { return x == 0 || x >= smallestNormal && x <= math.MaxFloat64 }, // the manual counts zero as normal
		"subnormal":  func(x float64) bool { return x > 0 && x < smallestNormal },
	}[property]
	d.result(ptx.Pred, d.compute(lanes.Bit, nil, func(a, _, _ uint64) uint64 { return truth(test(math.Abs(floatValue(a, t)))) }, d.source(1, t)))
}
