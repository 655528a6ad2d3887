package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/assembler"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/model"
)

// code is a kernel as the SMs are given it, and what ties its operations to its PTX.
//
// The operations come in the assembler's order, but the PTX is executed in its own, and as late as can be: an operation
// that needs something of an instruction, such as its addresses, has all the instructions up to that one executed.
type code struct {
	table program.Program
	// plans are by operation, and traits by instruction.
	plans      []plan
	traits     []traits
	spillBytes int
}

// plan is what the front end does when an operation issues.
type plan struct {
	// pc is its instruction. All those before through are executed.
	pc, through exec.PC
	// settled is where the instructions end whose operations all come before it.
	settled exec.PC
	// regionEnd is where its region ends, and isLast says that it is that region's last operation.
	regionEnd exec.PC
	isLast    bool
	// accesses says that it makes its instruction's access.
	accesses bool
	// spillBytes and spillOffset are what it moves, if it spills or reloads a register.
	spillBytes, spillOffset uint64
}

func compile(p *exec.Program, options assembler.Options) *code {
	listing := assembler.Assemble(p, options)
	entries, count := assignEntries(listing)
	entriesOf := func(values []assembler.Value) (list []program.Register) {
		for _, v := range values {
			list = append(list, entries[v])
		}
		return list
	}

	c := &code{traits: traitsOf(p, listing), spillBytes: listing.SpillBytes}
	c.table = program.Program{Registers: count, Instructions: int(p.End())}
	for _, region := range listing.Regions {
		for index := region.FirstOp; index < region.EndOp; index++ {
			listed := &listing.Ops[index]
			op, plan := opOf(p, listed), c.planOf(listed, region, index)
			op.Reads, op.Writes = entriesOf(listed.Reads), entriesOf(listed.Writes)
			op.StreamsOperands = options.Enabled && op.Class.IsTensor()
			op.Plain = plan.through == 0 && plan.spillBytes == 0
			c.table.Ops = append(c.table.Ops, op)
			c.plans = append(c.plans, plan)
		}
		c.settle(region)
	}
	return c
}

func (c *code) planOf(listed *assembler.Op, region assembler.Region, index program.PC) plan {
	p := plan{pc: listed.PC, regionEnd: region.End, isLast: index+1 == region.EndOp}
	switch t := &c.traits[listed.PC]; listed.Role {
	case assembler.Principal:
		p.accesses = t.isMemory
		if !onlyComputes(t.inst) {
			p.through = listed.PC + 1
		}
	case assembler.Spill, assembler.Reload:
		p.spillBytes, p.spillOffset = listed.Bytes, uint64(listed.Offset)
	case assembler.Auxiliary:
	}
	if p.isLast {
		p.through = region.End
	}
	return p
}

// settle works out how far a warp can catch up before each of a region's operations, and so how far one issue can take it.
func (c *code) settle(region assembler.Region) {
	plans, settled := c.plans[region.FirstOp:region.EndOp], region.End
	for i := range slices.Backward(plans) {
		settled = min(settled, plans[i].pc)
		plans[i].settled = settled
	}
	at := region.Start
	for i := range plans {
		from := at
		at = max(at, plans[i].through)
		if !plans[i].isLast {
			at = max(at, min(plans[i+1].settled, c.traits[at].nextVisible))
		}
		// Lanes that meet at a .sync instruction execute it along with the one that has brought the last of them there.
		c.table.MostInstructionsPerOp = max(c.table.MostInstructionsPerOp, int(at-from)+1)
	}
}

func opOf(p *exec.Program, listed *assembler.Op) program.Op {
	in := &p.Code[listed.PC]
	op := program.Op{
		Class:    listed.Class,
		Work:     listed.Work,
		Stall:    listed.Stall,
		Operands: listed.Reads,
		Source:   program.Source{Instruction: listed.PC, Line: in.Syntax.Line, Text: in.Syntax.Text},
	}
	switch listed.Role {
	case assembler.Principal:
		describeInstruction(&op, p, in)
	case assembler.Spill:
		op.Access = program.Access{Kind: model.Store, Space: program.Local}
	case assembler.Reload:
		op.Access = program.Access{Kind: model.Load, Space: program.Local}
	case assembler.Auxiliary:
	}
	return op
}

func describeInstruction(op *program.Op, p *exec.Program, in *exec.Inst) {
	op.Barrier = in.Flow == exec.Wait
	op.Fence = in.Class == exec.Fence
	if in.Syntax.Opcode == "griddepcontrol" {
		op.ReleasesDependents, op.AwaitsEarlier = hasModifier(in, "launch_dependents"), hasModifier(in, "wait")
	}
	op.Copies = program.Copies{Starts: in.Async.Copies, Commits: in.Async.Commits, Waits: in.Drains && in.Class != exec.Fence, Age: in.Async.Age}
	for _, r := range in.Writes {
		op.Source.Results = append(op.Source.Results, p.Registers[r].Name)
	}
	if in.Class == exec.Memory {
		op.Access = accessOf(in)
	}
	describeAsync(op, in)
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
