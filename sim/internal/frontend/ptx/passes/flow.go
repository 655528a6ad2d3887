// Package passes turns a decoded kernel into a program: it analyses control flow, hoists invariant values, gives every
// value its storage, and fuses steps. None of that changes what a thread computes, or in what order warps run.
package passes

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/flow"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// AnalyseFlow finds where a function's branches reconverge, and which of its registers are live.
func AnalyseFlow(k *ir.Kernel, function int) {
	f := &k.Program.Functions[function]
	code := k.Program.Code[f.Start:f.End]
	nodes := make([]flow.Node, len(code))
	for i := range code {
		nodes[i] = nodeOf(&code[i], f)
	}
	blocks := flow.New(nodes)
	for i, meet := range blocks.Reconvergence() {
		if len(nodes[i].Targets) > 0 && meet != flow.None {
			code[i].Reconverge = f.Start + exec.PC(meet)
		}
	}
	k.Liveness[function] = blocks.Liveness(int(f.EndRegister - f.FirstRegister))
	f.Liveness = k.Liveness[function].Before
}

// nodeOf describes an instruction with its targets and registers counted from its function's first.
func nodeOf(in *exec.Inst, f *exec.Function) flow.Node {
	local := func(registers []int32) []int32 {
		shifted := make([]int32, len(registers))
		for i, r := range registers {
			shifted[i] = r - f.FirstRegister
		}
		return shifted
	}
	leaves := in.Flow == exec.Return || in.Flow == exec.Exit
	jumps := in.Flow == exec.Branch || in.Flow == exec.Switch || in.Flow == exec.Trap
	node := flow.Node{Continues: in.Guarded || !leaves && !jumps, Leaves: leaves && !in.Guarded, Reads: local(in.Reads)}
	for _, target := range in.Targets() {
		node.Targets = append(node.Targets, int(target-f.Start))
	}
	if !in.Guarded {
		node.Kills = local(in.Writes)
	}
	return node
}

// MarkRuns cuts the code wherever an engine has to look at a warp. The cuts follow
// from the PTX alone, so the order of execution does not depend on lowering.
func MarkRuns(p *exec.Program) {
	starts := make([]bool, len(p.Code))
	for pc := range p.End() {
		in := &p.Code[pc]
		if in.Ordered || in.ReadsClock || in.Members != nil {
			starts[pc] = true
		}
		if in.Flow != exec.Next || in.Polls || in.Members != nil {
			starts[pc+1] = true
		}
		for _, target := range in.Targets() {
			starts[target] = true
			p.Loops = p.Loops || target <= pc
		}
		p.Polls = p.Polls || in.Polls
	}
	end := p.End()
	for pc := end - 1; pc >= 0; pc-- {
		p.Code[pc].RunEnd = end
		if starts[pc] {
			end = pc
		}
	}
}
