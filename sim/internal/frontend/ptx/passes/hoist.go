package passes

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// maxHoistedSteps bounds the steps that are hoisted out of instructions, since each keeps a row for the whole launch.
const maxHoistedSteps = 512

// Hoist finds the instructions whose results follow from the launch and either the
// block or the thread: parameters, indices, most shared-memory addresses. They run
// once, ahead of time, and afterwards are only counted. It returns them in an
// order in which they can be computed.
func Hoist(k *ir.Kernel) (order []exec.PC) {
	definitions := countDefinitions(k)
	// A definition nearly always precedes its uses in the text. A second pass finds most of the rest.
	for range 2 {
		for pc := range k.Program.End() {
			draft := &k.Drafts[pc]
			in := &k.Program.Code[pc]
			if draft.Hoisted || draft.Impure || len(draft.Steps) == 0 || in.Guarded || in.Flow != exec.Next {
				continue
			}
			scope := scopeOfSources(k, draft)
			if scope == exec.Changing || slices.ContainsFunc(in.Writes, func(r int32) bool { return definitions[r] > 1 }) {
				continue
			}
			draft.Hoisted = true
			setScopeOfResults(k, draft, scope)
			order = append(order, pc)
		}
	}
	hoistSteps(k)
	return order
}

// countDefinitions counts the places where each register is written. A call writes the callee's parameters.
func countDefinitions(k *ir.Kernel) []int {
	p := k.Program
	definitions := make([]int, len(p.Registers))
	for pc := range p.End() {
		for _, r := range p.Code[pc].Writes {
			definitions[r]++
		}
	}
	for i, f := range k.Link.Functions {
		for _, param := range f.Body.Formals[len(f.Results):] {
			for _, part := range decode.PartsOf(&param) {
				if part.Kind == ptx.RegisterOperand {
					definitions[int(p.Functions[i].FirstRegister)+part.Index]++
				}
			}
		}
	}
	return definitions
}

func scopeOfSources(k *ir.Kernel, draft *ir.Draft) exec.Scope {
	scope := exec.PerLaunch
	for _, step := range draft.Steps {
		for _, v := range step.Src {
			if k.Values[v].Kind != ir.TemporaryValue {
				scope |= k.Values[v].Scope
			}
		}
	}
	return scope
}

func setScopeOfResults(k *ir.Kernel, draft *ir.Draft, scope exec.Scope) {
	for _, step := range draft.Steps {
		for _, v := range step.Dst {
			k.Values[v].Scope = scope
		}
	}
}

// hoistSteps does the same for parts of the other instructions, such as the lanes that a shuffle reads from.
// Only what is the same in every block is worth it.
func hoistSteps(k *ir.Kernel) {
	hoisted := 0
	for pc := range k.Drafts {
		draft := &k.Drafts[pc]
		if draft.Hoisted {
			continue
		}
		kept := draft.Steps[:0]
		for _, step := range draft.Steps {
			scope := exec.PerLaunch
			for _, v := range step.Src {
				scope |= k.Values[v].Scope
			}
			if !step.Pure || scope&exec.PerBlock != 0 || k.Values[step.Dst[0]].Kind != ir.TemporaryValue || hoisted == maxHoistedSteps {
				kept = append(kept, step)
				continue
			}
			k.Values[step.Dst[0]].Scope = scope
			draft.Early = append(draft.Early, step)
			hoisted++
		}
		draft.Steps = kept
	}
}
