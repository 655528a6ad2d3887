package exec

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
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

// floatSource is the form in which to read sources of any floating-point type. Doubles are never flushed.
func (d *decoder) floatSource(t ptx.Type, flush bool) floatForm {
	if isHalf(t) {
		return floatForm{decoder: d, t: ptx.F32, half: t, flush: flush}
	}
	return floatForm{decoder: d, t: t, flush: flush && t == ptx.F32}
}

func (d *decoder) takeRounding(suffix string) (fp.Rounding, bool) {
	names := []string{"rn" + suffix, "rz" + suffix, "rm" + suffix, "rp" + suffix}
	i := slices.Index(names, d.oneOf(names...))
	return fp.Rounding(max(i, 0)), i >= 0
}

// takeFlush takes .ftz, and reports whether subnormal numbers are flushed to zero. Code for sm_1x, which had no
// subnormal singles, keeps that behaviour on later GPUs.
func (d *decoder) takeFlush() bool {
	const firstWithSubnormals = 20
	target := d.function.Unit.Target
	return d.has("ftz") || target > 0 && target < firstWithSubnormals && slices.Contains(d.syntax.Modifiers, "f32")
}

func (d *decoder) floatForm(singleClass, doubleClass Class) floatForm {
	f := floatForm{decoder: d, t: d.takeType(ptx.F32, ptx.F64), flush: d.takeFlush()}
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
		return f.widened(f.source(i, f.half))
	}
	if f.flush {
		return f.flushed(f.source(i, f.t))
	}
	return f.source(i, f.t)
}

// widened converts the lower half of a word.
func (f floatForm) widened(v value) value {
	if format := formatOf(f.half); f.flush {
		v = f.like(nil, nil, func(a, _, _ uint64) uint64 { return uint64(format.Flush(uint16(a))) }, v)
	}
	return f.widenHalf(v, f.half)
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
func (f floatForm) apply(word, wide lanes.Routine, f32 func(a, b, c float32) float32, f64 func(a, b, c float64) float64, src ...value) value {
	if f.t == ptx.F32 {
		return f.like(word, nil, func(a, b, c uint64) uint64 { return singleBits(f32(single(a), single(b), single(c))) }, src...)
	}
	return f.like(nil, wide, func(a, b, c uint64) uint64 { return fp.Bits64(f64(double(a), double(b), double(c)), a, b, c) }, src...)
}

// nearest withholds a routine that rounds to nearest from the other modes.
func (f floatForm) nearest(k lanes.Routine) lanes.Routine {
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
