package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// frameName is the register that holds the address of a framed function's frame.
const frameName = "FRAME"

// location is where an argument or a result is: in a register, or in local memory.
type location struct {
	bytes   int
	ref     *lanes.Ref // the register; or, in memory, the frame that address is relative to, if any
	inLocal bool
	parts   []location // of a vector of registers
	address uint64
}

// CallPlan is what a call has to do, unless its operands are aliases of the callee's parameters.
type CallPlan struct {
	results, arguments []location
	pointer            *lanes.Ref // of an indirect call
	targets            []*Function
	// saved are the caller's registers that the callee could overwrite by calling it again.
	saved []int32
}

func (d *decoder) frameRegister() value {
	return d.register(&ptx.Operand{Kind: ptx.RegisterOperand, Index: len(d.linked.body.Registers) - 1}, ptx.U32, &d.inst.Reads)
}

func (d *decoder) bound(v value) *lanes.Ref {
	ref := new(lanes.Ref)
	d.bind(ref, v)
	return ref
}

// locate decodes an operand that a call or a return reads or, with written, writes.
func (d *decoder) locate(o *ptx.Operand, written bool) location {
	switch o.Kind {
	case ptx.RegisterOperand:
		if o.Negated {
			d.invalid("an argument cannot be negated")
		}
		t, list := d.linked.body.Registers[o.Index].Type, &d.inst.Reads
		if written {
			list = &d.inst.Writes
		}
		return location{bytes: t.Bytes(), ref: d.bound(d.register(o, t, list))}
	case ptx.VectorOperand:
		l := location{parts: d.locateAll(o.Elements, written)}
		for _, part := range l.parts {
			l.bytes += part.bytes
		}
		return l
	case ptx.VariableOperand:
		if at := d.slot(o.Variable); at.space == ptx.Local && o.Variable.Space == ptx.Param {
			l := location{bytes: int(d.sizeOf(o.Variable)), inLocal: true, address: at.address}
			if at.framed {
				l.ref = d.bound(d.frameRegister())
			}
			return l
		}
	case ptx.IntegerOperand, ptx.SingleOperand, ptx.DoubleOperand:
		if !written {
			return location{bytes: 8, ref: d.bound(d.constant(lanes.Double, o.Bits))}
		}
	case ptx.SinkOperand:
		if written {
			return location{}
		}
	default:
	}
	d.fail("only .param variables, registers and constants are supported as arguments and results")
	return location{}
}

func (d *decoder) locateAll(operands []ptx.Operand, written bool) (list []location) {
	for i := range operands {
		list = append(list, d.locate(&operands[i], written))
	}
	return list
}

// locateArguments converts each constant to the type of its parameter.
func (d *decoder) locateArguments(site *callSite) []location {
	arguments, params := slices.Clone(site.arguments), site.declared()
	for i := range min(len(arguments), len(params)) {
		if bits, ok := arguments[i].Constant(params[i].Type); ok {
			arguments[i].Bits = bits
		}
	}
	return d.locateAll(arguments, false)
}

// declareFormals notes where a function's parameters and results are, as of its first instruction.
func (d *decoder) declareFormals() {
	f, formals := d.function, d.linked.body.Formals
	f.results, f.params = d.locateAll(formals[:len(d.linked.Results)], false), d.locateAll(formals[len(d.linked.Results):], false)
	if d.linked.framed {
		f.frame, f.frameSize = d.bound(d.frameRegister()), d.linked.frame
	}
}

// returns keeps what the caller will need alive.
func (d *decoder) returns() {
	if d.control(Return); d.linked.Kernel {
		d.inst.Flow = Exit
		return
	}
	if d.locateAll(d.linked.body.Formals[:len(d.linked.Results)], false); d.linked.framed {
		d.frameRegister()
	}
}

func (d *decoder) callFunction() {
	site := d.linked.calls[d.syntax]
	d.operands = len(d.syntax.Operands)
	switch f := site.callee.Function; {
	case site.indirect():
	case f == nil || f.Kernel:
		d.invalid("the callee is not a device function")
		return
	case !f.Defined:
		d.callSystem(f.Name, site)
		return
	case len(site.targets) == 0:
		d.invalid("%s takes %d arguments and gives %d results", f.Name, len(f.Params), len(f.Results))
		return
	default:
		d.inst.Target = d.program.Functions[site.targets[0].index].Start
	}
	if d.control(Call); site.aliased {
		return
	}
	plan := &CallPlan{arguments: d.locateArguments(site), results: d.locateAll(site.results, true)}
	if site.indirect() {
		plan.pointer = d.bound(d.read(site.callee, ptx.U64))
	}
	for _, target := range site.targets {
		plan.targets = append(plan.targets, &d.program.Functions[target.index])
	}
	d.inst.Plan, d.program.PlansCalls = plan, true
}

// planSaves lists what each recursive call of a function has to keep on the stack.
func (l *lowering) planSaves(f *Function) {
	for pc := f.Start; pc < f.End; pc++ {
		in := &l.program.Code[pc]
		if in.Plan != nil && slices.ContainsFunc(in.Plan.targets, func(target *Function) bool { return target.cycle == f.cycle }) {
			in.Plan.saved = slices.DeleteFunc(l.program.LiveBefore(pc+1), func(r int32) bool { return slices.Contains(in.Writes, r) })
		}
	}
}

// checkModuleRegisters refuses a register of the module that carries a value from one function to another. Each
// function has its own copy here, which serves old compilers: they used such registers only for a call's operands.
func (l *lowering) checkModuleRegisters() error {
	p := l.program
	owners, shared := map[*ptx.Variable]int{}, map[*ptx.Variable]bool{}
	for _, r := range p.Registers {
		if r.Of != nil {
			owner, seen := owners[r.Of]
			shared[r.Of] = shared[r.Of] || seen && owner != r.Function
			owners[r.Of] = r.Function
		}
	}
	if len(shared) == 0 {
		return nil
	}
	var carried []int32
	for _, f := range p.Functions[1:] {
		carried = append(carried, p.LiveBefore(f.Start)...)
	}
	for pc := range PC(len(l.drafts)) {
		if in := &p.Code[pc]; in.Flow == Call {
			carried = append(carried, slices.DeleteFunc(p.LiveBefore(pc+1), func(r int32) bool { return slices.Contains(in.Writes, r) })...)
		}
	}
	for _, r := range carried {
		if v := p.Registers[r].Of; shared[v] {
			return v.Errorf("%s keeps a value across a call, which is not supported for a register of the module; pass it as an argument", v.Name)
		}
	}
	return nil
}
