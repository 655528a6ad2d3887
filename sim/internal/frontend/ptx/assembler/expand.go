package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// operation is an Op while it is scheduled.
type operation struct {
	Op
	// access is its instruction, if it is the principal operation of an access.
	access *instruction
	// isBarrier says that nothing may be moved past it.
	isBarrier bool
	// isConditional says that some lanes may keep the old values of its results.
	isConditional bool
	// isFlexible says that either integer unit could do it.
	isFlexible bool
}

// expand turns the instructions of each region into operations.
func (k *kernel) expand() [][]operation {
	rejoins := k.findReconvergence()
	regions := make([][]operation, len(k.regions))
	for i, region := range k.regions {
		for pc := region.Start; pc < region.End; pc++ {
			if in := &k.code[pc]; !in.removed {
				regions[i] = append(regions[i], k.operationsOf(in)...)
			}
		}
		if rejoins[region.Start] {
			// One operation notes where the lanes will meet, and another waits for them. Both are charged here.
			regions[i] = slices.Insert(regions[i], 0, auxiliary(region.Start, program.Move), barrier(region.Start, nil))
		}
		if len(regions[i]) == 0 { // the warp needs something to issue, to get past it
			regions[i] = append(regions[i], auxiliary(region.Start, program.Move))
		}
		balanceIntegerUnits(regions[i])
	}
	return regions
}

// findReconvergence finds where lanes that may have taken different ways wait for each other.
func (k *kernel) findReconvergence() map[exec.PC]bool {
	rejoins := map[exec.PC]bool{}
	for pc := range k.code {
		in := &k.code[pc]
		mayDiverge := in.Flow == exec.Branch && !in.removed && in.guard != noValue && !k.values[in.guard].uniform
		if k.options.Enabled && mayDiverge && in.Reconverge != exec.NoPC {
			flow := k.code[in.Reconverge].Flow
			rejoins[in.Reconverge] = flow != exec.Exit && flow != exec.Return
		}
	}
	return rejoins
}

func auxiliary(pc exec.PC, class program.Class) operation {
	return operation{Op: Op{PC: pc, Role: Auxiliary, Class: class}}
}

// barrier is a control operation that waits for some values.
func barrier(pc exec.PC, reads []Value) operation {
	o := auxiliary(pc, program.Control)
	o.Reads = reads
	o.isBarrier = true
	return o
}

func (k *kernel) operationsOf(in *instruction) []operation {
	principal := operation{
		Op:        Op{PC: in.pc, Class: classOf(in), Work: in.Work, Reads: in.reads, Writes: in.writes, Bytes: in.mergedBytes, Offset: in.mergedOffset},
		isBarrier: in.pinned, isConditional: in.guard != noValue,
	}
	if k.options.Enabled {
		principal.Class = k.selectedClassOf(in)
	}
	if principal.Class == program.Memory {
		principal.access = in
	}
	if !k.options.Enabled {
		return []operation{principal}
	}
	if in.Class == program.Memory && principal.Class != program.Memory {
		principal.Role = Auxiliary // a constant that is moved into a register
	}
	isSimpleSum := in.form == addition && in.operands == 2
	principal.isFlexible = principal.Class != program.Uniform && (isSimpleSum || in.form == shiftLeft && !in.isWide())
	return k.follow(recipeOf(in), in, principal)
}

// follow lists the operations of a recipe.
func (k *kernel) follow(r recipe, in *instruction, principal operation) (list []operation) {
	if r.isSlow {
		principal.Work = 2 * program.UsualWork
	}
	if in.pinned { // it has to be the last of its region
		r.after, r.branches = nil, false
	}
	step := func(class program.Class, reads []Value) operation {
		if principal.Class == program.Uniform {
			class = program.Uniform
		}
		o := auxiliary(in.pc, class)
		o.Reads = reads
		return o
	}
	for _, class := range r.before {
		o := step(class, principal.Reads)
		o.Writes = []Value{k.newValue(0)}
		principal.Reads = slices.Concat(in.reads, o.Writes)
		list = append(list, o)
	}
	var beside []operation
	for _, class := range r.beside {
		beside = append(beside, step(class, in.reads))
	}
	// Those beside a long operation hide behind it, unless it overwrites what they read.
	overwritesSource := slices.ContainsFunc(in.writes, func(v Value) bool { return slices.Contains(in.reads, v) })
	if in.pinned {
		list, beside = append(list, beside...), nil
	} else if overwritesSource {
		for i := range beside {
			beside[i].Reads = nil
		}
	}
	list = append(list, principal)
	for _, class := range r.after {
		last := &list[len(list)-1]
		last.Writes = []Value{k.newValue(0)}
		o := step(class, last.Writes)
		o.Writes, o.isConditional = in.writes, principal.isConditional
		list = append(list, o)
	}
	list = append(list, beside...)
	if r.branches {
		list = append(list, barrier(in.pc, in.writes))
	}
	return list
}

// balanceIntegerUnits gives sums and shifts to the multiplier while the integer unit would hold the region up.
// Each unit takes an operation in every other cycle, so that is while it has more than half of them all.
func balanceIntegerUnits(operations []operation) {
	integer, multiplier := 0, 0
	for i := range operations {
		switch operations[i].Class {
		case program.Logic, program.Guard, program.IntAdd, program.IntMinMax, program.FloatMinMax:
			integer++
		case program.IntMul, program.IntMad, program.FloatAdd, program.FloatMul, program.FloatFma:
			multiplier++
		default:
		}
	}
	for i := range operations {
		if o := &operations[i]; o.isFlexible && 2*integer > len(operations) && integer > multiplier+1 {
			o.Class = program.IntMad
			integer--
			multiplier++
		}
	}
}

// addStalls makes a warp pause where the machine needs it to: after a branch, and between two accesses.
func (k *kernel) addStalls(regions [][]operation) {
	for _, operations := range regions {
		for i := range operations {
			switch o := &operations[i]; {
			case o.Class == program.Control && k.code[o.PC].Async == exec.Async{}:
				o.Stall = uint8(k.options.BranchStall)
			case o.Class == program.Memory && i+1 < len(operations) && operations[i+1].Class == program.Memory:
				o.Stall = uint8(k.options.AccessStall)
			}
		}
	}
}
