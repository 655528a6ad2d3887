package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func halfTypes() []ptx.Type { return []ptx.Type{ptx.F16, ptx.F16x2, ptx.BF16, ptx.BF16x2} }

func isHalf(t ptx.Type) bool { return t >= ptx.F16 && t <= ptx.BF16x2 }

func formatOf(t ptx.Type) fp.Half {
	if t == ptx.BF16 || t == ptx.BF16x2 {
		return fp.BFloat16
	}
	return fp.Binary16
}

// halfForm is the modifiers that 16-bit instructions share.
type halfForm struct {
	format                        fp.Half
	rounding                      fp.Rounding
	flush, saturate, relu, finite bool
}

// routine picks one for the format, unless the form has modifiers.
func (f halfForm) routine(f16, bf16 lanes.Routine) lanes.Routine {
	switch f {
	case halfForm{format: fp.Binary16}:
		return f16
	case halfForm{format: fp.BFloat16}:
		return bf16
	}
	return nil
}

func (f halfForm) value(bits uint64) float64 {
	if f.flush {
		bits = uint64(f.format.Flush(uint16(bits)))
	}
	return f.format.Value(uint16(bits))
}

func (f halfForm) bits(x float64) uint64 {
	if f.saturate {
		x = fp.Saturate(x)
	}
	if f.relu && x <= 0 {
		x = 0
	}
	if f.finite {
		x = min(max(x, -f.format.Greatest()), f.format.Greatest())
	}
	if f.flush {
		return uint64(f.format.Flush(f.format.Round(x, f.rounding)))
	}
	return uint64(f.format.Round(x, f.rounding))
}

// lanewise applies a function to one number, or to each of a packed pair.
func (f halfForm) lanewise(t ptx.Type, function func(a, b, c float64) float64) scalar {
	return func(a, b, c uint64) (result uint64) {
		for shift := 0; shift < t.Bits(); shift += 16 {
			result |= f.bits(function(f.value(a>>shift), f.value(b>>shift), f.value(c>>shift))) << shift
		}
		return result
	}
}

func halfSum(a, b, _ float64) float64 { return fp.FmaToOdd(a, 1, b) }

// halfArithmetic reports whether the opcode is an operation on 16-bit numbers.
func (d *decoder) halfArithmetic(opcode string) bool {
	v := d.vector
	operation, known := map[string]struct {
		sources   int
		f16, bf16 lanes.Routine
		f         func(a, b, c float64) float64
	}{
		"add":  {2, v.AddF16x2, v.AddBF16x2, halfSum},
		"sub":  {2, v.SubF16x2, v.SubBF16x2, func(a, b, _ float64) float64 { return halfSum(a, -b, 0) }},
		"mul":  {2, v.MulF16x2, v.MulBF16x2, func(a, b, _ float64) float64 { return a * b }},
		"fma":  {3, v.FmaF16x2, v.FmaBF16x2, fp.FmaToOdd},
		"min":  {2, v.MinF16x2, v.MinBF16x2, func(a, b, _ float64) float64 { return fp.Min(a, b) }},
		"max":  {2, v.MaxF16x2, v.MaxBF16x2, func(a, b, _ float64) float64 { return fp.Max(a, b) }},
		"abs":  {1, nil, nil, func(a, _, _ float64) float64 { return math.Abs(a) }},
		"neg":  {1, nil, nil, func(a, _, _ float64) float64 { return -a }},
		"ex2":  {1, nil, nil, func(a, _, _ float64) float64 { return float64(fp.Exp2(float32(a))) }},
		"tanh": {1, nil, nil, func(a, _, _ float64) float64 { return float64(fp.Tanh(float32(a))) }},
	}[opcode]
	if !known {
		return false
	}
	d.inst.Class = Half
	d.has("rn")
	t := d.takeType(halfTypes()...)
	form := halfForm{format: formatOf(t), flush: d.has("ftz"), saturate: d.has("sat"), relu: d.has("relu")}
	vector := form.routine(operation.f16, operation.bf16)
	switch opcode {
	case "ex2", "tanh":
		d.need("approx")
		d.inst.Class = Approximate
	case "min", "max":
		if special := d.specialExtreme(opcode == "max"); special != nil {
			vector, operation.f = nil, special
		}
	}
	var sources []value
	for i := range operation.sources {
		sources = append(sources, d.source(1+i, t))
	}
	d.result(t, d.like(vector, nil, form.lanewise(t, operation.f), sources...))
	return true
}

// widenHalf converts the lower half of a word to a single, which holds every 16-bit number exactly.
func (d *decoder) widenHalf(v value, t ptx.Type) value {
	if formatOf(t) == fp.BFloat16 {
		return d.shiftLeft(v, d.word(16))
	}
	return d.like(d.vector.F16ToF32, nil, func(a, _, _ uint64) uint64 { return singleBits(float32(fp.Binary16.Value(uint16(a)))) }, v)
}

// narrowToHalf rounds a single or a double.
func (d *decoder) narrowToHalf(form halfForm, v value, from ptx.Type) value {
	var vector lanes.Routine
	if from == ptx.F32 {
		vector = form.routine(d.vector.F32ToF16, d.vector.F32ToBF16)
	}
	return d.compute(lanes.Word, vector, func(a, _, _ uint64) uint64 { return form.bits(floatValue(a, from)) }, v)
}

func (d *decoder) upperHalf(v value) value { return d.shiftRight(v, d.word(16), false) }

// packHalves needs the upper bits of low to be clear.
func (d *decoder) packHalves(low, high value) value { return d.or(low, d.shiftLeft(high, d.word(16))) }

// convertToHalf packs two sources if the destination is a pair; the first goes in the upper half.
func (d *decoder) convertToHalf(to, from ptx.Type) {
	form := halfForm{format: formatOf(to), saturate: d.has("sat"), relu: d.has("relu"), finite: d.has("satfinite")}
	in := d.floatSource(from, d.has("ftz") && from == ptx.F32)
	integral, rounded := d.takeRounding("i")
	if !rounded {
		form.rounding, _ = d.takeRounding("")
	}
	convert := func(i int) value {
		if !from.Float() {
			return d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return form.bits(fp.IntegerToOdd(signedMagnitude(a, from))) }, d.number(i, from))
		}
		v := in.input(i)
		if rounded {
			v = in.integral(integral, v)
		}
		return d.narrowToHalf(form, v, in.t)
	}
	if to.Bits() == 16 {
		d.result(to, convert(1))
	} else {
		high := convert(1)
		d.result(to, d.packHalves(convert(2), high))
	}
}
