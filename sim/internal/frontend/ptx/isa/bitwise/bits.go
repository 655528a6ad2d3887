package bitwise

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

func logic(d *decode.Decoder) {
	opcode := d.Syntax.Opcode
	t := d.TakeType(append(decode.BitTypes(), ptx.Pred)...)
	switch opcode {
	case "not":
		d.WriteResult(t, d.Not(d.Source(1, t)))
	case "cnot":
		d.WriteResult(t, d.Compute(ir.WidthOf(t), nil, func(a, _, _ uint64) uint64 { return scalar.Truth(a&scalar.Ones(t.Bits()) == 0) }, d.Source(1, t)))
	default:
		d.WriteResult(t, d.Combine(opcode, d.Source(1, t), d.Source(2, t)))
	}
}

func lookUpLogic(d *decode.Decoder) {
	t := d.TakeType(ptx.B32)
	table := d.Immediate(4, math.MaxUint64)
	result := d.ComputeLike(nil, nil, func(a, b, c uint64) (result uint64) {
		for row := range uint64(8) {
			// x ^ (bit - 1) is x if the bit is set, else its complement.
			result |= -(table >> row & 1) & (a ^ (row>>2 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
		}
		return result
	}, d.Source(1, t), d.Source(2, t), d.Source(3, t))
	if operation := d.TakeOneOf("or", "and"); operation != "" {
		d.WritePair(t, result, d.Combine(operation, d.CompareIntegers("ne", t, result, d.Word(0)), d.Source(5, ptx.Pred)))
	} else {
		d.WriteResult(t, result)
	}
}

func shift(d *decode.Decoder) {
	right := d.Syntax.Opcode == "shr"
	t := d.TakeType(append(decode.IntegerTypes(), decode.BitTypes()...)...)
	if right {
		d.WriteResult(t, d.ShiftRight(d.ExtendedSource(1, t), d.Source(2, ptx.U32), t.Signed()))
	} else {
		d.WriteResult(t, d.ShiftLeft(d.Source(1, t), d.Source(2, ptx.U32)))
	}
}

func funnelShift(d *decode.Decoder) {
	t := d.TakeType(ptx.B32)
	left := d.Need("l", "r") == "l"
	low := d.Source(1, t)
	high := d.Source(2, t)
	count := d.Source(3, t)
	if d.Need("clamp", "wrap") == "clamp" {
		count = d.Extreme(ptx.U32, false, count, d.Word(32))
	} else {
		count = d.And(count, d.Word(31))
	}
	up := count
	down := d.Subtract(d.Word(32), count)
	if !left {
		up, down = down, up
	}
	d.WriteResult(t, d.Or(d.ShiftLeft(high, up), d.ShiftRight(low, down, false)))
}

func countBits(d *decode.Decoder) {
	opcode := d.Syntax.Opcode
	t := d.TakeType(ptx.B32, ptx.B64)
	a := d.Source(1, t)
	size := t.Bits()
	switch opcode {
	case "popc":
		d.WriteResult(ptx.U32, d.Compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }, a))
	case "clz":
		d.WriteResult(ptx.U32, d.Compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return uint64(size - bits.Len64(a)) }, a))
	default:
		d.WriteResult(t, d.ComputeLike(nil, nil, func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - size) }, a))
	}
}

func findBit(d *decode.Decoder) {
	asShift := d.Take("shiftamt")
	t := d.TakeType(ptx.U32, ptx.U64, ptx.S32, ptx.S64)
	d.WriteResult(ptx.U32, d.Compute(lanes.Word, nil, func(a, _, _ uint64) uint64 {
		if x := scalar.SignExtend(a, t.Bits()); t.Signed() && x < 0 {
			a = uint64(^x)
		}
		if a != 0 && asShift {
			return uint64(t.Bits() - bits.Len64(a))
		}
		return uint64(bits.Len64(a) - 1)
	}, d.Source(1, t)))
}
