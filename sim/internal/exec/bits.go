package exec

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func (d *decoder) and(a, b value) value {
	return d.like(d.vector.And32, d.vector.And64, func(a, b, _ uint64) uint64 { return a & b }, a, b)
}

func (d *decoder) or(a, b value) value {
	return d.like(d.vector.Or32, d.vector.Or64, func(a, b, _ uint64) uint64 { return a | b }, a, b)
}

func (d *decoder) xor(a, b value) value {
	return d.like(d.vector.Xor32, d.vector.Xor64, func(a, b, _ uint64) uint64 { return a ^ b }, a, b)
}

func (d *decoder) not(a value) value { return d.xor(a, d.constant(d.width(a), math.MaxUint64)) }

func (d *decoder) combine(operation string, a, b value) value {
	switch operation {
	case "and":
		return d.and(a, b)
	case "or":
		return d.or(a, b)
	default:
		return d.xor(a, b)
	}
}

func (d *decoder) logic(opcode string) {
	t := d.takeType(append(bitTypes(), ptx.Pred)...)
	switch opcode {
	case "not":
		d.result(t, d.not(d.source(1, t)))
	case "cnot":
		d.result(t, d.compute(widthOf(t), nil, func(a, _, _ uint64) uint64 { return truth(a&ones(t.Bits()) == 0) }, d.source(1, t)))
	default:
		d.result(t, d.combine(opcode, d.source(1, t), d.source(2, t)))
	}
}

func (d *decoder) lookUpLogic() {
	t, table := d.takeType(ptx.B32), d.immediate(4, math.MaxUint64)
	result := d.like(nil, nil, func(a, b, c uint64) (result uint64) {
		for row := range uint64(8) {
			// x ^ (bit - 1) is x if the bit is set, else its complement.
			result |= -(table >> row & 1) & (a ^ (row>>2 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
		}
		return result
	}, d.source(1, t), d.source(2, t), d.source(3, t))
	if operation := d.oneOf("or", "and"); operation != "" {
		d.writePair(t, result, d.combine(operation, d.compareIntegers("ne", t, result, d.word(0)), d.source(5, ptx.Pred)))
	} else {
		d.result(t, result)
	}
}

func (d *decoder) shiftLeft(a, count value) value {
	return d.like(d.vector.ShiftLeft32, d.vector.ShiftLeft64, func(a, n, _ uint64) uint64 { return a << n }, a, count)
}

func (d *decoder) shiftRight(a, count value, signed bool) value {
	if !signed {
		return d.like(d.vector.ShiftRightU32, d.vector.ShiftRightU64, func(a, n, _ uint64) uint64 { return a >> n }, a, count)
	}
	size := 32 << truth(d.width(a) == lanes.Double)
	return d.like(d.vector.ShiftRightS32, d.vector.ShiftRightS64, func(a, n, _ uint64) uint64 { return uint64(signExtend(a, size) >> n) }, a, count)
}

func (d *decoder) shift(right bool) {
	t := d.takeType(append(integerTypes(), bitTypes()...)...)
	if right {
		d.result(t, d.shiftRight(d.number(1, t), d.source(2, ptx.U32), t.Signed()))
	} else {
		d.result(t, d.shiftLeft(d.source(1, t), d.source(2, ptx.U32)))
	}
}

func (d *decoder) funnelShift() {
	t, left := d.takeType(ptx.B32), d.need("l", "r") == "l"
	low, high, count := d.source(1, t), d.source(2, t), d.source(3, t)
	if d.need("clamp", "wrap") == "clamp" {
		count = d.extreme(ptx.U32, false, count, d.word(32))
	} else {
		count = d.and(count, d.word(31))
	}
	up, down := count, d.subtract(d.word(32), count)
	if !left {
		up, down = down, up
	}
	d.result(t, d.or(d.shiftLeft(high, up), d.shiftRight(low, down, false)))
}

func (d *decoder) countBits(opcode string) {
	t := d.takeType(ptx.B32, ptx.B64)
	a, size := d.source(1, t), t.Bits()
	switch opcode {
	case "popc":
		d.result(ptx.U32, d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a)) }, a))
	case "clz":
		d.result(ptx.U32, d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return uint64(size - bits.Len64(a)) }, a))
	default:
		d.result(t, d.like(nil, nil, func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - size) }, a))
	}
}

func (d *decoder) findBit() {
	asShift, t := d.has("shiftamt"), d.takeType(ptx.U32, ptx.U64, ptx.S32, ptx.S64)
	d.result(ptx.U32, d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 {
		if x := signExtend(a, t.Bits()); t.Signed() && x < 0 {
			a = uint64(^x)
		}
		if a != 0 && asShift {
			return uint64(t.Bits() - bits.Len64(a))
		}
		return uint64(bits.Len64(a) - 1)
	}, d.source(1, t)))
}
