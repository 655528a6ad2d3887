package exec

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Integers of 16 bits are extended, computed as 32, and cut down by whoever reads them.

func laneBits(t ptx.Type) int { return max(t.Bits(), 32) }

func (d *decoder) add(a, b value) value {
	return d.like(d.vector.Add32, d.vector.Add64, func(a, b, _ uint64) uint64 { return a + b }, a, b)
}

func (d *decoder) subtract(a, b value) value {
	return d.like(d.vector.Sub32, d.vector.Sub64, func(a, b, _ uint64) uint64 { return a - b }, a, b)
}

func (d *decoder) multiply(a, b value) value {
	return d.like(d.vector.Mul32, d.vector.Mul64, func(a, b, _ uint64) uint64 { return a * b }, a, b)
}

func (d *decoder) addSaturated(a, b value, sign int64) value {
	return d.like(nil, nil, func(a, b, _ uint64) uint64 {
		return uint64(min(max(int64(int32(a))+sign*int64(int32(b)), math.MinInt32), math.MaxInt32))
	}, a, b)
}

func (d *decoder) integerAdd(subtract, carryIn bool) {
	d.inst.Class = IntAdd
	t := d.takeType(integerTypes()...)
	a, b := d.source(1, t), d.source(2, t)
	switch carryOut := t.Bits() >= 32 && d.has("cc"); {
	case carryIn || carryOut:
		d.addWithCarry(t, a, b, subtract, carryIn, carryOut)
	case t == ptx.S32 && d.has("sat"):
		d.result(t, d.addSaturated(a, b, 1-2*int64(truth(subtract))))
	case subtract:
		d.result(t, d.subtract(a, b))
	default:
		d.result(t, d.add(a, b))
	}
}

// addWithCarry keeps the flag as the hardware does: after a subtraction it is set if there was no borrow.
func (d *decoder) addWithCarry(t ptx.Type, a, b value, subtract, carryIn, carryOut bool) {
	flag := &ptx.Operand{Kind: ptx.RegisterOperand, Index: int(d.function.endRegister - d.function.firstRegister - 1)}
	carry := d.constant(lanes.Bit, truth(subtract))
	if carryIn {
		carry = d.read(flag, ptx.Pred)
	}
	if subtract {
		b = d.not(b)
	}
	sum := d.compute(widthOf(t), nil, func(a, b, c uint64) uint64 { return a + b + c }, a, b, carry)
	if carryOut {
		d.write(flag, ptx.Pred, d.compute(lanes.Bit, nil, func(a, b, c uint64) uint64 {
			total, overflow := bits.Add64(a, b, c)
			return overflow | total>>t.Bits()
		}, a, b, carry))
	}
	d.result(t, sum)
}

// product decodes the part that mul and mad share, and returns its type.
func (d *decoder) product(t ptx.Type, part string) (value, ptx.Type) {
	a, b := d.number(1, t), d.number(2, t)
	switch {
	case part == "lo":
		return d.multiply(a, b), t
	case part == "wide" && t.Bits() == 64:
		return d.fail("there is no wide product of 64-bit integers"), t
	case part == "wide" && t.Bits() == 16:
		return d.multiply(a, b), t + 1
	case part == "wide" && t.Signed():
		return d.compute(lanes.Double, d.vector.MulWideS32, func(a, b, _ uint64) uint64 { return uint64(int64(int32(a)) * int64(int32(b))) }, a, b), ptx.S64
	case part == "wide":
		return d.compute(lanes.Double, d.vector.MulWideU32, func(a, b, _ uint64) uint64 { return a * b }, a, b), ptx.U64
	}
	return d.multiplyHigh(t, a, b), t
}

func (d *decoder) multiplyHigh(t ptx.Type, a, b value) value {
	switch t {
	case ptx.S32:
		return d.like(d.vector.MulHighS32, nil, func(a, b, _ uint64) uint64 { return uint64(int64(int32(a)) * int64(int32(b)) >> 32) }, a, b)
	case ptx.U32:
		return d.like(d.vector.MulHighU32, nil, func(a, b, _ uint64) uint64 { return a * b >> 32 }, a, b)
	case ptx.S64, ptx.U64:
		return d.like(nil, nil, func(a, b, _ uint64) uint64 {
			high, _ := bits.Mul64(a, b)
			if t.Signed() {
				high -= a>>63*b + b>>63*a
			}
			return high
		}, a, b)
	default:
		return d.shiftRight(d.multiply(a, b), d.word(16), false)
	}
}

func (d *decoder) integerMul() {
	d.inst.Class = IntMul
	product, t := d.product(d.takeType(integerTypes()...), d.need("lo", "hi", "wide"))
	d.result(t, product)
}

func (d *decoder) integerMad(carryIn bool) {
	d.inst.Class = IntMad
	t, half := d.takeType(integerTypes()...), d.need("lo", "hi", "wide")
	carryOut := t.Bits() >= 32 && d.has("cc")
	if half == "lo" && !carryIn && !carryOut {
		d.result(t, d.like(d.vector.MulAdd32, d.vector.MulAdd64, func(a, b, c uint64) uint64 { return a*b + c },
			d.source(1, t), d.source(2, t), d.source(3, t)))
		return
	}
	if half == "wide" && t.Bits() == 32 && !carryIn && !carryOut {
		word := part{0, 32, t.Signed()}
		d.result(t+1, d.compute(lanes.Double, d.wideSum(t), func(a, b, c uint64) uint64 { return uint64(word.of(a)*word.of(b)) + c }, d.source(1, t), d.source(2, t), d.source(3, t+1)))
		return
	}
	product, t := d.product(t, half)
	switch addend := d.source(3, t); {
	case carryIn || carryOut:
		d.addWithCarry(t, product, addend, false, carryIn, carryOut)
	case t == ptx.S32 && half == "hi" && d.has("sat"):
		d.result(t, d.addSaturated(product, addend, 1))
	default:
		d.result(t, d.add(product, addend))
	}
}

func (d *decoder) multiply24(accumulate bool) {
	d.inst.Class = IntMul
	t, shift := d.takeType(ptx.U32, ptx.S32), 16*truth(d.need("lo", "hi") == "hi")
	result := d.like(nil, nil, func(a, b, _ uint64) uint64 {
		if t.Signed() {
			return uint64(signExtend(a, 24) * signExtend(b, 24) >> shift)
		}
		return (a & ones(24)) * (b & ones(24)) >> shift
	}, d.source(1, t), d.source(2, t))
	if accumulate {
		d.inst.Class = IntMad
		if t.Signed() && shift != 0 && d.has("sat") {
			result = d.addSaturated(result, d.source(3, t), 1)
		} else {
			result = d.add(result, d.source(3, t))
		}
	}
	d.result(t, result)
}

// integerDiv gives all ones for a quotient or a remainder by zero, as the assembler's expansion does. PTX leaves both unspecified.
func (d *decoder) integerDiv(remainder bool) {
	d.inst.Class = IntDiv
	t := d.takeType(integerTypes()...)
	a, b, n := d.number(1, t), d.number(2, t), laneBits(t)
	vector := d.vector.DivU32
	if t.Signed() {
		vector = d.vector.DivS32
	}
	result := d.like(vector, nil, func(a, b, _ uint64) uint64 {
		switch {
		case b == 0:
			return math.MaxUint64
		case t.Signed():
			return uint64(signExtend(a, n) / signExtend(b, n))
		default:
			return a / b
		}
	}, a, b)
	if remainder {
		result = d.subtract(a, d.multiply(result, b))
		if zero := d.constant(widthOf(t), 0); d.values[b].kind != constantValue || b == zero {
			result = d.choose(d.compareIntegers("eq", t, b, zero), d.constant(widthOf(t), math.MaxUint64), result)
		}
	}
	d.result(t, result)
}
