package machine

import (
	"math"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
)

// RegisterSet has a bit for each register of one kind.
type RegisterSet uint16

// SetOf returns a set of registers.
func SetOf(registers ...x86.Register) (set RegisterSet) {
	for _, r := range registers {
		set |= 1 << r
	}
	return set
}

func (s RegisterSet) lowest() x86.Register { return x86.Register(bits.TrailingZeros16(uint16(s))) }

// Convention is what a block may use of one kind of register.
type Convention struct {
	Usable    RegisterSet
	Clobbered RegisterSet // by a call
}

// Target is where a block's code goes.
type Target struct {
	*x86.Assembler
	Vectors, Scalars Convention
	// NewSlot returns memory to spill a value of so many bytes to.
	NewSlot func(bytes int) x86.Operand
}

const (
	never      = math.MaxInt32
	noRegister = x86.Registers
)

// file is the state of one kind of register.
type file struct {
	Convention
	holds  [x86.Registers]Value
	free   RegisterSet
	pinned RegisterSet   // by the instruction in hand
	slots  []x86.Operand // that are free
}

// place is where a value is, and when it is next needed.
type place struct {
	nextUse  int32
	register x86.Register
	spilled  bool // its home is a slot of the allocator's
}

// laterUses has, for each value that an instruction mentions, the instruction that needs it next.
type laterUses struct {
	values, indices [3]int32
	result          int32
	dropped         bool
}

// allocator goes through a block once. When it has no register left, it evicts the value that is needed last.
type allocator struct {
	*Block
	Target
	vectors, scalars file
}

// Assemble writes the block's code. The block must then be reset.
func (b *Block) Assemble(to Target) {
	b.places = b.places[:0]
	for range b.values {
		b.places = append(b.places, place{nextUse: never, register: noRegister})
	}
	a := &allocator{
		Block: b, Target: to,
		vectors: file{Convention: to.Vectors, free: to.Vectors.Usable}, scalars: file{Convention: to.Scalars, free: to.Scalars.Usable},
	}
	for i, later := range a.findUses() {
		if !later.dropped {
			a.emit(&b.code[i], &later)
		}
	}
}

// findUses goes backwards, and so also finds the instructions that nothing needs.
func (a *allocator) findUses() []laterUses {
	a.uses = append(a.uses[:0], make([]laterUses, len(a.code))...)
	uses := a.uses
	for i := range slices.Backward(a.code) {
		in, later := &a.code[i], &uses[i]
		switch in.kind {
		case defines, updates:
			later.result = a.places[in.result].nextUse
			later.dropped = later.result == never
		case vacates, settles:
			later.dropped = a.places[in.operands[0].value].nextUse == never
			continue
		default:
		}
		if later.dropped {
			continue
		}
		for j, o := range in.operands[:in.count] {
			later.values[j], later.indices[j] = a.places[o.value].nextUse, a.places[o.index].nextUse
		}
		for _, o := range in.operands[:in.count] {
			a.places[o.value].nextUse = int32(i)
			a.places[o.index].nextUse = int32(i)
		}
	}
	return uses
}

func (a *allocator) fileOf(v Value) *file {
	if a.ClassOf(v) == Vector {
		return &a.vectors
	}
	return &a.scalars
}

func (a *allocator) emit(in *instruction, later *laterUses) {
	a.vectors.pinned, a.scalars.pinned = 0, 0
	first := in.operands[0].value
	switch in.kind {
	case jumps:
		a.Assembler.Jump(in.when, in.target)
		a.retire(in, later)
	case calls:
		a.clear(&a.vectors)
		a.clear(&a.scalars)
		a.Emit(in.op, in.operands[0].fixed)
	case vacates:
		a.load(first)
		a.values[first].home = x86.Operand{}
	case settles:
		if a.values[first].home.IsNone() {
			a.values[first].home = in.operands[1].fixed
		}
	case defines, updates, acts:
		a.emitOperation(in, later)
	}
	a.freeSlots(in)
}

func (a *allocator) emitOperation(in *instruction, later *laterUses) {
	var operands [4]x86.Operand
	// skipped is the number of the first of the instruction's own operands among those of its op.
	skipped := 0
	if in.kind == defines {
		skipped = 1
	}
	if in.op.Commutes() {
		a.putMemoryLast(in, later, 1-skipped)
	}
	for _, o := range in.operands[:in.count] {
		a.pin(o.value)
		a.pin(o.index)
	}
	for i, o := range in.operands[:in.count] {
		if i > 0 || in.kind != updates {
			operands[skipped+i] = a.locate(o, in.op.TakesMemory(skipped+i))
		}
	}
	var register x86.Register
	if in.kind == updates {
		register = a.copyToChange(in.operands[0].value, later.values[0])
	}
	a.retire(in, later)
	if in.kind == defines {
		// An instruction reads all its operands before it writes, so one that it no longer needs may make room.
		f := a.fileOf(in.result)
		f.pinned &^= f.free
		register = a.take(f)
	}
	if in.kind != acts {
		operands[0] = x86.Reg(register)
		a.assign(in.result, register)
		a.places[in.result].nextUse = later.result
	}
	a.Emit(in.op, operands[:skipped+int(in.count)]...)
}

// putMemoryLast swaps two operands if that saves loading one.
func (a *allocator) putMemoryLast(in *instruction, later *laterUses, first int) {
	x, y := &in.operands[first], &in.operands[first+1]
	if !y.isAddress && a.places[x.value].register == noRegister && a.places[y.value].register != noRegister {
		*x, *y = *y, *x
		later.values[first], later.values[first+1] = later.values[first+1], later.values[first]
	}
}

func (a *allocator) pin(v Value) {
	if register := a.places[v].register; register != noRegister {
		a.fileOf(v).pinned |= 1 << register
	}
}

// locate returns where an operand is, once it is where the instruction can use it.
func (a *allocator) locate(o operand, takesMemory bool) x86.Operand {
	switch {
	case o.isAddress:
		memory := o.fixed
		if o.value != 0 {
			memory = x86.Mem(a.load(o.value), 0)
		}
		if o.index != 0 {
			memory = memory.Indexed(a.load(o.index), int(o.scale))
		}
		return memory.Plus(int(o.offset))
	case o.value == 0:
		return o.fixed
	case takesMemory && a.places[o.value].register == noRegister:
		return a.values[o.value].home
	}
	return x86.Reg(a.load(o.value))
}

// load returns a value's register, and pins it.
func (a *allocator) load(v Value) x86.Register {
	if a.places[v].register == noRegister {
		register := a.take(a.fileOf(v))
		a.Emit(moves[a.ClassOf(v)].load, x86.Reg(register), a.values[v].home)
		a.assign(v, register)
	}
	a.pin(v)
	return a.places[v].register
}

// copyToChange returns a register that has a value and may be overwritten: its own, if this is its last use.
func (a *allocator) copyToChange(v Value, nextUse int32) x86.Register {
	if register := a.places[v].register; register != noRegister && nextUse == never {
		return register
	}
	register := a.take(a.fileOf(v))
	a.Emit(moves[a.ClassOf(v)].load, x86.Reg(register), a.locate(operand{value: v}, true))
	return register
}

func (a *allocator) assign(v Value, register x86.Register) {
	f := a.fileOf(v)
	f.holds[register] = v
	f.free &^= 1 << register
	a.places[v].register = register
}

// take finds a register that is not pinned, and empties it. It prefers one that a call would leave alone.
func (a *allocator) take(f *file) x86.Register {
	if lasting := f.free &^ f.Clobbered; lasting != 0 {
		return lasting.lowest()
	}
	if f.free != 0 {
		return f.free.lowest()
	}
	victim, farthest := Value(0), int32(-1)
	for rest := f.Usable &^ f.pinned; rest != 0; rest &= rest - 1 {
		if v := f.holds[rest.lowest()]; a.places[v].nextUse > farthest {
			victim, farthest = v, a.places[v].nextUse
		}
	}
	register := a.places[victim].register
	a.evict(victim)
	return register
}

// evict takes a value out of its register, and spills it if it has no home.
func (a *allocator) evict(v Value) {
	f, p, info := a.fileOf(v), &a.places[v], &a.values[v]
	if info.home.IsNone() {
		if last := len(f.slots) - 1; last >= 0 {
			info.home = f.slots[last]
			f.slots = f.slots[:last]
		} else {
			info.home = a.NewSlot(moves[info.class].bytes)
		}
		p.spilled = true
		a.Emit(moves[info.class].store, info.home, x86.Reg(p.register))
	}
	f.free |= 1 << p.register
	p.register = noRegister
}

// clear empties the registers that a call changes.
func (a *allocator) clear(f *file) {
	for rest := f.Clobbered & f.Usable &^ f.free; rest != 0; rest &= rest - 1 {
		a.evict(f.holds[rest.lowest()])
	}
}

// retire notes when an instruction's operands are needed next, and frees the registers of those that are not.
func (a *allocator) retire(in *instruction, later *laterUses) {
	for i, o := range in.operands[:in.count] {
		a.retireValue(o.value, later.values[i])
		a.retireValue(o.index, later.indices[i])
	}
}

func (a *allocator) retireValue(v Value, nextUse int32) {
	p := &a.places[v]
	p.nextUse = nextUse
	if nextUse != never || p.register == noRegister {
		return
	}
	a.fileOf(v).free |= 1 << p.register
	p.register = noRegister
}

// freeSlots follows an instruction, since nothing may be spilled to a slot that it has yet to read.
func (a *allocator) freeSlots(in *instruction) {
	for _, o := range in.operands[:in.count] {
		for _, v := range [...]Value{o.value, o.index} {
			if p := &a.places[v]; p.spilled && p.nextUse == never {
				f := a.fileOf(v)
				f.slots = append(f.slots, a.values[v].home)
				p.spilled = false
			}
		}
	}
}
