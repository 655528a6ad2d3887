package exec

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// decoder turns one instruction into steps. An opcode's function takes the
// modifiers that it understands; any that are left make the instruction an error,
// so none is ever ignored by accident. After a failure the methods go on
// returning harmless values, and the first problem is kept.
type decoder struct {
	*lowering
	*draft
	function  *Function
	linked    *linked
	inst      *Inst
	syntax    *ptx.Instruction
	modifiers []string
	operands  int // how many have been asked for
	problem   string
	malformed bool // the problem is in the text, and not something that warpsim lacks
}

// decodeFunction turns an instruction that cannot be simulated into a trap that says so, unless every launch would reach it.
func (l *lowering) decodeFunction(i int) error {
	f, linked := &l.program.Functions[i], l.functions[i]
	if linked.Unsupported != nil {
		return linked.Unsupported
	}
	certain := linked.Kernel
	for pc := f.Start; pc < f.End; pc++ {
		d := l.newDecoder(i, pc)
		if d.decode(); d.problem != "" {
			if d.malformed || certain && d.syntax.Guard == nil {
				return d.error()
			}
			l.program.Unsupported[pc] = d.problem
			d = l.newDecoder(i, pc)
			d.control(Trap)
			if d.guard(); d.problem != "" {
				return d.error()
			}
		}
		certain = certain && d.inst.Flow == Next
	}
	if linked.Kernel {
		return nil
	}
	// The parameters have their storage from the first instruction on, though that does not read them.
	d := decoder{lowering: l, draft: &l.drafts[f.Start], function: f, linked: linked, inst: &Inst{}, syntax: &ptx.Instruction{Line: linked.Line, Text: linked.Name}}
	if d.declareFormals(); d.problem != "" {
		return d.error()
	}
	return nil
}

// newDecoder starts an instruction afresh.
func (l *lowering) newDecoder(function int, pc PC) *decoder {
	f, linked := &l.program.Functions[function], l.functions[function]
	syntax := &linked.body.Instructions[pc-f.Start]
	l.program.Code[pc], l.drafts[pc] = Inst{Syntax: syntax, Class: Logic, Target: NoPC, Reconverge: NoPC}, draft{}
	return &decoder{lowering: l, draft: &l.drafts[pc], function: f, linked: linked, inst: &l.program.Code[pc], syntax: syntax}
}

func (d *decoder) decode() {
	d.modifiers = slices.Clone(d.syntax.Modifiers)
	if d.mentions("cluster", "shared::cluster") {
		d.fail("clusters are not supported")
	}
	if !d.dispatch() {
		d.fail("the instruction %s is not supported", d.syntax.Opcode)
	}
	if len(d.modifiers) > 0 {
		d.fail("the modifier .%s is not supported here", d.modifiers[0])
	}
	if d.operands < len(d.syntax.Operands) {
		d.fail("more than %d operands are not supported", d.operands)
	}
	d.inst.Uncommon = d.inst.Uncommon || d.inst.Composite || d.inst.Async.Commits
	d.guard()
}

func (d *decoder) guard() {
	if d.syntax.Guard == nil {
		return
	}
	o := *d.syntax.Guard
	d.inst.Guarded = true
	if o.Negated {
		d.inst.GuardFlip, o.Negated = lanes.AllLanes, false
	}
	d.bind(&d.inst.Guard, d.read(&o, ptx.Pred))
	if d.inst.Flow == Next {
		d.steps = slices.Concat([]draftStep{{run: enterGuard}}, d.steps, []draftStep{{run: leaveGuard}})
	}
}

func (d *decoder) fail(format string, args ...any) value {
	if d.problem == "" {
		d.problem = fmt.Sprintf(format, args...)
	}
	return d.constant(lanes.Word, 0)
}

// invalid is fail for what is wrong in any PTX.
func (d *decoder) invalid(format string, args ...any) value {
	d.malformed = d.malformed || d.problem == ""
	return d.fail(format, args...)
}

func (d *decoder) error() error {
	return d.function.Unit.Errorf(d.syntax.Line, "%s: %s", d.problem, d.syntax.Text)
}

func (d *decoder) emit(dst, src []value, run func(*Step, *Context)) {
	d.steps = append(d.steps, draftStep{run: run, dst: dst, src: src})
}

// compute adds a step that applies f to each lane, or the vector routine that equals it, if there is one.
func (d *decoder) compute(width lanes.Width, vector lanes.Routine, f scalar, src ...value) value {
	result := d.temporary(width)
	d.steps = append(d.steps, draftStep{pure: true, vector: vector, run: d.executor(f, width, src), dst: []value{result}, src: src})
	return result
}

// like is compute with a result as wide as the first source, and a routine for each width.
func (d *decoder) like(word, double lanes.Routine, f scalar, src ...value) value {
	switch width := d.width(src[0]); width {
	case lanes.Word:
		return d.compute(width, word, f, src...)
	case lanes.Double:
		return d.compute(width, double, f, src...)
	default:
		result := d.temporary(width)
		d.emit([]value{result}, src, bitwise(f))
		return result
	}
}

func (d *decoder) bind(ref *lanes.Ref, v value) { d.bindings = append(d.bindings, binding{ref, v}) }
