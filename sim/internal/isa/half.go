package isa

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/fp"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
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
	format                fp.Half
	rounding              fp.Rounding
	flush, saturate, relu bool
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
	if f.flush {
		return uint64(f.format.Flush(f.format.Round(x, f.rounding)))
	}
	return uint64(f.format.Round(x, f.rounding))
}

// halfArithmetic works on one number or on a packed pair, and reports whether the opcode is such an operation.
func (d *decoder) halfArithmetic(opcode string) bool {
	operation, known := map[string]struct {
		sources int
		f       func(a, b, c float64) float64
	}{
		"add": {2, func(a, b, _ float64) float64 { return fp.FmaToOdd(a, 1, b) }},
		"sub": {2, func(a, b, _ float64) float64 { return fp.FmaToOdd(a, 1, -b) }},
		"mul": {2, func(a, b, _ float64) float64 { return a * b }},
		"fma": {3, fp.FmaToOdd},
		"min": {2, func(a, b, _ float64) float64 { return fp.Min(a, b) }},
		"max": {2, func(a, b, _ float64) float64 { return fp.Max(a, b) }},
		"abs": {1, func(a, _, _ float64) float64 { return math.Abs(a) }},
		"neg": {1, func(a, _, _ float64) float64 { return -a }},
	}[opcode]
	if !known {
		return false
	}
	d.inst.Class = Half
	d.has("rn")
	t := d.takeType(halfTypes()...)
	form := halfForm{format: formatOf(t), flush: d.has("ftz"), saturate: d.has("sat"), relu: d.has("relu")}
	var sources []value
	for i := range operation.sources {
		sources = append(sources, d.source(1+i, t))
	}
	d.result(t, d.like(nil, nil, func(a, b, c uint64) (result uint64) {
		for shift := 0; shift < t.Bits(); shift += 16 {
			result |= form.bits(operation.f(form.value(a>>shift), form.value(b>>shift), form.value(c>>shift))) << shift
		}
		return result
	}, sources...))
	return true
}

// widenHalf converts to a single, which holds every 16-bit number exactly.
func (d *decoder) widenHalf(v value, t ptx.Type) value {
	format := formatOf(t)
	return d.like(nil, nil, func(a, _, _ uint64) uint64 { return singleBits(float32(format.Value(uint16(a)))) }, v)
}

// convertToHalf packs two sources if the destination is a pair; the first goes in the upper half.
func (d *decoder) convertToHalf(to, from ptx.Type) {
	form := halfForm{format: formatOf(to), saturate: d.has("sat"), relu: d.has("relu")}
	in := d.floatSource(from, d.has("ftz"))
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
		return d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return form.bits(floatValue(a, in.t)) }, v)
	}
	if to.Bits() == 16 {
		d.result(to, convert(1))
	} else {
		d.result(to, d.or(d.shiftLeft(convert(1), d.word(16)), convert(2)))
	}
}
