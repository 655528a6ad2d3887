package exec

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

func (d *decoder) operand(i int) *ptx.Operand {
	d.operands = max(d.operands, i+1)
	if i >= len(d.syntax.Operands) {
		d.fail("too few operands")
		return &ptx.Operand{Kind: ptx.SinkOperand}
	}
	return &d.syntax.Operands[i]
}

// pair splits the destination "a|b"; b is nil if there is only one.
func (d *decoder) pair() (a, b *ptx.Operand) {
	o := d.operand(0)
	if o.Kind == ptx.PairOperand {
		return &o.Elements[0], &o.Elements[1]
	}
	return o, nil
}

// register checks that an operand's register can hold a type, and notes it in list.
func (d *decoder) register(o *ptx.Operand, t ptx.Type, list *[]int32) value {
	index := d.function.firstRegister + int32(o.Index)
	r := d.program.Registers[index]
	switch {
	case r.Type == ptx.B128 || o.Name != "" || o.Minus:
		d.fail("that form of %s is not supported here", r.Name)
	case (r.Type == ptx.Pred) != (t == ptx.Pred) || r.Type.Bits() < t.Bits():
		d.fail("%s is a .%s register, which cannot hold a .%s", r.Name, r.Type, t)
	}
	if !slices.Contains(*list, index) {
		*list = append(*list, index)
		d.inst.Mentions |= 1 << (index & 63)
	}
	return value(index)
}

// read returns an operand as a value of the type's width. Bits above the type's size are unspecified.
func (d *decoder) read(o *ptx.Operand, t ptx.Type) value {
	var v value
	switch o.Kind {
	case ptx.RegisterOperand:
		if v = d.register(o, t, &d.inst.Reads); o.Offset != 0 && t != ptx.Pred {
			v = d.add(v, d.constant(d.width(v), uint64(o.Offset)))
		}
	case ptx.NameOperand:
		if o.Function != nil {
			v = d.constant(lanes.Double, d.loader.FunctionAddress(o.Function))
		} else {
			v = d.specialRegister(o.Name)
		}
	case ptx.VariableOperand:
		v = d.addressOfVariable(o, widthOf(t))
	default:
		bits, ok := o.Constant(t)
		if !ok {
			return d.fail("an operand is not a register or a constant of type .%s", t)
		}
		if t == ptx.Pred {
			bits = truth(bits != 0)
		}
		v = d.constant(widthOf(t), bits)
	}
	switch have, want := d.width(v), widthOf(t); {
	case o.Negated && t == ptx.Pred:
		return d.not(v)
	case o.Negated || o.Minus || (have == lanes.Bit) != (want == lanes.Bit):
		return d.fail("a predicate and a .%s are mixed up", t)
	default:
		return d.resize(v, want, false)
	}
}

func (d *decoder) addressOfVariable(o *ptx.Operand, width lanes.Width) value {
	if width == lanes.Bit {
		return d.fail("the address of %s is not a predicate", o.Variable.Name)
	}
	at := d.slot(o.Variable)
	address := d.constant(width, at.address+uint64(o.Offset))
	if at.framed {
		address = d.add(address, d.resize(d.frameRegister(), width, false))
	}
	for _, subscript := range o.Elements {
		t := d.typeOf(&subscript)
		index := d.resize(d.extend(d.read(&subscript, t), t), width, t.Signed())
		address = d.add(address, d.shiftLeft(index, d.word(uint64(bits.TrailingZeros(uint(o.Variable.Type.Bytes()))))))
	}
	return address
}

// typeOf is the type that a register was declared with, which must not be a predicate.
func (d *decoder) typeOf(o *ptx.Operand) ptx.Type {
	if o.Kind != ptx.RegisterOperand || d.linked.body.Registers[o.Index].Type == ptx.Pred {
		d.invalid("an address or a subscript is not a declared integer register")
		return ptx.U32
	}
	return d.linked.body.Registers[o.Index].Type
}

func (d *decoder) slot(v *ptx.Variable) slot {
	if problem := d.slots[v].problem; problem != nil {
		d.fail("%v", problem)
	}
	return d.slots[v]
}

// source reads operand i.
func (d *decoder) source(i int, t ptx.Type) value { return d.read(d.operand(i), t) }

// number reads operand i, and extends a narrow integer to fill its lane.
func (d *decoder) number(i int, t ptx.Type) value { return d.extend(d.source(i, t), t) }

func (d *decoder) word(bits uint64) value { return d.constant(lanes.Word, bits) }

// extend fills the unspecified bits of a narrow integer with zeros or its sign.
func (d *decoder) extend(v value, t ptx.Type) value {
	if t.Bits() >= 32 {
		return v
	}
	if spare := d.word(uint64(32 - t.Bits())); t.Signed() {
		return d.shiftRight(d.shiftLeft(v, spare), spare, true)
	}
	return d.and(v, d.word(ones(t.Bits())))
}

// resize truncates or extends between the two widths of lane.
func (d *decoder) resize(v value, width lanes.Width, signed bool) value {
	switch {
	case d.width(v) == width:
		return v
	case width == lanes.Word:
		return d.compute(width, d.vector.Low32, identity, v)
	case signed:
		return d.compute(width, d.vector.ExtendS32, func(a, _, _ uint64) uint64 { return uint64(int32(a)) }, v)
	default:
		return d.compute(width, d.vector.ExtendU32, identity, v)
	}
}

func (d *decoder) copyOf(v value) value {
	result := d.like(d.vector.Move32, d.vector.Move64, identity, v)
	d.steps[len(d.steps)-1].copies = true
	return result
}

// write stores a value of type t in a destination operand, extending it if the register is wider.
func (d *decoder) write(o *ptx.Operand, t ptx.Type, v value) {
	if o.Kind == ptx.SinkOperand {
		return
	}
	if o.Kind != ptx.RegisterOperand || o.Negated || o.Offset != 0 {
		d.invalid("the destination is not a declared register")
		return
	}
	d.assign(d.register(o, t, &d.inst.Writes), v, t.Signed())
}

// result writes the first operand.
func (d *decoder) result(t ptx.Type, v value) { d.write(d.operand(0), t, v) }

func (d *decoder) assign(register, v value, signed bool) {
	if v = d.resize(v, d.width(register), signed); !d.retarget(v, register) {
		d.retarget(d.copyOf(v), register)
	}
}

// retarget makes the step that computes a temporary write a register instead,
// unless a later step needs either of them as it was.
func (d *decoder) retarget(temporary, register value) bool {
	if d.values[temporary].kind != temporaryValue {
		return false
	}
	for _, step := range slices.Backward(d.steps) {
		if i := slices.Index(step.dst, temporary); i >= 0 {
			step.dst[i] = register
			return true
		}
		if slices.Contains(step.src, temporary) || slices.Contains(step.src, register) {
			break
		}
	}
	return false
}
