package exec

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// widenMultiplicand returns a row of doubles for each element of a register. Single bits stay together.
func (d *decoder) widenMultiplicand(t ptx.Type, register value) (rows []value) {
	switch t {
	case ptx.F64, ptx.B1:
		return []value{d.resize(register, lanes.Double, false)}
	case ptx.TF32:
		return []value{d.singleToDouble(d.and(register, d.word(fp.TF32Mask)))}
	case ptx.BF16:
		return []value{d.singleToDouble(d.widenHalf(register, t)), d.singleToDouble(d.and(register, d.word(0xffff0000)))}
	default:
	}
	for shift := 0; shift < 32; shift += t.Bits() {
		var row value
		switch t {
		case ptx.F16:
			vector := [...]lanes.Routine{d.vector.LowF16ToF64, d.vector.HighF16ToF64}[shift/16]
			row = d.compute(lanes.Double, vector, func(a, _, _ uint64) uint64 { return math.Float64bits(fp.Binary16.Value(uint16(a >> shift))) }, register)
		case ptx.E4M3, ptx.E5M2:
			row = d.compute(lanes.Double, nil, func(a, _, _ uint64) uint64 { return math.Float64bits(quarterOf(t).Value(uint8(a >> shift))) }, register)
		default:
			row = d.integerToDouble(d.extend(d.shiftRight(register, d.word(uint64(shift)), false), t))
		}
		rows = append(rows, row)
	}
	return rows
}

func (d *decoder) integerToDouble(v value) value {
	return d.compute(lanes.Double, d.vector.S32ToF64, func(a, _, _ uint64) uint64 { return math.Float64bits(float64(int32(a))) }, v)
}

// widenAccumulator reads C, which is operand 3, as a row of doubles for each of a lane's elements.
func (d *decoder) widenAccumulator(t ptx.Type, elements int) (rows []value) {
	for _, register := range d.readAll(3, registersFor(elements, t), registerOf(t)) {
		switch t {
		case ptx.F32:
			rows = append(rows, d.singleToDouble(register))
		case ptx.S32:
			rows = append(rows, d.integerToDouble(register))
		default:
			rows = append(rows, d.widenMultiplicand(t, register)...)
		}
	}
	return rows
}

func (d *decoder) writeAccumulator(p *product, rows []value) {
	toSingle := floatForm{decoder: d, t: ptx.F32}
	for i, row := range rows {
		switch p.d {
		case ptx.S32:
			rows[i] = d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 {
				if p.saturate {
					return uint64(clampTo(int64(double(a)), 32, true))
				}
				return uint64(int64(double(a)))
			}, row)
		case ptx.F32: // the multiplication makes a NaN canonical
			rows[i] = toSingle.times(d.doubleToSingle(row, fp.Nearest), toSingle.one())
		case ptx.F16:
			if rows[i] = d.narrowToHalf(halfForm{format: fp.Binary16}, d.doubleToSingle(row, fp.Nearest), ptx.F32); i%2 == 1 {
				rows[i/2] = d.packHalves(rows[i-1], rows[i])
			}
		default: // a product reads across lanes, so it must not write a register that it reads
			rows[i] = d.copyOf(row)
		}
	}
	d.writeAll(d.elements(0, registersFor(len(rows)*lanes.WarpSize, p.d)), registerOf(p.d), rows)
}
