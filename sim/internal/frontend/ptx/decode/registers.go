package decode

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// Register checks that an operand's register can hold a type, and adds it to the instruction's Reads or Writes.
func (d *Decoder) Register(o *ptx.Operand, t ptx.Type, list *[]int32) ir.Value {
	index := d.Function.FirstRegister + int32(o.Index)
	r := d.Program.Registers[index]
	switch {
	case r.Type == ptx.B128 || o.Name != "" || o.Minus:
		d.Fail("that form of %s is not supported here", r.Name)
	case (r.Type == ptx.Pred) != (t == ptx.Pred) || r.Type.Bits() < t.Bits():
		d.Fail("%s is a .%s register, which cannot hold a .%s", r.Name, r.Type, t)
	}
	if !slices.Contains(*list, index) {
		*list = append(*list, index)
		d.Inst.Mentions |= 1 << (index & 63)
	}
	return ir.Value(index)
}

// FrameRegister reads the address of a framed function's frame.
func (d *Decoder) FrameRegister() ir.Value {
	last := len(d.Linked.Body.Registers) - 1
	return d.Register(&ptx.Operand{Kind: ptx.RegisterOperand, Index: last}, ptx.U32, &d.Inst.Reads)
}

// Read returns an operand as a value of the type's width. Bits above the type's size are unspecified.
func (d *Decoder) Read(o *ptx.Operand, t ptx.Type) ir.Value {
	v := d.valueOf(o, t)
	switch have, want := d.Width(v), ir.WidthOf(t); {
	case o.Negated && t == ptx.Pred:
		return d.Not(v)
	case o.Negated || o.Minus || (have == lanes.Bit) != (want == lanes.Bit):
		return d.Fail("a predicate and a .%s are mixed up", t)
	default:
		return d.Resize(v, want, false)
	}
}

func (d *Decoder) valueOf(o *ptx.Operand, t ptx.Type) ir.Value {
	switch o.Kind {
	case ptx.RegisterOperand:
		v := d.Register(o, t, &d.Inst.Reads)
		if o.Offset != 0 && t != ptx.Pred {
			return d.Add(v, d.Constant(d.Width(v), uint64(o.Offset)))
		}
		return v
	case ptx.NameOperand:
		if o.Function != nil {
			return d.Constant(lanes.Double, d.Link.Loader.FunctionAddress(o.Function))
		}
		return d.SpecialRegister(o.Name)
	case ptx.VariableOperand:
		return d.addressOfVariable(o, ir.WidthOf(t))
	default:
		bits, ok := o.Constant(t)
		if !ok {
			return d.Fail("an operand is not a register or a constant of type .%s", t)
		}
		if t == ptx.Pred {
			bits = scalar.Truth(bits != 0)
		}
		return d.Constant(ir.WidthOf(t), bits)
	}
}

func (d *Decoder) addressOfVariable(o *ptx.Operand, width lanes.Width) ir.Value {
	if width == lanes.Bit {
		return d.Fail("the address of %s is not a predicate", o.Variable.Name)
	}
	slot := d.Slot(o.Variable)
	address := d.Constant(width, slot.Address+uint64(o.Offset))
	if slot.Framed {
		address = d.Add(address, d.Resize(d.FrameRegister(), width, false))
	}
	for _, subscript := range o.Elements {
		t := d.TypeOf(&subscript)
		index := d.Resize(d.Extend(d.Read(&subscript, t), t), width, t.Signed())
		scale := bits.TrailingZeros(uint(o.Variable.Type.Bytes()))
		address = d.Add(address, d.ShiftLeft(index, d.Word(uint64(scale))))
	}
	return address
}

// Source reads operand i.
func (d *Decoder) Source(i int, t ptx.Type) ir.Value { return d.Read(d.Operand(i), t) }

// ExtendedSource reads operand i, and extends a narrow integer to fill its lane.
func (d *Decoder) ExtendedSource(i int, t ptx.Type) ir.Value { return d.Extend(d.Source(i, t), t) }

// ReadAll reads operand i, which is a vector of so many elements.
func (d *Decoder) ReadAll(i, count int, t ptx.Type) (values []ir.Value) {
	for _, o := range d.Elements(i, count) {
		values = append(values, d.Read(&o, t))
	}
	return values
}

// Write stores a value of type t in a destination operand, and extends it if the register is wider.
func (d *Decoder) Write(o *ptx.Operand, t ptx.Type, v ir.Value) {
	if o.Kind == ptx.SinkOperand {
		return
	}
	if o.Kind != ptx.RegisterOperand || o.Negated || o.Offset != 0 {
		d.Invalid("the destination is not a declared register")
		return
	}
	d.Assign(d.Register(o, t, &d.Inst.Writes), v, t.Signed())
}

// WriteResult writes the first operand.
func (d *Decoder) WriteResult(t ptx.Type, v ir.Value) { d.Write(d.Operand(0), t, v) }

// WriteAll writes each of some operands.
func (d *Decoder) WriteAll(to []ptx.Operand, t ptx.Type, values []ir.Value) {
	for i := range to {
		d.Write(&to[i], t, values[i])
	}
}

// WritePair writes the destination "result|predicate", whose second part is optional.
func (d *Decoder) WritePair(t ptx.Type, result, predicate ir.Value) {
	first, second := d.Pair()
	d.Write(first, t, result)
	if second != nil {
		d.Write(second, ptx.Pred, predicate)
	}
}
