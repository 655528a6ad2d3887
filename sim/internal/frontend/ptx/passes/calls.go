package passes

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// liveAcross lists the registers that keep their values through the call at pc.
func liveAcross(p *exec.Program, pc exec.PC) []int32 {
	return slices.DeleteFunc(p.LiveBefore(pc+1), func(r int32) bool { return slices.Contains(p.Code[pc].Writes, r) })
}

// PlanSaves lists what each recursive call of a function has to keep on the stack.
func PlanSaves(p *exec.Program, function int) {
	f := &p.Functions[function]
	canCallBack := func(target *exec.Function) bool { return target.Cycle == f.Cycle }
	for pc := f.Start; pc < f.End; pc++ {
		if plan := p.Code[pc].Plan; plan != nil && slices.ContainsFunc(plan.Targets, canCallBack) {
			plan.Saved = liveAcross(p, pc)
		}
	}
}

// CheckModuleRegisters refuses a register of the module that carries a value from one function to another. Each
// function has its own copy here, which serves old compilers: they used such registers only for a call's operands.
func CheckModuleRegisters(p *exec.Program) error {
	owners := map[*ptx.Variable]int{}
	shared := map[*ptx.Variable]bool{}
	for _, r := range p.Registers {
		if r.Of == nil {
			continue
		}
		if owner, seen := owners[r.Of]; seen && owner != r.Function {
			shared[r.Of] = true
		}
		owners[r.Of] = r.Function
	}
	if len(shared) == 0 {
		return nil
	}
	var carried []int32
	for _, f := range p.Functions[1:] {
		carried = append(carried, p.LiveBefore(f.Start)...)
	}
	for pc := range p.End() {
		if p.Code[pc].Flow == exec.Call {
			carried = append(carried, liveAcross(p, pc)...)
		}
	}
	for _, r := range carried {
		if v := p.Registers[r].Of; shared[v] {
			return v.Errorf("%s keeps a value across a call, which is not supported for a register of the module; pass it as an argument", v.Name)
		}
	}
	return nil
}
