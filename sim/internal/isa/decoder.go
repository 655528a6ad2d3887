package isa

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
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

// has takes a modifier if it is there.
func (d *decoder) has(name string) bool { return d.oneOf(name) != "" }

// mentions reports whether any of some modifiers is there, without taking it.
func (d *decoder) mentions(names ...string) bool {
	return slices.ContainsFunc(d.modifiers, func(m string) bool { return slices.Contains(names, m) })
}

// oneOf takes the first modifier that is among names, and returns it or "".
func (d *decoder) oneOf(names ...string) string {
	for i, m := range d.modifiers {
		if slices.Contains(names, m) {
			d.modifiers = slices.Delete(d.modifiers, i, i+1)
			return m
		}
	}
	return ""
}

// need is oneOf for a modifier that must be there.
func (d *decoder) need(names ...string) string {
	found := d.oneOf(names...)
	if found == "" {
		d.fail("without one of the modifiers %v it is not supported", names)
		return names[0]
	}
	return found
}

// nextType returns the first type among the modifiers, without taking it.
func (d *decoder) nextType() ptx.Type {
	for _, m := range d.modifiers {
		if t, ok := ptx.TypeNamed(m); ok {
			return t
		}
	}
	return ptx.NoType
}

// takeType takes the first type among the modifiers, which must be one that is allowed.
func (d *decoder) takeType(allowed ...ptx.Type) ptx.Type {
	t := d.nextType()
	switch {
	case t == ptx.NoType:
		d.fail("the type is missing, or is not supported")
	case !slices.Contains(allowed, t):
		d.fail("the type .%s is not supported here", t)
	default:
		d.has(t.String())
		return t
	}
	return allowed[0]
}

func (d *decoder) takeSpace() ptx.Space {
	for _, m := range d.modifiers {
		if space, ok := ptx.SpaceNamed(m); ok && space <= ptx.Param {
			d.has(m)
			return space
		}
	}
	return ptx.Generic
}

func integerTypes() []ptx.Type {
	return []ptx.Type{ptx.U16, ptx.U32, ptx.U64, ptx.S16, ptx.S32, ptx.S64}
}

func bitTypes() []ptx.Type { return []ptx.Type{ptx.B16, ptx.B32, ptx.B64} }

// registerTypes are those that can be moved, selected and compared.
func registerTypes() []ptx.Type {
	return slices.Concat(integerTypes(), bitTypes(), []ptx.Type{ptx.F32, ptx.F64})
}

func (d *decoder) emit(dst, src []value, run func(*Step, *Context)) {
	d.steps = append(d.steps, draftStep{run: run, dst: dst, src: src})
}

// compute adds a step that applies f to each lane, or the vector kernel that equals it, if there is one.
func (d *decoder) compute(width lanes.Width, vector lanes.Kernel, f scalar, src ...value) value {
	result := d.temporary(width)
	d.steps = append(d.steps, draftStep{pure: true, vector: vector, run: d.executor(f, width, src), dst: []value{result}, src: src})
	return result
}

// like is compute with a result as wide as the first source, and a kernel for each width.
func (d *decoder) like(word, double lanes.Kernel, f scalar, src ...value) value {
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
