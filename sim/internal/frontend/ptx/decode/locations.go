package decode

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/link"
)

// LocateAll decodes operands that a call or a return reads or, with written, writes.
func (d *Decoder) LocateAll(operands []ptx.Operand, written bool) (list []exec.Location) {
	for i := range operands {
		list = append(list, d.locate(&operands[i], written))
	}
	return list
}

// LocateArguments is LocateAll for a call's arguments. It converts each constant to the type of its parameter.
func (d *Decoder) LocateArguments(site *link.CallSite) []exec.Location {
	arguments := slices.Clone(site.Arguments)
	params := site.Declared()
	for i := range min(len(arguments), len(params)) {
		if bits, ok := arguments[i].Constant(params[i].Type); ok {
			arguments[i].Bits = bits
		}
	}
	return d.LocateAll(arguments, false)
}

func (d *Decoder) locate(o *ptx.Operand, written bool) exec.Location {
	isConstant := o.Kind == ptx.IntegerOperand || o.Kind == ptx.SingleOperand || o.Kind == ptx.DoubleOperand
	switch {
	case o.Kind == ptx.RegisterOperand:
		return d.locateRegister(o, written)
	case o.Kind == ptx.VectorOperand:
		l := exec.Location{Parts: d.LocateAll(o.Elements, written)}
		for _, part := range l.Parts {
			l.Bytes += part.Bytes
		}
		return l
	case o.Kind == ptx.VariableOperand && d.Slot(o.Variable).Space == ptx.Local && o.Variable.Space == ptx.Param:
		slot := d.Slot(o.Variable)
		l := exec.Location{Bytes: int(d.Link.SizeOf(o.Variable)), InLocal: true, Address: slot.Address}
		if slot.Framed {
			l.Ref = d.Bound(d.FrameRegister())
		}
		return l
	case isConstant && !written:
		return exec.Location{Bytes: 8, Ref: d.Bound(d.Constant(lanes.Double, o.Bits))}
	case o.Kind == ptx.SinkOperand && written:
		return exec.Location{}
	}
	d.Fail("only .param variables, registers and constants are supported as arguments and results")
	return exec.Location{}
}

func (d *Decoder) locateRegister(o *ptx.Operand, written bool) exec.Location {
	if o.Negated {
		d.Invalid("an argument cannot be negated")
	}
	list := &d.Inst.Reads
	if written {
		list = &d.Inst.Writes
	}
	t := d.Linked.Body.Registers[o.Index].Type
	return exec.Location{Bytes: t.Bytes(), Ref: d.Bound(d.Register(o, t, list))}
}
