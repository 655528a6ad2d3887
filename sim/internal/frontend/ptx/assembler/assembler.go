// Package assembler models what an assembler makes of PTX: which machine operations a kernel becomes, and their order.
//
// It makes no code that can run. Values are still computed from the PTX, in the PTX's order, and the listing only
// decides when. So a rule here may be wrong about time, but never about a result.
package assembler

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Options says what the assembler does. With none, each instruction becomes one operation, in its place.
type Options struct {
	config.Assembler
	// Schedules lets it reorder operations.
	Schedules bool
	// KeepsConstantLoads stops constants from becoming operands, so that a constant cache sees their accesses.
	KeepsConstantLoads bool
	exec.Allotment
}

// OptionsOf gives those of a GPU, without a kernel's allotment.
func OptionsOf(g *config.GPU) Options {
	return Options{Assembler: g.Assembler, Schedules: g.Core.HoistsLoads, KeepsConstantLoads: g.ConstantCache.Size > 0}
}

// Value is a PTX register, by its index in exec.Program.Registers, or a temporary with a higher number.
type Value = int32

// Listing is a kernel as machine operations.
type Listing struct {
	Ops []Op
	// Regions divide both the instructions and the operations, in order.
	Regions []Region
	// Values is more than any Value of the Ops.
	Values int
	// Predicated has the branches that have been replaced by guards on the instructions that they skip.
	Predicated map[exec.PC]bool
	// SpillBytes is the local memory of a thread that holds the values for which no register was left.
	SpillBytes int
}

// Region is a range of instructions that is entered at its first and left after its last, and their operations.
type Region struct {
	Start, End     exec.PC
	FirstOp, EndOp program.PC
}

// Op is one machine operation.
type Op struct {
	// PC is the instruction that it is charged to.
	PC    exec.PC
	Role  Role
	Class program.Class
	Work  uint16
	// Stall is program.Op.Stall.
	Stall         uint8
	Reads, Writes []Value
	// Bytes is what each lane moves, if the operation is a spill, a reload, or several accesses merged into one.
	// The address of a spill is Offset in the thread's spill area, and that of a merged access is Offset from its instruction's.
	Bytes  uint64
	Offset int64
}

// Role is what an operation has to do with its instruction.
type Role uint8

// The roles.
const (
	// Principal stands for the instruction: it makes its access, its jump or its wait. An instruction has at most one.
	Principal Role = iota
	// Auxiliary only takes time.
	Auxiliary
	// Spill stores a value in local memory, and Reload fetches it back.
	Spill
	Reload
)

// Assemble makes the listing of a kernel.
func Assemble(p *exec.Program, options Options) *Listing {
	k := readKernel(p, options)
	k.cutRegions()
	if options.Enabled || options.Schedules {
		k.renameLocals()
		k.findFacts()
	}
	if options.Enabled {
		k.fold()
		k.mergeSharedAccesses()
	}
	regions := k.expand()
	if options.Schedules {
		k.schedule(regions)
	}
	if options.Enabled {
		k.spill(regions)
		k.addStalls(regions)
	}
	return k.list(regions)
}

func (k *kernel) list(regions [][]operation) *Listing {
	l := &Listing{Regions: k.regions, Values: len(k.values), Predicated: map[exec.PC]bool{}, SpillBytes: k.spillBytes}
	for i, operations := range regions {
		l.Regions[i].FirstOp = program.PC(len(l.Ops))
		for j := range operations {
			l.Ops = append(l.Ops, operations[j].Op)
		}
		l.Regions[i].EndOp = program.PC(len(l.Ops))
	}
	for pc := range k.code {
		if k.code[pc].form == predicatedBranch {
			l.Predicated[exec.PC(pc)] = true
		}
	}
	return l
}
