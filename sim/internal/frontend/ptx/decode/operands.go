package decode

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/link"
)

// Operand takes operand i, and all before it.
func (d *Decoder) Operand(i int) *ptx.Operand {
	d.operandsTaken = max(d.operandsTaken, i+1)
	if i >= len(d.Syntax.Operands) {
		d.Fail("too few operands")
		return &ptx.Operand{Kind: ptx.SinkOperand}
	}
	return &d.Syntax.Operands[i]
}

// TakeAllOperands is for an instruction that reads its operands in some other way, or has no use for them.
func (d *Decoder) TakeAllOperands() { d.operandsTaken = len(d.Syntax.Operands) }

// Pair splits the destination "a|b". The second is nil if there is only one.
func (d *Decoder) Pair() (first, second *ptx.Operand) {
	o := d.Operand(0)
	if o.Kind == ptx.PairOperand {
		return &o.Elements[0], &o.Elements[1]
	}
	return o, nil
}

// PartsOf returns the elements of a vector operand. A scalar is its own only part.
func PartsOf(o *ptx.Operand) []ptx.Operand {
	switch {
	case o.Kind == ptx.VectorOperand:
		return o.Elements
	case o.Kind == ptx.NameOperand && isVectorSpecial(o.Name):
		axis := func(name string) ptx.Operand { return ptx.Operand{Kind: o.Kind, Name: o.Name + name} }
		return []ptx.Operand{axis(".x"), axis(".y"), axis(".z"), axis(".w")}
	}
	return []ptx.Operand{*o}
}

// Split returns the parts of an operand that must have so many.
func (d *Decoder) Split(o *ptx.Operand, count int) []ptx.Operand {
	parts := PartsOf(o)
	if o.Kind == ptx.IntegerOperand && slices.Contains(d.Syntax.Modifiers, "b128") { // a constant has only a lower half
		parts = append(parts, ptx.Operand{Kind: ptx.IntegerOperand})
	}
	if len(parts) != count {
		d.Fail("an operand has %d elements, not %d", len(parts), count)
		return slices.Repeat([]ptx.Operand{{Kind: ptx.SinkOperand}}, count)
	}
	return parts
}

// Elements is Split for operand i.
func (d *Decoder) Elements(i, count int) []ptx.Operand { return d.Split(d.Operand(i), count) }

// Bracketed splits operand i, which is "[base+offset]" or "array[index]".
func (d *Decoder) Bracketed(i int) (base *ptx.Operand, offset int64) {
	o := d.Operand(i)
	if o.Subscripted {
		return o, 0
	}
	if o.Kind != ptx.AddressOperand || len(o.Elements) != 1 {
		d.Fail("operand %d must be an address in brackets", i+1)
		return &ptx.Operand{Kind: ptx.IntegerOperand}, 0
	}
	return &o.Elements[0], o.Offset
}

// Immediate returns operand i, which must be a constant from 0 to a limit.
func (d *Decoder) Immediate(i int, limit uint64) uint64 {
	o := d.Operand(i)
	if o.Kind != ptx.IntegerOperand || o.Bits > limit {
		d.Fail("operand %d must be a constant from 0 to %d", i+1, limit)
		return 0
	}
	return o.Bits
}

// IsPredicate reports whether an operand is a predicate register.
func (d *Decoder) IsPredicate(o *ptx.Operand) bool {
	return o.Kind == ptx.RegisterOperand && d.Linked.Body.Registers[o.Index].Type == ptx.Pred
}

// TypeOf is the type that a register was declared with, which must not be a predicate.
func (d *Decoder) TypeOf(o *ptx.Operand) ptx.Type {
	if o.Kind != ptx.RegisterOperand || d.IsPredicate(o) {
		d.Invalid("an address or a subscript is not a declared integer register")
		return ptx.U32
	}
	return d.Linked.Body.Registers[o.Index].Type
}

// Slot returns where a variable lives, and fails if that is nowhere.
func (d *Decoder) Slot(v *ptx.Variable) link.Slot {
	slot := d.Link.Slots[v]
	if slot.Problem != nil {
		d.Fail("%v", slot.Problem)
	}
	return slot
}
