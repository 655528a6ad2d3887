package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func (d *decoder) convert() {
	if d.convertNarrow() {
		return
	}
	types := append(integerTypes(), ptx.U8, ptx.S8, ptx.F32, ptx.F64, ptx.F16, ptx.BF16)
	to := d.takeType(append(halfTypes(), types...)...)
	from := d.takeType(types...)
	if !to.Float() && !from.Float() {
		d.integerToInteger(to, from)
		return
	}
	if d.inst.Class = Convert; isHalf(to) {
		d.convertToHalf(to, from)
		return
	}
	// A conversion to an integer saturates anyway.
	flush, saturate := d.takeFlush(), d.has("sat")
	in := d.floatSource(from, flush && from == ptx.F32)
	out := floatForm{decoder: d, t: to, flush: flush && to == ptx.F32, saturate: saturate}
	switch {
	case !from.Float():
		out.output(d.integerToFloat(to, from))
	case !to.Float():
		d.result(to, d.floatToInteger(to, in))
	default:
		out.output(d.floatToFloat(to, in))
	}
}

// limits returns the least and the greatest value of an integer type.
func limits(t ptx.Type) (int64, uint64) {
	if t.Signed() {
		return -1 << (t.Bits() - 1), ones(t.Bits() - 1)
	}
	return 0, ones(t.Bits())
}

func (d *decoder) integerToInteger(to, from ptx.Type) {
	v := d.number(1, from)
	if !d.has("sat") {
		d.result(to, d.extend(d.resize(v, widthOf(to), from.Signed()), to))
		return
	}
	least, greatest := limits(to)
	d.result(to, d.compute(widthOf(to), nil, func(a, _, _ uint64) uint64 {
		if x := signExtend(a, laneBits(from)); from.Signed() && x < 0 {
			return uint64(max(x, least))
		}
		return min(a, greatest)
	}, v))
}

func (d *decoder) needRounding(suffix string) fp.Rounding {
	r, given := d.takeRounding(suffix)
	if !given {
		d.fail("this conversion needs a rounding modifier such as .rn%s", suffix)
	}
	return r
}

func signedMagnitude(a uint64, t ptx.Type) (magnitude uint64, negative bool) {
	if x := signExtend(a, laneBits(t)); t.Signed() && x < 0 {
		return uint64(-x), true
	}
	return a, false
}

func (d *decoder) integerToFloat(to, from ptx.Type) value {
	r := d.needRounding("")
	var vector lanes.Routine
	switch fitsSigned := from.Bits() < 32 || from == ptx.S32; {
	case to == ptx.F64 && fitsSigned:
		vector = d.vector.S32ToF64
	case to == ptx.F32 && r == fp.Nearest && fitsSigned:
		vector = d.vector.S32ToF32
	case to == ptx.F32 && r == fp.Nearest && from == ptx.U32:
		vector = d.vector.U32ToF32
	}
	return d.compute(widthOf(to), vector, func(a, _, _ uint64) uint64 {
		if to == ptx.F32 {
			return singleBits(r.Narrow(fp.IntegerToOdd(signedMagnitude(a, from))))
		}
		return math.Float64bits(r.FromInteger64(signedMagnitude(a, from)))
	}, d.number(1, from))
}

func (f floatForm) integral(r fp.Rounding, v value) value {
	word := [...]lanes.Routine{
		fp.Nearest: f.vector.RintF32, fp.TowardZero: f.vector.TruncF32, fp.Down: f.vector.FloorF32, fp.Up: f.vector.CeilF32,
	}[r]
	return f.apply(word, nil,
		func(a, _, _ float32) float32 { return float32(r.Integral(float64(a))) },
		func(a, _, _ float64) float64 { return r.Integral(a) }, v)
}

func (d *decoder) floatToInteger(to ptx.Type, in floatForm) value {
	v, from := in.input(1), in.t
	if r := d.needRounding("i"); r != fp.TowardZero {
		v = in.integral(r, v)
	}
	var vector lanes.Routine
	if to == ptx.S32 && from == ptx.F32 {
		vector = d.vector.F32ToS32
	}
	least, greatest := limits(to)
	forNaN := uint64(0)
	if from == ptx.F64 || to.Bits() == 64 {
		forNaN = 1 << (to.Bits() - 1)
	}
	return d.extend(d.compute(widthOf(to), vector, func(a, _, _ uint64) uint64 {
		switch x := floatValue(a, from); {
		case math.IsNaN(x):
			return forNaN
		case x <= float64(least):
			return uint64(least)
		case x >= float64(greatest):
			return greatest
		case x < 0:
			return uint64(int64(x))
		default:
			return uint64(x)
		}
	}, v), to)
}

// floatToFloat keeps a NaN's payload when it changes precision.
func (d *decoder) floatToFloat(to ptx.Type, in floatForm) value {
	v := in.input(1)
	switch to {
	case in.t:
		if r, given := d.takeRounding("i"); given {
			return in.integral(r, v)
		}
		if in.half != ptx.NoType {
			d.takeRounding("") // it is exact
		}
		d.inst.Class = Logic // an ordinary unit applies .sat or .ftz, or widens a half
		return v
	case ptx.F64:
		return d.singleToDouble(v)
	default:
		return d.doubleToSingle(v, d.needRounding(""))
	}
}

func (d *decoder) singleToDouble(v value) value {
	return d.compute(lanes.Double, d.vector.F32ToF64, func(a, _, _ uint64) uint64 { return math.Float64bits(float64(single(a))) }, v)
}

func (d *decoder) doubleToSingle(v value, r fp.Rounding) value {
	vector := floatForm{rounding: r}.nearest(d.vector.F64ToF32)
	return d.compute(lanes.Word, vector, func(a, _, _ uint64) uint64 { return uint64(math.Float32bits(r.Narrow(double(a)))) }, v)
}
