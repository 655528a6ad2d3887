package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// hoist finds the instructions whose results follow from the launch and either the
// block or the thread: parameters, indices, most shared-memory addresses. They run
// once, ahead of time, and afterwards are only counted. It returns them in an
// order in which they can be computed.
func (l *lowering) hoist() []PC {
	code := l.program.Code
	definitions := make([]int, len(l.program.Registers))
	for pc := range l.drafts {
		for _, r := range code[pc].Writes {
			definitions[r]++
		}
	}
	for i, f := range l.functions {
		for _, o := range f.body.Formals[len(f.Results):] {
			for _, part := range partsOf(&o) {
				if part.Kind == ptx.RegisterOperand {
					definitions[int(l.program.Functions[i].firstRegister)+part.Index]++
				}
			}
		}
	}
	var order []PC
	// A definition nearly always precedes its uses in the text; a second pass finds most of the rest.
	for range 2 {
		for pc := range l.drafts {
			d := &l.drafts[pc]
			if d.hoisted || d.impure || len(d.steps) == 0 || code[pc].Guarded || code[pc].Flow != Next {
				continue
			}
			s := l.scopeOf(d, code[pc].Writes, definitions)
			if s == changing {
				continue
			}
			d.hoisted, order = true, append(order, PC(pc))
			for _, step := range d.steps {
				for _, v := range step.dst {
					l.values[v].scope = s
				}
			}
		}
	}
	return order
}

func (l *lowering) scopeOf(d *draft, writes []int32, definitions []int) scope {
	for _, r := range writes {
		if definitions[r] > 1 {
			return changing
		}
	}
	s := perLaunch
	for _, step := range d.steps {
		for _, v := range step.src {
			if l.values[v].kind != temporaryValue {
				s |= l.values[v].scope
			}
		}
	}
	return s
}

// hoistSteps does the same for parts of the other instructions, such as the lanes that a shuffle reads from.
// Only what is the same in every block is worth it, and only so much, since each value keeps a row.
func (l *lowering) hoistSteps() {
	left := 512
	for pc := range l.drafts {
		d := &l.drafts[pc]
		d.steps = slices.DeleteFunc(d.steps, func(step draftStep) bool {
			s := perLaunch
			for _, v := range step.src {
				s |= l.values[v].scope
			}
			if d.hoisted || !step.pure || s&perBlock != 0 || l.values[step.dst[0]].kind != temporaryValue || left == 0 {
				return false
			}
			l.values[step.dst[0]].scope, d.early, left = s, append(d.early, step), left-1
			return true
		})
	}
}
