package passes

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// maxWarpBytes bounds one warp's registers: 65,536 live 32-bit values.
const maxWarpBytes = 8 << 20

// allocator gives values their rows in the register files.
type allocator struct {
	*ir.Kernel
	layout *exec.Layout
}

// Allocate gives every value a row, and turns the drafts into steps. hoisted is what Hoist returned.
func Allocate(k *ir.Kernel, hoisted []exec.PC) error {
	p := k.Program
	a := allocator{Kernel: k, layout: &p.Files}
	computed := a.placeFixed(hoisted)
	for function := range p.Functions {
		a.placeChanging(function)
	}
	if bytes := a.layout.Close(); bytes > maxWarpBytes {
		return p.Kernel.Errorf("%s has too many live registers: %d bytes for each warp; the limit is %d", p.Kernel.Name, bytes, maxWarpBytes)
	}
	a.finishValues()
	a.finishSetups(computed)
	a.finishCode()
	return nil
}

// placeAlone gives a value a row that it shares with no other.
func (a allocator) placeAlone(v ir.Value) {
	info := &a.Values[v]
	info.Ref = a.layout.Take(info.Scope, info.Width)
	info.Placed = true
}

// placeFixed places the values that never change, and returns the hoisted
// instructions that still have to be computed: a copy just shares its source's row.
func (a allocator) placeFixed(hoisted []exec.PC) (computed []exec.PC) {
	for v := range ir.Value(len(a.Values)) {
		if kind := a.Values[v].Kind; kind == ir.ConstantValue || kind == ir.SpecialValue {
			a.placeAlone(v)
		}
	}
	for _, pc := range hoisted {
		steps := a.Drafts[pc].Steps
		if len(steps) == 1 && steps[0].Copies {
			copied := &a.Values[steps[0].Dst[0]]
			copied.Ref = a.Values[steps[0].Src[0]].Ref
			copied.Placed = true
			continue
		}
		for _, step := range steps {
			for _, v := range step.Dst {
				a.placeAlone(v)
			}
		}
		computed = append(computed, pc)
	}
	for pc := range a.Drafts {
		for _, step := range a.Drafts[pc].Early {
			a.placeAlone(step.Dst[0])
		}
	}
	return computed
}

// finishValues tells the program where its registers, constants and special registers are.
func (a allocator) finishValues() {
	for i := range a.Values {
		v := &a.Values[i]
		v.Ref = a.layout.Final(v.Ref)
		switch v.Kind {
		case ir.ConstantValue:
			a.layout.AddConstant(v.Ref, v.Bits)
		case ir.SpecialValue:
			a.layout.AddSpecial(v.Scope, v.Ref, v.Read)
		case ir.RegisterValue:
			a.Program.Registers[i].Ref = v.Ref
			a.Program.Registers[i].Fixed = v.Scope != exec.Changing
		case ir.TemporaryValue:
		}
	}
}

// finishSetups lists the steps that are computed ahead of time.
func (a allocator) finishSetups(computed []exec.PC) {
	for _, pc := range computed {
		steps := a.Drafts[pc].Steps
		scope := a.Values[steps[0].Dst[0]].Scope
		for _, step := range steps {
			a.layout.AddStep(scope, a.finishStep(pc, step))
		}
	}
	for pc := range a.Program.End() {
		for _, step := range a.Drafts[pc].Early {
			a.layout.AddStep(a.Values[step.Dst[0]].Scope, a.finishStep(pc, step))
		}
	}
}

func (a allocator) finishCode() {
	p := a.Program
	for pc := range p.End() {
		draft := &a.Drafts[pc]
		p.Code[pc].FirstStep = int32(len(p.Steps))
		if !draft.Hoisted {
			for _, step := range draft.Steps {
				finished := a.finishStep(pc, step)
				finished.Range = int32(p.Ranges)
				p.Steps = append(p.Steps, finished)
			}
			if p.Code[pc].Access != nil {
				p.Ranges++
			}
		}
		for _, b := range draft.Bindings {
			*b.Ref = a.Values[b.Value].Ref
		}
	}
	p.Code[p.End()].FirstStep = int32(len(p.Steps))
	for i := range p.Functions {
		f := &p.Functions[i]
		for _, r := range p.LiveBefore(f.Start) {
			if !p.Registers[r].Fixed {
				f.Undefined = append(f.Undefined, p.Registers[r].Ref)
			}
		}
	}
}

func (a allocator) finishStep(pc exec.PC, draft ir.DraftStep) exec.Step {
	refs := func(values []ir.Value) []lanes.Ref {
		list := make([]lanes.Ref, len(values))
		for i, v := range values {
			list[i] = a.Values[v].Ref
		}
		return list
	}
	s := exec.Step{Op: lanes.Op{Routine: draft.Routine}, Run: draft.Run, Meaning: draft.Meaning, Dst: refs(draft.Dst), Src: refs(draft.Src), PC: pc}
	if len(s.Dst) > 0 {
		s.D = s.Dst[0]
	}
	// A missing source repeats the last, so that a step need not count them.
	if last := len(s.Src) - 1; last >= 0 {
		s.A = s.Src[0]
		s.B = s.Src[min(1, last)]
		s.C = s.Src[min(2, last)]
	}
	return s
}
