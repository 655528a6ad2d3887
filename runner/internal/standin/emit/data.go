package emit

import "fmt"

// Data is a cudaDataType: how a number is kept in memory.
type Data uint32

// The types that kernels can load and store.
const (
	Single        Data = 0
	Double        Data = 1
	Half          Data = 2
	Int8          Data = 3
	Complex       Data = 4
	DoubleComplex Data = 5
	HalfComplex   Data = 6
	Int32         Data = 10
	BFloat        Data = 14
	E4M3          Data = 28
	E5M2          Data = 29
)

// Real is the type of one part of a complex type, or else the type itself.
func (d Data) Real() Data {
	if d.IsComplex() {
		return d - Complex
	}
	return d
}

// IsComplex reports whether a number has two parts.
func (d Data) IsComplex() bool { return d == Complex || d == DoubleComplex || d == HalfComplex }

// Parts is 2 for a complex type, and else 1.
func (d Data) Parts() int {
	if d.IsComplex() {
		return 2
	}
	return 1
}

// Bytes is the size of a number, or 0 if the type is unknown.
func (d Data) Bytes() int {
	switch d.Real() {
	case Double:
		return 8 * d.Parts()
	case Single, Int32:
		return 4 * d.Parts()
	case Half, BFloat:
		return 2 * d.Parts()
	case Int8, E4M3, E5M2:
		return 1
	default:
		return 0
	}
}

// Register is the type in which kernels compute with it.
func (d Data) Register() Type {
	switch d.Real() {
	case Double:
		return F64
	case Int8, Int32:
		return S32
	default:
		return F32
	}
}

// String is PTX's name for a real type, and has a c in front for a complex one.
func (d Data) String() string {
	if d.IsComplex() {
		return "c" + d.Real().String()
	}
	names := map[Data]string{Single: "f32", Double: "f64", Half: "f16", Int8: "s8", Int32: "s32", BFloat: "bf16", E4M3: "e4m3", E5M2: "e5m2"}
	if name, known := names[d]; known {
		return name
	}
	return fmt.Sprint("type ", uint32(d))
}

// raw is the register that holds a real number's bits.
func (d Data) raw() Type {
	if d.Bytes() <= 2 {
		return B16
	}
	return d.Register()
}

// widen turns a real number's bits into a value to compute with.
func (d Data) widen(raw Value) Value {
	b := raw.b
	switch d {
	case Half:
		return b.Result(F32, "cvt.f32.f16", raw)
	case BFloat:
		return b.Result(F32, "mov.b32", Vector{b.Constant(B16, 0).Copy(), raw})
	case Int8:
		return b.Result(S32, "cvt.s32.s8", raw)
	case E4M3, E5M2:
		halves := b.Registers(B16, 2)
		b.Op("mov.b32", halves, b.Result(S32, fmt.Sprintf("cvt.rn.f16x2.%sx2", d), raw))
		return Half.widen(halves[0])
	default:
		return raw
	}
}

// narrow rounds a value to a real number's bits. Types of one byte saturate.
func (d Data) narrow(v Value) Value {
	v = v.To(d.Register())
	switch d {
	case Half, BFloat:
		return v.b.Result(B16, fmt.Sprintf("cvt.rn.%s.f32", d), v)
	case Int8:
		return v.b.Result(B16, "cvt.sat.s8.s32", v)
	case E4M3, E5M2:
		return v.b.Result(B16, fmt.Sprintf("cvt.rn.satfinite.%sx2.f32", d), v, v)
	default:
		return v
	}
}

// Place is an address with a constant offset, as an operand. Its type says whether it is in shared or global memory.
type Place struct {
	base   Value
	offset int
}

// At is the place some bytes after an address.
func (v Value) At(offset int) Place { return Place{v, offset} }

func (p Place) String() string { return fmt.Sprintf("[%s+%d]", p.base, p.offset) }

func (p Place) opcode(name string, count, bytes int) string {
	space := "global"
	if p.base.Type == S32 {
		space = "shared"
	}
	if count > 1 {
		return fmt.Sprintf("%s.%s.v%d.b%d", name, space, count, 8*bytes)
	}
	return fmt.Sprintf("%s.%s.b%d", name, space, 8*bytes)
}

// LoadBits reads adjacent pieces of some bytes each. Where a condition exists and is false, they are zero instead.
func (p Place) LoadBits(t Type, count, bytes int, condition Value) Vector {
	b := p.base.b
	pieces := b.Registers(t, count)
	load := func() { b.Op(p.opcode("ld", count, bytes), pieces, p) }
	if !condition.Exists() {
		load()
		return pieces
	}
	for _, piece := range pieces {
		piece.Set(piece.Like(0))
	}
	b.When(condition, load)
	return pieces
}

// StoreBits writes adjacent pieces, unless a condition exists and is false.
func (p Place) StoreBits(pieces Vector, bytes int, condition Value) {
	b := p.base.b
	store := func() { b.Op(p.opcode("st", len(pieces), bytes), p, pieces) }
	if condition.Exists() {
		b.When(condition, store)
	} else {
		store()
	}
}

// Always is the condition of an access that has none.
var Always Value

// LoadRun reads adjacent numbers with one instruction. They may have up to 4 parts and 16 bytes, and must be aligned as one.
func (p Place) LoadRun(d Data, count int, condition Value) []Number {
	part := d.Real()
	pieces := p.LoadBits(part.raw(), count*d.Parts(), part.Bytes(), condition)
	numbers := make([]Number, count)
	for i := range numbers {
		numbers[i].Re = part.widen(pieces[i*d.Parts()])
		if d.IsComplex() {
			numbers[i].Im = part.widen(pieces[2*i+1])
		}
	}
	return numbers
}

// Load reads a number.
func (p Place) Load(d Data, condition Value) Number { return p.LoadRun(d, 1, condition)[0] }

// Store writes adjacent numbers, as LoadRun reads them. A real type keeps only their real parts.
func (p Place) Store(d Data, condition Value, numbers ...Number) {
	var pieces Vector
	for _, n := range numbers {
		pieces = append(pieces, d.Real().narrow(n.Re))
		if d.IsComplex() {
			pieces = append(pieces, d.Real().narrow(n.imaginary()))
		}
	}
	p.StoreBits(pieces, d.Real().Bytes(), condition)
}
