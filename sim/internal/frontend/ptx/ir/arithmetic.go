package ir

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// These are the integer operations that instructions of every family are made of. Each works at the width of its
// first operand.

// Add returns a + b.
func (bld Builder) Add(a, b Value) Value {
	return bld.ComputeLike(bld.Routines.Add32, bld.Routines.Add64, func(a, b, _ uint64) uint64 { return a + b }, a, b)
}

// Subtract returns a - b.
func (bld Builder) Subtract(a, b Value) Value {
	return bld.ComputeLike(bld.Routines.Sub32, bld.Routines.Sub64, func(a, b, _ uint64) uint64 { return a - b }, a, b)
}

// Multiply returns the lower half of a * b.
func (bld Builder) Multiply(a, b Value) Value {
	return bld.ComputeLike(bld.Routines.Mul32, bld.Routines.Mul64, func(a, b, _ uint64) uint64 { return a * b }, a, b)
}

// And returns a & b.
func (bld Builder) And(a, b Value) Value {
	return bld.ComputeLike(bld.Routines.And32, bld.Routines.And64, func(a, b, _ uint64) uint64 { return a & b }, a, b)
}

// Or returns a | b.
func (bld Builder) Or(a, b Value) Value {
	return bld.ComputeLike(bld.Routines.Or32, bld.Routines.Or64, func(a, b, _ uint64) uint64 { return a | b }, a, b)
}

// Xor returns a ^ b.
func (bld Builder) Xor(a, b Value) Value {
	return bld.ComputeLike(bld.Routines.Xor32, bld.Routines.Xor64, func(a, b, _ uint64) uint64 { return a ^ b }, a, b)
}

// Not returns the complement of a.
func (bld Builder) Not(a Value) Value {
	return bld.Xor(a, bld.Constant(bld.Width(a), math.MaxUint64))
}

// Combine is And, Or or Xor, by its name in PTX.
func (bld Builder) Combine(operation string, a, b Value) Value {
	switch operation {
	case "and":
		return bld.And(a, b)
	case "or":
		return bld.Or(a, b)
	default:
		return bld.Xor(a, b)
	}
}

// ShiftLeft returns a << count. The count is a word.
func (bld Builder) ShiftLeft(a, count Value) Value {
	return bld.ComputeLike(bld.Routines.ShiftLeft32, bld.Routines.ShiftLeft64, func(a, n, _ uint64) uint64 { return a << n }, a, count)
}

// ShiftRight returns a >> count. The count is a word.
func (bld Builder) ShiftRight(a, count Value, signed bool) Value {
	r := bld.Routines
	if !signed {
		return bld.ComputeLike(r.ShiftRightU32, r.ShiftRightU64, func(a, n, _ uint64) uint64 { return a >> n }, a, count)
	}
	size := 32
	if bld.Width(a) == lanes.Double {
		size = 64
	}
	return bld.ComputeLike(r.ShiftRightS32, r.ShiftRightS64, func(a, n, _ uint64) uint64 { return uint64(scalar.SignExtend(a, size) >> n) }, a, count)
}

// Select returns yes where a predicate holds, and no elsewhere.
func (bld Builder) Select(condition, yes, no Value) Value {
	choose := func(a, b, c uint64) uint64 { return a&-c | b&(c-1) }
	return bld.ComputeLike(bld.Routines.Select32, bld.Routines.Select64, choose, yes, no, condition)
}

// Extreme returns the least or the greatest of two integers of a type.
func (bld Builder) Extreme(t ptx.Type, greatest bool, a, b Value) Value {
	r := bld.Routines
	routines := [2][2]lanes.Routine{{r.MinU32, r.MaxU32}, {r.MinS32, r.MaxS32}}
	return bld.ComputeLike(routines[scalar.Truth(t.Signed())][scalar.Truth(greatest)], nil, scalar.ExtremeOf(t, greatest), a, b)
}

// Extend fills the unspecified bits of a narrow integer with zeros or its sign.
func (bld Builder) Extend(v Value, t ptx.Type) Value {
	if t.Bits() >= 32 {
		return v
	}
	if t.Signed() {
		spare := bld.Word(uint64(32 - t.Bits()))
		return bld.ShiftRight(bld.ShiftLeft(v, spare), spare, true)
	}
	return bld.And(v, bld.Word(scalar.Ones(t.Bits())))
}

// Resize truncates or extends between the two widths of lane.
func (bld Builder) Resize(v Value, width lanes.Width, signed bool) Value {
	switch {
	case bld.Width(v) == width:
		return v
	case width == lanes.Word:
		return bld.Compute(width, bld.Routines.Low32, scalar.Identity, v)
	case signed:
		return bld.Compute(width, bld.Routines.ExtendS32, func(a, _, _ uint64) uint64 { return uint64(int32(a)) }, v)
	default:
		return bld.Compute(width, bld.Routines.ExtendU32, scalar.Identity, v)
	}
}

// UpperHalf returns the upper 16 bits of a word.
func (bld Builder) UpperHalf(v Value) Value { return bld.ShiftRight(v, bld.Word(16), false) }

// PackHalves makes a word of two halves. The upper bits of low must be clear.
func (bld Builder) PackHalves(low, high Value) Value {
	return bld.Or(low, bld.ShiftLeft(high, bld.Word(16)))
}
