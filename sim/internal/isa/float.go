package isa

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/fp"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

func single(x uint64) float32 { return math.Float32frombits(uint32(x)) }
func double(x uint64) float64 { return math.Float64frombits(x) }

func singleBits(x float32) uint64 { return uint64(fp.Bits32(x)) }

// floatValue reads a lane of either precision.
func floatValue(x uint64, t ptx.Type) float64 {
	if t == ptx.F32 {
		return float64(single(x))
	}
	return double(x)
}

// floatForm is the modifiers that floating-point instructions share.
type floatForm struct {
	*decoder
	t               ptx.Type
	rounding        fp.Rounding
	flush, saturate bool
	half            ptx.Type // of the sources, if they are 16-bit numbers to be read as singles
}

// floatSource is the form in which to read sources of any floating-point type. Flushing concerns singles only.
func (d *decoder) floatSource(t ptx.Type, flush bool) floatForm {
	if isHalf(t) {
		return floatForm{decoder: d, t: ptx.F32, half: t}
	}
	return floatForm{decoder: d, t: t, flush: flush && t == ptx.F32}
}

func (d *decoder) takeRounding(suffix string) (fp.Rounding, bool) {
	names := []string{"rn" + suffix, "rz" + suffix, "rm" + suffix, "rp" + suffix}
	i := slices.Index(names, d.oneOf(names...))
	return fp.Rounding(max(i, 0)), i >= 0
}

func (d *decoder) floatForm(singleClass, doubleClass Class) floatForm {
	f := floatForm{decoder: d, t: d.takeType(ptx.F32, ptx.F64), flush: d.has("ftz")}
	f.rounding, _ = d.takeRounding("")
	d.inst.Class = doubleClass
	if f.t == ptx.F32 {
		d.inst.Class, f.saturate = singleClass, d.has("sat")
	}
	return f
}

func (d *decoder) flushed(v value) value {
	if d.width(v) == lanes.Double {
		return d.like(nil, nil, func(a, _, _ uint64) uint64 { return fp.Flush64(a) }, v)
	}
	return d.like(d.vector.FlushF32, nil, func(a, _, _ uint64) uint64 { return uint64(fp.Flush32(uint32(a))) }, v)
}

func (f floatForm) input(i int) value {
	if f.half != ptx.NoType {
		return f.widenHalf(f.source(i, f.half), f.half)
	}
	if f.flush {
		return f.flushed(f.source(i, f.t))
	}
	return f.source(i, f.t)
}

func (f floatForm) output(v value) {
	if f.flush {
		v = f.flushed(v)
	}
	if f.saturate {
		v = f.apply(f.vector.SaturateF32, nil,
			func(a, _, _ float32) float32 { return float32(fp.Saturate(float64(a))) },
			func(a, _, _ float64) float64 { return fp.Saturate(a) }, v)
	}
	f.result(f.t, v)
}

// apply computes in the form's precision, with the GPU's rules for NaNs.
func (f floatForm) apply(word, wide lanes.Kernel, f32 func(a, b, c float32) float32, f64 func(a, b, c float64) float64, src ...value) value {
	if f.t == ptx.F32 {
		return f.like(word, nil, func(a, b, c uint64) uint64 { return singleBits(f32(single(a), single(b), single(c))) }, src...)
	}
	return f.like(nil, wide, func(a, b, c uint64) uint64 { return fp.Bits64(f64(double(a), double(b), double(c)), a, b, c) }, src...)
}

// nearest withholds a kernel that rounds to nearest from the other modes.
func (f floatForm) nearest(k lanes.Kernel) lanes.Kernel {
	if f.rounding != fp.Nearest {
		return nil
	}
	return k
}

func (f floatForm) one() value {
	bits, _ := (&ptx.Operand{Kind: ptx.IntegerOperand, Bits: 1}).Constant(f.t)
	return f.constant(widthOf(f.t), bits)
}

func (f floatForm) times(a, b value) value {
	r := f.rounding
	return f.apply(f.nearest(f.vector.MulF32), f.nearest(f.vector.MulF64),
		func(a, b, _ float32) float32 { return r.Mul32(a, b) }, func(a, b, _ float64) float64 { return r.Mul64(a, b) }, a, b)
}

func (f floatForm) over(a, b value) value {
	r := f.rounding
	return f.apply(f.nearest(f.vector.DivF32), f.nearest(f.vector.DivF64),
		func(a, b, _ float32) float32 { return r.Div32(a, b) }, func(a, b, _ float64) float64 { return r.Div64(a, b) }, a, b)
}

func (f floatForm) root(a value) value {
	r := f.rounding
	return f.apply(f.nearest(f.vector.SqrtF32), f.nearest(f.vector.SqrtF64),
		func(a, _, _ float32) float32 { return r.Sqrt32(a) }, func(a, _, _ float64) float64 { return r.Sqrt64(a) }, a)
}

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
	word := [...]lanes.Kernel{
		fp.Nearest: d.vector.FmaF32, fp.TowardZero: d.vector.FmaTowardZeroF32, fp.Down: d.vector.FmaDownF32, fp.Up: d.vector.FmaUpF32,
	}[f.rounding]
	f.output(f.apply(word, f.nearest(d.vector.FmaF64), f.rounding.Fma32, f.rounding.Fma64, f.input(1), f.input(2), f.input(3)))
}

func (d *decoder) floatDiv() {
	f := d.floatForm(FloatDiv, DoubleDiv)
	a, b := f.input(1), f.input(2)
	if f.t == ptx.F32 && d.oneOf("approx", "full") == "approx" {
		// Defined as a * (1/b), which is zero for b above 2^126.
		d.inst.Class = Approximate
		f.output(f.times(a, d.flushed(f.over(f.one(), b))))
		return
	}
	f.output(f.over(a, b))
}

// coarse computes as the special-function unit does for doubles, which sees and gives only upper words.
func (f floatForm) coarse(compute func(value) value) {
	upper := f.constant(lanes.Double, ^ones(32))
	f.inst.Class = Approximate
	f.output(f.and(compute(f.and(f.input(1), upper)), upper))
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
	f := floatForm{decoder: d, t: d.takeType(ptx.F32), flush: d.has("ftz")}
	d.need("approx")
	d.inst.Class = Approximate
	function := map[string]func(float32) float32{"ex2": fp.Exp2, "lg2": fp.Log2, "sin": fp.Sin, "cos": fp.Cos, "tanh": fp.Tanh}[opcode]
	var vector lanes.Kernel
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
	a, b := f.input(1), f.input(2)
	result := f.apply(vector, nil,
		func(a, b, _ float32) float32 { return float32(pick(float64(a), float64(b))) },
		func(a, b, _ float64) float64 { return pick(a, b) }, a, b)
	if f.t == ptx.F32 && d.has("NaN") {
		result = d.choose(d.compareFloats("nan", f.t, a, b), d.word(fp.NaN32), result)
	}
	f.output(result)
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
