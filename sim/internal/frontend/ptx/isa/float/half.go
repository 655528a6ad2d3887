package float

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// HalfTypes lists the 16-bit types and their pairs.
func HalfTypes() []ptx.Type { return []ptx.Type{ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2} }

// IsHalf reports whether a type is one of HalfTypes.
func IsHalf(t ptx.Type) bool { return t >= ptx.F16 && t <= ptx.BF16x2 }

// FormatOf is the format of a 16-bit type, or of each half of a pair.
func FormatOf(t ptx.Type) fp.Half {
	if t == ptx.BF16 || t == ptx.BF16x2 {
		return fp.BFloat16
	}
	return fp.Binary16
}

// HalfForm is the modifiers that 16-bit instructions share.
type HalfForm struct {
	Format                        fp.Half
	Rounding                      fp.Rounding
	flush, Saturate, Relu, Finite bool
}

// routine picks one for the format, unless the form has modifiers.
func (f HalfForm) routine(f16, bf16 lanes.Routine) lanes.Routine {
	switch f {
	case HalfForm{Format: fp.Binary16}:
		return f16
	case HalfForm{Format: fp.BFloat16}:
		return bf16
	}
	return nil
}

func (f HalfForm) value(bits uint64) float64 {
	if f.flush {
		bits = uint64(f.Format.Flush(uint16(bits)))
	}
	return f.Format.Value(uint16(bits))
}

// Bits encodes a result, with the form's modifiers.
func (f HalfForm) Bits(x float64) uint64 {
	if f.Saturate {
		x = fp.Saturate(x)
	}
	if f.Relu && x <= 0 {
		x = 0
	}
	if f.Finite {
		x = min(max(x, -f.Format.Greatest()), f.Format.Greatest())
	}
	if f.flush {
		return uint64(f.Format.Flush(f.Format.Round(x, f.Rounding)))
	}
	return uint64(f.Format.Round(x, f.Rounding))
}

// Lanewise applies a function to one number, or to each of a packed pair.
func (f HalfForm) Lanewise(t ptx.Type, function func(a, b, c float64) float64) scalar.Func {
	return func(a, b, c uint64) (result uint64) {
		for shift := 0; shift < t.Bits(); shift += 16 {
			result |= f.Bits(function(f.value(a>>shift), f.value(b>>shift), f.value(c>>shift))) << shift
		}
		return result
	}
}

// HalfSum is a + b, in a form that rounds correctly to 16 bits.
func HalfSum(a, b, _ float64) float64 { return fp.FmaToOdd(a, 1, b) }

func halfArithmetic(d *decode.Decoder) {
	opcode := d.Syntax.Opcode
	v := d.Routines
	operation := map[string]struct {
		sources   int
		f16, bf16 lanes.Routine
		f         func(a, b, c float64) float64
	}{
		"add":  {2, v.AddF16x2, v.AddBF16x2, HalfSum},
		"sub":  {2, v.SubF16x2, v.SubBF16x2, func(a, b, _ float64) float64 { return HalfSum(a, -b, 0) }},
		"mul":  {2, v.MulF16x2, v.MulBF16x2, func(a, b, _ float64) float64 { return a * b }},
		"fma":  {3, v.FmaF16x2, v.FmaBF16x2, fp.FmaToOdd},
		"min":  {2, v.MinF16x2, v.MinBF16x2, func(a, b, _ float64) float64 { return fp.Min(a, b) }},
		"max":  {2, v.MaxF16x2, v.MaxBF16x2, func(a, b, _ float64) float64 { return fp.Max(a, b) }},
		"abs":  {1, nil, nil, func(a, _, _ float64) float64 { return math.Abs(a) }},
		"neg":  {1, nil, nil, func(a, _, _ float64) float64 { return -a }},
		"ex2":  {1, nil, nil, func(a, _, _ float64) float64 { return float64(fp.Exp2(float32(a))) }},
		"tanh": {1, nil, nil, func(a, _, _ float64) float64 { return float64(fp.Tanh(float32(a))) }},
	}[opcode]
	d.Inst.Class = exec.Half
	d.Take("rn")
	t := d.TakeType(HalfTypes()...)
	form := HalfForm{Format: FormatOf(t), flush: d.Take("ftz"), Saturate: d.Take("sat"), Relu: d.Take("relu")}
	vector := form.routine(operation.f16, operation.bf16)
	switch opcode {
	case "ex2", "tanh":
		d.Need("approx")
		d.Inst.Class = exec.Approximate
	case "min", "max":
		if special := specialExtreme(d, opcode == "max"); special != nil {
			vector, operation.f = nil, special
		}
	}
	var sources []ir.Value
	for i := range operation.sources {
		sources = append(sources, d.Source(1+i, t))
	}
	d.WriteResult(t, d.ComputeLike(vector, nil, form.Lanewise(t, operation.f), sources...))
}

// WidenHalf converts the lower half of a word to a single, which holds every 16-bit number exactly.
func WidenHalf(d *decode.Decoder, v ir.Value, t ptx.Type) ir.Value {
	if FormatOf(t) == fp.BFloat16 {
		return d.ShiftLeft(v, d.Word(16))
	}
	return d.ComputeLike(d.Routines.F16ToF32, nil, func(a, _, _ uint64) uint64 { return scalar.SingleBits(float32(fp.Binary16.Value(uint16(a)))) }, v)
}

// NarrowToHalf rounds a single or a double.
func NarrowToHalf(d *decode.Decoder, form HalfForm, v ir.Value, from ptx.Type) ir.Value {
	var vector lanes.Routine
	if from == ptx.F32 {
		vector = form.routine(d.Routines.F32ToF16, d.Routines.F32ToBF16)
	}
	return d.Compute(lanes.Word, vector, func(a, _, _ uint64) uint64 { return form.Bits(scalar.FloatValue(a, from)) }, v)
}
