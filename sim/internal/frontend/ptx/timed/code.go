package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// code is a kernel as the SMs are given it: one operation for each PTX instruction, at the same index.
type code struct {
	table program.Program
	// traits has what the front end needs to know of each at its issue.
	traits []traits
}

type traits struct {
	inst *exec.Inst
	// result is where a global atomic's old value goes, unless nothing reads it.
	result *lanes.Ref
	space  program.Space
	// isMemory says that the SM wants its addresses, and mayBeGlobal that some of those may be in global memory.
	isMemory, mayBeGlobal bool
	// isFence says that it orders accesses for other SMs, and releases that it is an access that does.
	isFence, releases bool
	// leavesPath says that the lanes that execute it may go somewhere else than to the next instruction.
	leavesPath bool
	// isAsync says that it has to do with mbarriers or with the barrier of a cluster.
	isAsync, releasesToCluster bool
}

func compile(p *exec.Program, hoistsLoads bool) *code {
	waits := make([][]int32, len(p.Code))
	for pc := range p.End() {
		waits[pc] = p.Code[pc].Reads
	}
	if hoistsLoads {
		hoistLoads(p, waits)
	}
	entries, count := assignEntries(p, waits)
	entriesOf := func(registers []int32) (list []program.Register) {
		for _, r := range registers {
			list = append(list, entries[r])
		}
		return list
	}

	// Lanes that meet at a .sync instruction execute it along with the one that has brought the last of them there.
	const mostInstructionsPerOp = 2
	c := &code{table: program.Program{Registers: count, Instructions: int(p.End()), MostInstructionsPerOp: mostInstructionsPerOp}}
	for pc := range p.End() {
		op := opOf(p, pc)
		op.Reads, op.Writes = entriesOf(waits[pc]), entriesOf(p.Code[pc].Writes)
		c.table.Ops = append(c.table.Ops, op)
		c.traits = append(c.traits, traitsOf(p, pc))
	}
	return c
}

func opOf(p *exec.Program, pc exec.PC) program.Op {
	in := &p.Code[pc]
	op := program.Op{
		Class:    in.Class,
		Work:     in.Work,
		Operands: in.Reads,
		Plain:    isPlain(p, pc),
		Barrier:  in.Flow == exec.Wait,
		Fence:    in.Class == exec.Fence,
		Copies:   program.Copies{Starts: in.Async.Copies, Commits: in.Async.Commits, Waits: in.Drains && in.Class != exec.Fence, Age: in.Async.Age},
		Source:   program.Source{Instruction: pc, Line: in.Syntax.Line, Text: in.Syntax.Text},
	}
	for _, r := range in.Writes {
		op.Source.Results = append(op.Source.Results, p.Registers[r].Name)
	}
	if in.Class == exec.Memory {
		op.Access = accessOf(in)
	}
	describeAsync(&op, in)
	return op
}

// isPlain reports whether an instruction touches nothing but its warp's registers, and is followed by the next.
func isPlain(p *exec.Program, pc exec.PC) bool {
	in := &p.Code[pc]
	hasNoSteps := in.FirstStep == p.Code[pc+1].FirstStep
	onlyComputes := in.Access == nil && in.Class != exec.Control && in.Class != exec.Fence
	goesStraightOn := pc+1 < in.RunEnd && in.Flow == exec.Next
	isSpecial := in.Class == exec.Memory || in.Members != nil || in.Ordered || in.Polls || in.ReadsClock || in.Uncommon || in.Exchanges
	return (onlyComputes || hasNoSteps) && goesStraightOn && !isSpecial
}

func accessOf(in *exec.Inst) program.Access {
	a := in.Access
	return program.Access{
		Kind: a.Kind, Space: spaceOf(a.Space), SkipsL1: a.SkipsL1, ReadOnly: a.ReadOnly, Texture: a.Texture,
		WholeWarp:     in.Composite && (in.Syntax.Opcode == "wmma" || in.Syntax.Opcode == "ldmatrix" || in.Syntax.Opcode == "stmatrix"),
		CallParameter: in.NamesParamSpace(),
		Acquires:      in.Ordered && hasModifier(in, "acquire", "acq_rel"),
	}
}

func traitsOf(p *exec.Program, pc exec.PC) traits {
	in := &p.Code[pc]
	t := traits{
		inst:       in,
		isMemory:   in.Class == exec.Memory,
		isFence:    in.Class == exec.Fence && !hasModifier(in, "cta"),
		leavesPath: in.Flow != exec.Next && in.Flow != exec.Wait,
	}
	t.releasesToCluster = releasesToCluster(in)
	t.isAsync = t.releasesToCluster || in.Mbarrier != exec.NoMbarrier || in.Async.Kind == exec.BulkCopy
	if !t.isMemory {
		return t
	}
	t.space = spaceOf(in.Access.Space)
	t.mayBeGlobal = t.space == program.Global || t.space == program.Generic
	t.releases = t.mayBeGlobal && hasModifier(in, "release", "acq_rel")
	// A register that is dead may share its storage with one that is live by the time that the value comes.
	if t.mayBeGlobal && in.Access.Kind == exec.Atomic && len(in.Writes) > 0 && slices.Contains(p.LiveBefore(pc+1), in.Writes[0]) {
		t.result = &p.Registers[in.Writes[0]].Ref
	}
	return t
}

func hasModifier(in *exec.Inst, names ...string) bool {
	return slices.ContainsFunc(in.Syntax.Modifiers, func(modifier string) bool { return slices.Contains(names, modifier) })
}

func spaceOf(space ptx.Space) program.Space {
	switch space {
	case ptx.Global:
		return program.Global
	case ptx.Shared:
		return program.Shared
	case ptx.Local:
		return program.Local
	case ptx.Const:
		return program.Constant
	case ptx.Param:
		return program.Param
	default:
		return program.Generic
	}
}
