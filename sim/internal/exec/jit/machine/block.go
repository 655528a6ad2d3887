// Package machine turns straight-line x86 code on any number of values into code on the processor's registers.
// It drops the instructions whose results are unused, and spills what does not fit.
package machine

import "github.com/warpsim/warpsim/sim/internal/exec/jit/x86"

// Class is the kind of register that holds a value.
type Class uint8

// The classes.
const (
	Vector Class = iota
	Scalar32
	Scalar64
)

// Value is the result of one instruction, or the contents of some memory. The zero value is none.
type Value int32

// Address is a place in memory: Fixed or else Base, plus an offset, plus Index times Scale unless that is none.
type Address struct {
	Fixed       x86.Operand
	Base, Index Value
	Scale       int
	Offset      int
}

// At is the address of some fixed memory.
func At(memory x86.Operand) Address { return Address{Fixed: memory} }

// Plus is the address so many bytes further on.
func (a Address) Plus(bytes int) Address {
	a.Offset += bytes
	return a
}

// Operand is a Value, an Address or an Immediate.
type Operand interface{ operand() operand }

// Immediate is a number in an instruction.
type Immediate int

type operand struct {
	fixed        x86.Operand // an immediate, or what an address starts from if it has no base
	value, index Value       // value is an address's base
	offset       int32
	scale        uint8
	isAddress    bool
}

func (v Value) operand() operand     { return operand{value: v} }
func (i Immediate) operand() operand { return operand{fixed: x86.Imm(int(i))} }
func (a Address) operand() operand {
	return operand{fixed: a.Fixed, value: a.Base, index: a.Index, offset: int32(a.Offset), scale: uint8(a.Scale), isAddress: true}
}

type kind uint8

const (
	defines kind = iota // result = op(operands)
	updates             // the same, but the result replaces the first operand in its register
	acts                // it has no result, and is never dropped
	jumps               // out of the block
	calls               // a function that changes the registers in Convention.Clobbered
	vacates             // the home of the first operand is about to be overwritten
	settles             // the first operand has been stored in the second, where it stays
)

type instruction struct {
	op       x86.Op
	kind     kind
	count    uint8
	when     x86.Condition
	result   Value
	target   x86.Label
	operands [3]operand
}

type valueInfo struct {
	class Class
	// home is memory that has the value, or none. It need not be kept in a register then.
	home x86.Operand
}

// Block is code that is entered only at its start. It can jump out at any point, with nothing left in registers.
type Block struct {
	code   []instruction
	values []valueInfo
	// These are only buffers for Assemble.
	places []place
	uses   []laterUses
}

// Reset empties the block, and keeps its buffers.
func (b *Block) Reset() {
	b.code = b.code[:0]
	b.values = append(b.values[:0], valueInfo{})
}

// InMemory returns the value that some memory holds. It is read only when needed, so call Vacate before changing it.
func (b *Block) InMemory(class Class, home x86.Operand) Value {
	b.values = append(b.values, valueInfo{class, home})
	return Value(len(b.values) - 1)
}

// ClassOf returns a value's class.
func (b *Block) ClassOf(v Value) Class { return b.values[v].class }

func (b *Block) add(k kind, op x86.Op, result Value, operands ...Operand) {
	b.code = append(b.code, instruction{op: op, kind: k, result: result, count: uint8(len(operands))})
	for i, o := range operands {
		// A switch, unlike a call through the interface, lets the operands stay on the stack.
		switch o := o.(type) {
		case Value:
			b.code[len(b.code)-1].operands[i] = o.operand()
		case Immediate:
			b.code[len(b.code)-1].operands[i] = o.operand()
		case Address:
			b.code[len(b.code)-1].operands[i] = o.operand()
		}
	}
}

// Define adds an instruction that writes its first operand without reading it, and returns that. It takes the others.
func (b *Block) Define(class Class, op x86.Op, operands ...Operand) Value {
	result := b.InMemory(class, x86.Operand{})
	b.add(defines, op, result, operands...)
	return result
}

// Update adds an instruction that changes its first operand, and returns the new value. The old one can still be used.
func (b *Block) Update(op x86.Op, old Value, operands ...Operand) Value {
	result := b.InMemory(b.ClassOf(old), x86.Operand{})
	var all [3]Operand
	all[0] = old
	b.add(updates, op, result, all[:1+copy(all[1:], operands)]...)
	return result
}

// Act adds an instruction that changes only memory or the flags.
func (b *Block) Act(op x86.Op, operands ...Operand) { b.add(acts, op, 0, operands...) }

// Store writes a value to memory.
func (b *Block) Store(to Address, v Value) { b.Act(moves[b.ClassOf(v)].store, to, v) }

// Keep is Store for memory that is not written again, so that the value need never be spilled.
func (b *Block) Keep(home x86.Operand, v Value) {
	b.Store(At(home), v)
	b.add(settles, x86.Op{}, 0, v, At(home))
}

// Vacate makes a value independent of the memory that it came from.
func (b *Block) Vacate(v Value) { b.add(vacates, x86.Op{}, 0, v) }

// Jump leaves the block if a condition holds for the flags that the previous instruction set. The value, unless none,
// is that instruction's result, which is then never dropped.
func (b *Block) Jump(when x86.Condition, to x86.Label, after Value) {
	b.code = append(b.code, instruction{kind: jumps, when: when, target: to, count: 1, operands: [3]operand{{value: after}}})
}

// Call calls the function whose address is in some memory. Its arguments and results are in memory too.
func (b *Block) Call(pointer x86.Operand) { b.add(calls, x86.CALL, 0, At(pointer)) }

var moves = [...]struct {
	load, store x86.Op
	bytes       int
}{
	Vector:   {x86.VMOVDQU, x86.VMOVDQUTo, x86.VectorBytes},
	Scalar32: {x86.MOV, x86.MOVTo, 8},
	Scalar64: {x86.MOV.Wide(), x86.MOVTo.Wide(), 8},
}
