package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/assembler"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// noOp stands for no operation.
const noOp program.PC = -1

// traits is what the front end needs to know of an instruction to execute it.
type traits struct {
	inst *exec.Inst
	// result is where a global atomic's old value goes, unless nothing reads it.
	result *lanes.Ref
	// size and offset are those of its access, which the assembler may have widened.
	size, offset uint64

	// principal is the operation that stands for it, if it has one, and entry the first for a warp that stands at it.
	principal, entry program.PC
	// nextStop is the first instruction from here on that has to be looked at before it is executed.
	// nextVisible is the first that could be seen from outside its warp, or that ends a run.
	nextStop, nextVisible exec.PC
	// skipsTo is its target, if it is a branch that the assembler has replaced by guards.
	skipsTo exec.PC

	space program.Space
	// isMemory says that the SM wants its addresses, and mayBeGlobal that some of those may be in global memory.
	isMemory, mayBeGlobal bool
	// isFence says that it orders accesses for other SMs, and releases that it is an access that does.
	isFence, releases bool
	// leavesPath says that the lanes that execute it may go somewhere else than to the next instruction.
	leavesPath bool
	// isAsync says that it has to do with mbarriers or with the barrier of a cluster.
	isAsync, releasesToCluster bool
}

// traitsOf has one more at the end, for the warps that have exited.
func traitsOf(p *exec.Program, listing *assembler.Listing) []traits {
	all := slices.Repeat([]traits{{principal: noOp, entry: noOp, nextVisible: p.End(), skipsTo: exec.NoPC}}, len(p.Code))
	for index, op := range slices.Backward(listing.Ops) {
		all[op.PC].entry = program.PC(index)
		if op.Role == assembler.Principal {
			all[op.PC].principal = program.PC(index)
		}
	}
	for pc := p.End() - 1; pc >= 0; pc-- {
		t, in := &all[pc], &p.Code[pc]
		t.describe(p, pc)
		if t.isMemory && listing.Ops[t.principal].Bytes != 0 {
			t.size = listing.Ops[t.principal].Bytes
			t.offset += uint64(listing.Ops[t.principal].Offset)
		}
		if listing.Predicated[pc] {
			t.skipsTo = in.Target
		}
		t.nextStop, t.nextVisible = pc, pc
		if endsRun := pc+1 == in.RunEnd; !endsRun && onlyComputes(in) {
			t.nextStop, t.nextVisible = all[pc+1].nextStop, all[pc+1].nextVisible
		} else if !endsRun && t.principal == noOp {
			t.nextStop = all[pc+1].nextStop
		}
	}
	for _, region := range listing.Regions {
		// A warp that comes in part of the way issues the operations of all the instructions that it has yet to execute.
		entry := region.EndOp - 1
		for pc := region.End - 1; pc >= region.Start; pc-- {
			if all[pc].entry != noOp {
				entry = min(entry, all[pc].entry)
			}
			all[pc].entry = entry
		}
	}
	all[p.End()].entry = program.PC(len(listing.Ops))
	return all
}

// onlyComputes reports whether an instruction touches nothing but its warp's registers, and is followed by the next.
func onlyComputes(in *exec.Inst) bool {
	isArithmetic := (in.Access == nil || in.Class == exec.ParamLoad && len(in.Reads) == 0) && in.Class != exec.Control && in.Class != exec.Fence
	isSpecial := in.Members != nil || in.Ordered || in.Exclusive || in.Polls || in.ReadsClock || in.Uncommon || in.Exchanges
	return isArithmetic && in.Class != exec.Memory && in.Flow == exec.Next && !isSpecial
}

func (t *traits) describe(p *exec.Program, pc exec.PC) {
	in := &p.Code[pc]
	t.inst = in
	t.isMemory = in.Class == exec.Memory && t.principal != noOp
	t.isFence = in.Class == exec.Fence && !hasModifier(in, "cta")
	t.leavesPath = in.Flow != exec.Next && in.Flow != exec.Wait
	t.releasesToCluster = releasesToCluster(in)
	t.isAsync = t.releasesToCluster || in.Mbarrier != exec.NoMbarrier || in.Async.Kind == exec.BulkCopy
	if !t.isMemory {
		return
	}
	t.space, t.size, t.offset = spaceOf(in.Access.Space), in.Access.Size, in.Access.Offset
	t.mayBeGlobal = t.space == program.Global || t.space == program.Generic
	t.releases = t.mayBeGlobal && hasModifier(in, "release", "acq_rel")
	// A register that is dead may share its storage with one that is live by the time that the value comes.
	if t.mayBeGlobal && in.Access.Kind == exec.Atomic && len(in.Writes) > 0 && slices.Contains(p.LiveBefore(pc+1), in.Writes[0]) {
		t.result = &p.Registers[in.Writes[0]].Ref
	}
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
