// Package replay takes the warps of a packed trace through their instructions: on the timing model, as its front end,
// or with no time at all, to count them and to warm the caches. Nothing is computed.
//
// A block's whole state is how far each warp has got, and who waits at which barrier. Both ways keep that in the same place,
// so a block moves between them at any instruction.
package replay

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Code is the instructions that a trace has, in the order of their PCs, with an operation for each.
type Code struct {
	Table program.Program
	// Entries has what the trace says of each.
	Entries []*pack.Entry
	steps   []step
	pcOf    []program.PC // by ID
	// quietRun counts, for each ID, the instructions from there on that only have to be counted.
	quietRun []int32
	// chargesJumps is false if the config is Accel-Sim's, which fetches along the trace and so loses nothing at a branch.
	chargesJumps bool
}

// step is what replaying an instruction needs to know of it.
type step struct {
	address uint64
	// size and lanes are those of an access.
	size  uint64
	lanes uint32
	space program.Space

	hasAddresses, hasValue, isBulkCopy, isAccess bool
	signal                                       sass.Signal
	isBarrier, onlyArrives                       bool
	barrier                                      uint8
	// barrierWarps is how many have to arrive, or 0 for all that have not exited.
	barrierWarps int
}

// longestInstruction is the most by which the PCs of neighbours differ.
const longestInstruction = 16

// follows reports whether an instruction comes straight after another in the machine's code.
func (s *step) follows(earlier *step) bool { return s.address-earlier.address-1 < longestInstruction }

// Compile works out a trace's operations on a GPU.
func Compile(g *config.GPU, f *pack.File) (*Code, error) {
	ids := make([]pack.ID, len(f.Entries))
	for id := range ids {
		ids[id] = pack.ID(id)
	}
	// IDs depend on the threads that parsed the text, and nothing else may.
	slices.SortFunc(ids, func(a, b pack.ID) int {
		return cmp.Or(cmp.Compare(f.Entries[a].PC, f.Entries[b].PC), cmp.Compare(f.Entries[a].Line, f.Entries[b].Line))
	})
	c := &Code{pcOf: make([]program.PC, len(ids)), chargesJumps: g.SASS.Branch == config.Timing{}}
	translator := sass.NewTranslator(g, kernelOf(f))
	for pc, id := range ids {
		entry := &f.Entries[id]
		o, err := translator.Translate(&entry.Instruction)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Locate(entry.Line), err)
		}
		o.Source.Instruction, o.Source.Line = int32(pc), int(entry.Line)
		o.Source.Renumbered = int32(entry.PC) - int32(pc)
		c.pcOf[id] = program.PC(pc)
		c.Table.Ops, c.Entries, c.steps = append(c.Table.Ops, o.Op), append(c.Entries, entry), append(c.steps, stepOf(&entry.Instruction, &o))
	}
	c.Table.Registers, c.Table.Instructions, c.Table.MostInstructionsPerOp = translator.Registers(), len(ids), 1
	c.findPlain(ids)
	return c, nil
}

// PCOf returns the place in the code of the instruction with an ID.
func (c *Code) PCOf(id pack.ID) program.PC { return c.pcOf[id] }

// AccessSize is the bytes that each lane of an access moves.
func (c *Code) AccessSize(pc program.PC) uint64 { return c.steps[pc].size }

func kernelOf(f *pack.File) sass.Kernel {
	names := make([]string, len(f.Entries))
	for id := range names {
		names[id] = f.Entries[id].Name()
	}
	slices.Sort(names)
	return sass.Kernel{Clustered: f.Clustered, Names: slices.Compact(names)}
}

func stepOf(in *sass.Instruction, o *sass.Operation) step {
	return step{
		address: in.PC, size: o.Size, lanes: o.Lanes, space: o.Access.Space,
		hasAddresses: in.HasAddresses, hasValue: in.HasValue, isBulkCopy: in.IsBulkCopy, isAccess: o.Class == program.Memory, signal: o.Signal,
		isBarrier: o.Barrier, onlyArrives: o.OnlyArrives, barrier: in.Barrier,
		barrierWarps: int((int64(in.Count) + program.WarpSize - 1) / program.WarpSize),
	}
}

// findPlain marks the operations that the whole trace shows to be followed by the next, and that touch nothing but registers.
func (c *Code) findPlain(ids []pack.ID) {
	c.quietRun = make([]int32, len(ids)+1)
	for id, pc := range slices.Backward(c.pcOf) {
		o, entry := &c.Table.Ops[pc], c.Entries[pc]
		if entry.HasOperands() || o.Barrier {
			continue
		}
		c.quietRun[id] = 1 + c.quietRun[id+1]
		goesStraightOn := int(pc)+1 < len(ids) && entry.Next == ids[pc+1] && c.steps[pc+1].follows(&c.steps[pc])
		o.Plain = goesStraightOn && o.Copies == program.Copies{} && o.Async == program.Async{}
	}
}
