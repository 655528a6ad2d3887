package convert

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

func decodeConvert(d *decode.Decoder) {
	wasNarrow := convertNarrow(d)
	if wasNarrow {
		return
	}
	types := append(decode.IntegerTypes(), ptx.U8, ptx.S8, ptx.F32, ptx.F64, ptx.F16, ptx.BF16)
	to := d.TakeType(append(float.HalfTypes(), types...)...)
	from := d.TakeType(types...)
	if !to.Float() && !from.Float() {
		integerToInteger(d, to, from)
		return
	}
	d.Inst.Class = exec.Convert
	if float.IsHalf(to) {
		convertToHalf(d, to, from)
		return
	}
	// A conversion to an integer saturates anyway.
	flush := float.TakeFlush(d)
	saturate := d.Take("sat")
	in := float.SourceForm(d, from, flush && from == ptx.F32)
	out := float.Form{Decoder: d, T: to, Flush: flush && to == ptx.F32, Saturate: saturate}
	switch {
	case !from.Float():
		out.Output(integerToFloat(d, to, from))
	case !to.Float():
		d.WriteResult(to, floatToInteger(d, to, in))
	default:
		out.Output(floatToFloat(d, to, in))
	}
}

// limits returns the least and the greatest value of an integer type.
func limits(t ptx.Type) (int64, uint64) {
	if t.Signed() {
		return -1 << (t.Bits() - 1), scalar.Ones(t.Bits() - 1)
	}
	return 0, scalar.Ones(t.Bits())
}

func integerToInteger(d *decode.Decoder, to, from ptx.Type) {
	v := d.ExtendedSource(1, from)
	if !d.Take("sat") {
		d.WriteResult(to, d.Extend(d.Resize(v, ir.WidthOf(to), from.Signed()), to))
		return
	}
	least, greatest := limits(to)
	d.WriteResult(to, d.Compute(ir.WidthOf(to), nil, func(a, _, _ uint64) uint64 {
		if x := scalar.SignExtend(a, scalar.LaneBits(from)); from.Signed() && x < 0 {
			return uint64(max(x, least))
		}
		return min(a, greatest)
	}, v))
}

func needRounding(d *decode.Decoder, suffix string) fp.Rounding {
	r, given := float.TakeRounding(d, suffix)
	if !given {
		d.Fail("this conversion needs a rounding modifier such as .rn%s", suffix)
	}
	return r
}

func signedMagnitude(a uint64, t ptx.Type) (magnitude uint64, negative bool) {
	if x := scalar.SignExtend(a, scalar.LaneBits(t)); t.Signed() && x < 0 {
		return uint64(-x), true
	}
	return a, false
}

func integerToFloat(d *decode.Decoder, to, from ptx.Type) ir.Value {
	r := needRounding(d, "")
	var vector lanes.Routine
	switch fitsSigned := from.Bits() < 32 || from == ptx.S32; {
	case to == ptx.F64 && fitsSigned:
		vector = d.Routines.S32ToF64
	case to == ptx.F32 && r == fp.Nearest && fitsSigned:
		vector = d.Routines.S32ToF32
	case to == ptx.F32 && r == fp.Nearest && from == ptx.U32:
		vector = d.Routines.U32ToF32
	}
	return d.Compute(ir.WidthOf(to), vector, func(a, _, _ uint64) uint64 {
		if to == ptx.F32 {
			return scalar.SingleBits(r.Narrow(fp.IntegerToOdd(signedMagnitude(a, from))))
		}
		return math.Float64bits(r.FromInteger64(signedMagnitude(a, from)))
	}, d.ExtendedSource(1, from))
}

func floatToInteger(d *decode.Decoder, to ptx.Type, in float.Form) ir.Value {
	v, from := in.Input(1), in.T
	if r := needRounding(d, "i"); r != fp.TowardZero {
		v = in.Integral(r, v)
	}
	var vector lanes.Routine
	if to == ptx.S32 && from == ptx.F32 {
		vector = d.Routines.F32ToS32
	}
	least, greatest := limits(to)
	forNaN := uint64(0)
	if from == ptx.F64 || to.Bits() == 64 {
		forNaN = 1 << (to.Bits() - 1)
	}
	return d.Extend(d.Compute(ir.WidthOf(to), vector, func(a, _, _ uint64) uint64 {
		switch x := scalar.FloatValue(a, from); {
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
func floatToFloat(d *decode.Decoder, to ptx.Type, in float.Form) ir.Value {
	v := in.Input(1)
	switch to {
	case in.T:
		if r, given := float.TakeRounding(d, "i"); given {
			return in.Integral(r, v)
		}
		if in.Half != ptx.NoType {
			float.TakeRounding(d, "") // it is exact
		}
		d.Inst.Class = exec.Logic // an ordinary unit applies .sat or .ftz, or widens a half
		return v
	case ptx.F64:
		return float.SingleToDouble(d, v)
	default:
		return float.DoubleToSingle(d, v, needRounding(d, ""))
	}
}

// convertToHalf packs two sources if the destination is a pair; the first goes in the upper half.
func convertToHalf(d *decode.Decoder, to, from ptx.Type) {
	form := float.HalfForm{Format: float.FormatOf(to), Saturate: d.Take("sat"), Relu: d.Take("relu"), Finite: d.Take("satfinite")}
	in := float.SourceForm(d, from, d.Take("ftz") && from == ptx.F32)
	integral, rounded := float.TakeRounding(d, "i")
	if !rounded {
		form.Rounding, _ = float.TakeRounding(d, "")
	}
	convert := func(i int) ir.Value {
		if !from.Float() {
			return d.Compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return form.Bits(fp.IntegerToOdd(signedMagnitude(a, from))) }, d.ExtendedSource(i, from))
		}
		v := in.Input(i)
		if rounded {
			v = in.Integral(integral, v)
		}
		return float.NarrowToHalf(d, form, v, in.T)
	}
	if to.Bits() == 16 {
		d.WriteResult(to, convert(1))
	} else {
		high := convert(1)
		d.WriteResult(to, d.PackHalves(convert(2), high))
	}
}
