package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// partsOf returns the elements of a vector operand; a scalar is its own only part.
func partsOf(o *ptx.Operand) []ptx.Operand {
	switch {
	case o.Kind == ptx.VectorOperand:
		return o.Elements
	case o.Kind == ptx.NameOperand && slices.Contains(vectorSpecials(), o.Name):
		axis := func(name string) ptx.Operand { return ptx.Operand{Kind: o.Kind, Name: o.Name + name} }
		return []ptx.Operand{axis(".x"), axis(".y"), axis(".z"), axis(".w")}
	}
	return []ptx.Operand{*o}
}

// split returns the parts of an operand that must have so many.
func (d *decoder) split(o *ptx.Operand, count int) []ptx.Operand {
	parts := partsOf(o)
	if o.Kind == ptx.IntegerOperand && slices.Contains(d.syntax.Modifiers, "b128") { // a constant has only a lower half
		parts = append(parts, ptx.Operand{Kind: ptx.IntegerOperand})
	}
	if len(parts) != count {
		d.fail("an operand has %d elements, not %d", len(parts), count)
		return slices.Repeat([]ptx.Operand{{Kind: ptx.SinkOperand}}, count)
	}
	return parts
}

func (d *decoder) elements(i, count int) []ptx.Operand { return d.split(d.operand(i), count) }

func (d *decoder) readAll(i, count int, t ptx.Type) (values []value) {
	for _, o := range d.elements(i, count) {
		values = append(values, d.read(&o, t))
	}
	return values
}

func (d *decoder) writeAll(to []ptx.Operand, t ptx.Type, values []value) {
	for i := range to {
		d.write(&to[i], t, values[i])
	}
}

// bracketed splits operand i, which is "[base+offset]" or "array[index]".
func (d *decoder) bracketed(i int) (base *ptx.Operand, offset int64) {
	o := d.operand(i)
	if o.Subscripted {
		return o, 0
	}
	if o.Kind != ptx.AddressOperand || len(o.Elements) != 1 {
		d.fail("operand %d must be an address in brackets", i+1)
		return &ptx.Operand{Kind: ptx.IntegerOperand}, 0
	}
	return &o.Elements[0], o.Offset
}

// immediate returns operand i, which must be a constant from 0 to a limit.
func (d *decoder) immediate(i int, limit uint64) uint64 {
	o := d.operand(i)
	if o.Kind != ptx.IntegerOperand || o.Bits > limit {
		d.fail("operand %d must be a constant from 0 to %d", i+1, limit)
		return 0
	}
	return o.Bits
}
