// Package x86 encodes the x86-64 instructions that compiled kernels use. Operands are in Intel's order.
package x86

import (
	"encoding/binary"
	"math/bits"
)

// Register is a general register or a vector one, as the instruction says.
type Register uint8

// The general registers.
const (
	RAX Register = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// Registers is how many there are of each kind.
const Registers = 16

type operandKind uint8

const (
	noOperand operandKind = iota
	registerOperand
	memoryOperand
	constantOperand // in the pool that follows the code
	immediateOperand
)

// Operand is a register, a place in memory or an immediate. The zero value is none.
type Operand struct {
	kind        operandKind
	base, index Register
	scale       uint8 // 0 without an index
	number      int32 // a displacement, an immediate, or an offset in the pool
}

// Reg is a register as an operand.
func Reg(r Register) Operand { return Operand{kind: registerOperand, base: r} }

// Mem is the memory at a register plus a displacement.
func Mem(base Register, displacement int) Operand {
	return Operand{kind: memoryOperand, base: base, number: int32(displacement)}
}

// Imm is an immediate, which is cut to the size that the instruction takes.
func Imm(value int) Operand { return Operand{kind: immediateOperand, number: int32(value)} }

// Plus is the memory so many bytes further on.
func (o Operand) Plus(bytes int) Operand {
	o.number += int32(bytes)
	return o
}

// Indexed adds a register times 1, 2, 4 or 8 to an address.
func (o Operand) Indexed(index Register, scale int) Operand {
	o.index, o.scale = index, uint8(scale)
	return o
}

// IsNone reports whether o is the zero value.
func (o Operand) IsNone() bool { return o.kind == noOperand }

// Label is a place in the code. It may be jumped to before it is bound.
type Label int

// Condition is what a jump asks of the flags.
type Condition uint8

// The conditions. Below and Above compare without a sign, and Less and Greater with one.
const (
	Overflow   Condition = 0x0
	Below      Condition = 0x2
	Zero       Condition = 0x4
	NotZero    Condition = 0x5
	Above      Condition = 0x7
	Less       Condition = 0xc
	NotLess    Condition = 0xd
	NotGreater Condition = 0xe
	Greater    Condition = 0xf
	Always     Condition = 0xff
)

// VectorBytes is the size of a vector register, and of a constant.
const VectorBytes = 32

// Constant is a vector's worth of read-only data.
type Constant [VectorBytes / 4]uint32

// reference is a 32-bit field at some offset in the code, which is to have the distance from the end of its instruction to a target.
type reference struct{ at, end, target int }

// Assembler collects code and its constants. The result can be placed at any address that is aligned for a vector.
type Assembler struct {
	code            []byte
	labels          []int
	jumps, poolUses []reference
	pool            []Constant
	pooled          map[Constant]int
	instructions    int
}

// Instructions counts those that have been emitted, apart from jumps and returns.
func (a *Assembler) Instructions() int { return a.instructions }

// NewLabel returns a label that has yet to be bound.
func (a *Assembler) NewLabel() Label {
	a.labels = append(a.labels, -1)
	return Label(len(a.labels) - 1)
}

// Bind puts a label before the next instruction.
func (a *Assembler) Bind(l Label) { a.labels[l] = len(a.code) }

// Here returns a new label that is bound before the next instruction.
func (a *Assembler) Here() Label {
	l := a.NewLabel()
	a.Bind(l)
	return l
}

// Jump goes to a label if a condition holds.
func (a *Assembler) Jump(when Condition, to Label) {
	if when == Always {
		a.code = append(a.code, 0xe9, 0, 0, 0, 0)
	} else {
		a.code = append(a.code, 0x0f, 0x80|byte(when), 0, 0, 0, 0)
	}
	a.jumps = append(a.jumps, reference{len(a.code) - 4, len(a.code), int(to)})
}

// Call calls the code at a label.
func (a *Assembler) Call(to Label) {
	a.code = append(a.code, 0xe8, 0, 0, 0, 0)
	a.jumps = append(a.jumps, reference{len(a.code) - 4, len(a.code), int(to)})
}

// LoadStart puts the address at which the code begins in a register.
func (a *Assembler) LoadStart(into Register) {
	a.Emit(LEA.Wide(), Reg(into), Operand{kind: constantOperand})
	a.poolUses = a.poolUses[:len(a.poolUses)-1]
	binary.LittleEndian.PutUint32(a.code[len(a.code)-4:], uint32(-len(a.code)))
}

// SetImmediate replaces the 32-bit immediate of the instruction just before a label.
func (a *Assembler) SetImmediate(after Label, value int) {
	binary.LittleEndian.PutUint32(a.code[a.labels[after]-4:], uint32(value))
}

// Offset is how far a bound label is from the start of the code.
func (a *Assembler) Offset(l Label) int { return a.labels[l] }

// Return ends a function.
func (a *Assembler) Return() { a.code = append(a.code, 0xc3) }

// constant returns the memory of some data, which is stored only once.
func (a *Assembler) constant(c Constant) Operand {
	offset, known := a.pooled[c]
	if !known {
		if a.pooled == nil {
			a.pooled = map[Constant]int{}
		}
		offset = len(a.pool) * VectorBytes
		a.pooled[c] = offset
		a.pool = append(a.pool, c)
	}
	return Operand{kind: constantOperand, number: int32(offset)}
}

// Table returns the memory of a constant whose words are a function of their index.
func (a *Assembler) Table(word func(i int) uint32) Operand {
	var c Constant
	for i := range c {
		c[i] = word(i)
	}
	return a.constant(c)
}

// Splat64 is Table for a number that fills every 64 bits.
func (a *Assembler) Splat64(value uint64) Operand {
	return a.Table(func(i int) uint32 { return uint32(value >> (i % 2 * 32)) })
}

// Splat32 is Table for a number that fills every word.
func (a *Assembler) Splat32(value uint32) Operand { return a.Table(func(int) uint32 { return value }) }

// Finish returns the code, followed by its constants.
func (a *Assembler) Finish() []byte {
	const trap = 0xcc
	for len(a.code)%VectorBytes != 0 {
		a.code = append(a.code, trap)
	}
	for _, r := range a.jumps {
		binary.LittleEndian.PutUint32(a.code[r.at:], uint32(a.labels[r.target]-r.end))
	}
	for _, r := range a.poolUses {
		binary.LittleEndian.PutUint32(a.code[r.at:], uint32(len(a.code)+r.target-r.end))
	}
	for _, c := range a.pool {
		for _, word := range c {
			a.code = binary.LittleEndian.AppendUint32(a.code, word)
		}
	}
	return a.code
}

// Emit adds an instruction.
func (a *Assembler) Emit(op Op, operands ...Operand) {
	reg, extra := Register(op.digit), Register(0)
	var rm Operand
	var immediate []byte
	var room [4]byte
	for i, field := range op.fields {
		switch field {
		case inReg:
			reg = operands[i].base
		case inVEX:
			extra = operands[i].base
		case inRM, inRMRegister:
			rm = operands[i]
		case inImm8:
			immediate = append(room[:0], byte(operands[i].number))
		case inImm32:
			immediate = binary.LittleEndian.AppendUint32(room[:0], uint32(operands[i].number))
		case inImmRegister:
			immediate = append(room[:0], byte(operands[i].base)<<4)
		case noField:
		}
	}
	a.instructions++
	extensions := byte(reg>>3<<2 | rm.index>>3<<1 | rm.base>>3)
	if op.flags&vex != 0 {
		a.vexPrefix(op, extensions, extra)
	} else {
		a.legacyPrefix(op, extensions)
	}
	a.code = append(a.code, op.code)
	a.modRM(reg, rm, len(immediate))
	a.code = append(a.code, immediate...)
}

// vexPrefix takes the fourth bits of the register, the index and the base, as REX would have them.
func (a *Assembler) vexPrefix(op Op, extensions byte, extra Register) {
	last := ^byte(extra)&15<<3 | op.flags.bit(long)<<2 | byte(op.prefix)
	if op.space == space0F && extensions&3 == 0 && op.flags&wide == 0 {
		a.code = append(a.code, 0xc5, ^extensions&4<<5|last)
	} else {
		a.code = append(a.code, 0xc4, ^extensions&7<<5|byte(op.space), op.flags.bit(wide)<<7|last)
	}
}

func (a *Assembler) legacyPrefix(op Op, extensions byte) {
	if op.prefix != noPrefix {
		a.code = append(a.code, [...]byte{prefix66: 0x66, prefixF3: 0xf3, prefixF2: 0xf2}[op.prefix])
	}
	if rex := op.flags.bit(wide)<<3 | extensions; rex != 0 || op.flags&byteRegister != 0 {
		a.code = append(a.code, 0x40|rex)
	}
	if op.space == space0F {
		a.code = append(a.code, 0x0f)
	}
}

// modRM encodes two operands, in an instruction that has so many bytes after them.
func (a *Assembler) modRM(reg Register, rm Operand, following int) {
	const (
		noDisplacement, shortDisplacement, longDisplacement, direct = 0x00, 0x40, 0x80, 0xc0
		hasSIB, noIndex, relative                                   = 4, 4, 5
	)
	first := byte(reg) & 7 << 3
	base := byte(rm.base) & 7
	switch rm.kind {
	case registerOperand:
		a.code = append(a.code, direct|first|base)
		return
	case constantOperand:
		a.code = append(a.code, first|relative, 0, 0, 0, 0)
		a.poolUses = append(a.poolUses, reference{len(a.code) - 4, len(a.code) + following, int(rm.number)})
		return
	default:
	}
	mode := byte(longDisplacement)
	switch {
	case rm.number == 0 && base != relative:
		mode = noDisplacement
	case rm.number == int32(int8(rm.number)):
		mode = shortDisplacement
	}
	switch {
	case rm.scale != 0:
		a.code = append(a.code, mode|first|hasSIB, byte(bits.TrailingZeros8(rm.scale))<<6|byte(rm.index)&7<<3|base)
	case base == hasSIB:
		a.code = append(a.code, mode|first|hasSIB, noIndex<<3|base)
	default:
		a.code = append(a.code, mode|first|base)
	}
	switch mode {
	case shortDisplacement:
		a.code = append(a.code, byte(rm.number))
	case longDisplacement:
		a.code = binary.LittleEndian.AppendUint32(a.code, uint32(rm.number))
	}
}
