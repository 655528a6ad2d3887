package tensor

import (
	"math"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/convert"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/float"
)

// widenMultiplicand returns a row of doubles for each element of a register. Single bits stay together.
func widenMultiplicand(d *decode.Decoder, t ptx.Type, register ir.Value) (rows []ir.Value) {
	switch t {
	case ptx.F64, ptx.B1:
		return []ir.Value{d.Resize(register, lanes.Double, false)}
	case ptx.TF32:
		return []ir.Value{float.SingleToDouble(d, d.And(register, d.Word(fp.TF32Mask)))}
	case ptx.BF16:
		return []ir.Value{float.SingleToDouble(d, float.WidenHalf(d, register, t)), float.SingleToDouble(d, d.And(register, d.Word(0xffff0000)))}
	default:
	}
	for shift := 0; shift < 32; shift += t.Bits() {
		var row ir.Value
		switch t {
		case ptx.F16:
			vector := [...]lanes.Routine{d.Routines.LowF16ToF64, d.Routines.HighF16ToF64}[shift/16]
			row = d.Compute(lanes.Double, vector, func(a, _, _ uint64) uint64 { return math.Float64bits(fp.Binary16.Value(uint16(a >> shift))) }, register)
		case ptx.E4M3, ptx.E5M2, ptx.E2M3, ptx.E3M2, ptx.E2M1, ptx.E2M1InByte:
			values := byteValues(t)
			row = d.Compute(lanes.Double, nil, func(a, _, _ uint64) uint64 { return math.Float64bits(values[uint8(a>>shift)]) }, register)
		default:
			row = integerToDouble(d, d.Extend(d.ShiftRight(register, d.Word(uint64(shift)), false), t))
		}
		rows = append(rows, row)
	}
	return rows
}

// byteValues has the value of each byte as an element of up to 8 bits.
func byteValues(t ptx.Type) *[256]float64 { return byteTables()[t] }

var byteTables = sync.OnceValue(func() map[ptx.Type]*[256]float64 {
	decoders := map[ptx.Type]func(bits uint8) float64{
		ptx.U8:         func(bits uint8) float64 { return float64(bits) },
		ptx.S8:         func(bits uint8) float64 { return float64(int8(bits)) },
		ptx.E2M1InByte: func(bits uint8) float64 { return fp.E2M1.Value(bits >> 2) },
		ptx.UE4M3:      func(bits uint8) float64 { return math.Abs(fp.E4M3.Value(bits)) },
		ptx.UE8M0:      fp.ScaleValue,
	}
	for t, format := range convert.NarrowFormats {
		decoders[t] = format.Value
	}
	tables := map[ptx.Type]*[256]float64{}
	for t, valueOf := range decoders {
		tables[t] = new([256]float64)
		for bits := range tables[t] {
			tables[t][bits] = valueOf(uint8(bits))
		}
	}
	return tables
})

func integerToDouble(d *decode.Decoder, v ir.Value) ir.Value {
	return d.Compute(lanes.Double, d.Routines.S32ToF64, func(a, _, _ uint64) uint64 { return math.Float64bits(float64(int32(a))) }, v)
}

// widenAccumulator reads C, which is operand 3, as a row of doubles for each of a lane's elements.
func widenAccumulator(d *decode.Decoder, t ptx.Type, elements int) (rows []ir.Value) {
	for _, register := range d.ReadAll(3, registersFor(elements, t), registerOf(t)) {
		switch t {
		case ptx.F32:
			rows = append(rows, float.SingleToDouble(d, register))
		case ptx.S32:
			rows = append(rows, integerToDouble(d, register))
		default:
			rows = append(rows, widenMultiplicand(d, t, register)...)
		}
	}
	return rows
}

func writeAccumulator(d *decode.Decoder, p *product, rows []ir.Value) {
	toSingle := float.Form{Decoder: d, T: ptx.F32}
	for i, row := range rows {
		switch p.d {
		case ptx.S32:
			rows[i] = d.Compute(lanes.Word, nil, func(a, _, _ uint64) uint64 {
				if p.saturate {
					return uint64(scalar.ClampTo(int64(scalar.Double(a)), 32, true))
				}
				return uint64(int64(scalar.Double(a)))
			}, row)
		case ptx.F32: // the multiplication makes a NaN canonical
			rows[i] = toSingle.Times(float.DoubleToSingle(d, row, fp.Nearest), toSingle.One())
		case ptx.F16:
			rows[i] = float.NarrowToHalf(d, float.HalfForm{Format: fp.Binary16}, float.DoubleToSingle(d, row, fp.Nearest), ptx.F32)
			if i%2 == 1 {
				rows[i/2] = d.PackHalves(rows[i-1], rows[i])
			}
		default: // a product reads across lanes, so it must not write a register that it reads
			rows[i] = d.CopyOf(row)
		}
	}
	d.WriteAll(d.Elements(0, registersFor(len(rows)*lanes.WarpSize, p.d)), registerOf(p.d), rows)
}
