package emit

import (
	"fmt"
	"math"
	"math/bits"
)

// Type is that of a register.
type Type uint8

// The types. Addresses are S64 in global memory, and S32 in shared memory.
const (
	Predicate Type = iota
	B16
	S32
	S64
	F32
	F64
	typeCount
)

func (t Type) String() string { return [...]string{"pred", "b16", "s32", "s64", "f32", "f64"}[t] }

// Bytes is the size of a value.
func (t Type) Bytes() int { return [...]int{0, 2, 4, 8, 4, 8}[t] }

// IsFloat reports whether it is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// register is how it is declared. Untyped registers suit signed, unsigned and packed operands alike.
func (t Type) register() string {
	if t == Predicate {
		return "pred"
	}
	return fmt.Sprint("b", 8*t.Bytes())
}

// Value is a register or a constant.
type Value struct {
	b    *Builder
	Type Type
	text string
}

func (v Value) String() string { return v.text }

// Exists is false for the zero Value.
func (v Value) Exists() bool { return v.b != nil }

// Int is a constant of 32 bits.
func (b *Builder) Int(n int) Value { return Value{b, S32, fmt.Sprint(n)} }

// Constant is a number of any type.
func (b *Builder) Constant(t Type, x float64) Value {
	switch t {
	case F32:
		return Value{b, t, fmt.Sprintf("0f%08X", math.Float32bits(float32(x)))}
	case F64:
		return Value{b, t, fmt.Sprintf("0d%016X", math.Float64bits(x))}
	default:
		return Value{b, t, fmt.Sprint(int64(x))}
	}
}

// Like is a constant of the value's type.
func (v Value) Like(x float64) Value { return v.b.Constant(v.Type, x) }

// Apply appends an instruction on values of this type, with this one first.
func (v Value) Apply(opcode string, others ...fmt.Stringer) Value {
	return v.b.Result(v.Type, opcode+"."+v.Type.String(), append([]fmt.Stringer{v}, others...)...)
}

// Bitwise is Apply for and, or, xor, not and shl.
func (v Value) Bitwise(opcode string, others ...fmt.Stringer) Value {
	return v.b.Result(v.Type, opcode+"."+v.Type.register(), append([]fmt.Stringer{v}, others...)...)
}

// choose picks the opcode for a float or for an integer.
func (v Value) choose(float, integer string) string {
	if v.Type.IsFloat() {
		return float
	}
	return integer
}

// Copy returns a new register with the same value, which can then be Set.
func (v Value) Copy() Value { return v.Apply("mov") }

// Set overwrites a register.
func (v Value) Set(to Value) { v.b.Op("mov."+v.Type.String(), v, to) }

// Increase adds to a register.
func (v Value) Increase(by Value) { v.b.Op("add."+v.Type.String(), v, v, by) }

// Accumulate adds a product to a register.
func (v Value) Accumulate(x, y Value) {
	v.b.Op(v.choose("fma.rn.", "mad.lo.")+v.Type.String(), v, x, y, v)
}

// Add returns v + w.
func (v Value) Add(w Value) Value { return v.Apply("add", w) }

// Sub returns v - w.
func (v Value) Sub(w Value) Value { return v.Apply("sub", w) }

// Mul returns v * w.
func (v Value) Mul(w Value) Value { return v.Apply(v.choose("mul", "mul.lo"), w) }

// MulAdd returns v * w + addend.
func (v Value) MulAdd(w, addend Value) Value { return v.Apply(v.choose("fma.rn", "mad.lo"), w, addend) }

// Div returns v / w.
func (v Value) Div(w Value) Value { return v.Apply(v.choose("div.rn", "div"), w) }

// Neg returns -v.
func (v Value) Neg() Value { return v.Apply("neg") }

// Plus adds a constant.
func (v Value) Plus(n int) Value {
	if n == 0 {
		return v
	}
	return v.Add(v.Like(float64(n)))
}

// Times multiplies by a constant.
func (v Value) Times(n int) Value {
	if n == 1 {
		return v
	}
	return v.Mul(v.Like(float64(n)))
}

// ShiftRight shifts in zeros.
func (v Value) ShiftRight(count int) Value {
	return v.b.Result(v.Type, "shr."+v.Type.register(), v, v.b.Int(count))
}

// Over divides an S32 that is not negative by a constant.
func (v Value) Over(n int) Value {
	shift := bits.Len(uint(n - 1))
	if n == 1<<shift {
		return v.ShiftRight(shift)
	}
	// The quotient is the top of a product with the rounded-up reciprocal, which is exact below 2^31.
	reciprocal := (1<<(31+shift) + n - 1) / n
	return v.b.Result(S32, "mul.hi.u32", v, v.b.Int(reciprocal)).ShiftRight(shift - 1)
}

// Modulo is the remainder of Over.
func (v Value) Modulo(n int) Value {
	if n&(n-1) == 0 {
		return v.Bitwise("and", v.b.Int(n-1))
	}
	return v.Over(n).MulAdd(v.b.Int(-n), v)
}

// Compare gives a predicate, for a comparison of PTX such as eq or ge.
func (v Value) Compare(how string, w Value) Value {
	return v.b.Result(Predicate, "setp."+how+"."+v.Type.String(), v, w)
}

// Less returns v < w.
func (v Value) Less(w Value) Value { return v.Compare("lt", w) }

// And joins two predicates.
func (v Value) And(w Value) Value { return v.Bitwise("and", w) }

// Select returns one of two values, by this predicate.
func (v Value) Select(yes, no Value) Value {
	return v.b.Result(yes.Type, "selp."+yes.Type.String(), yes, no, v)
}

// To converts a number to another type, rounding to nearest.
func (v Value) To(t Type) Value {
	var rounding string
	switch {
	case t == v.Type:
		return v
	case t.IsFloat() && (t != F64 || v.Type != F32):
		rounding = ".rn"
	case !t.IsFloat() && v.Type.IsFloat():
		rounding = ".rni"
	}
	return v.b.Result(t, fmt.Sprintf("cvt%s.%s.%s", rounding, t, v.Type), v)
}

// Index moves an address on by a number of strides.
func (v Value) Index(count, stride Value) Value { return count.To(v.Type).MulAdd(stride, v) }

// Element moves an address on by a number of elements of a constant size.
func (v Value) Element(count Value, bytes int) Value { return v.Index(count, v.Like(float64(bytes))) }
