package exec

import "github.com/warpsim/warpsim/sim/internal/exec/lanes"

// Location is where an argument or a result is: in a register, or in local memory.
type Location struct {
	Bytes   int
	Ref     *lanes.Ref // the register; or, in memory, the frame that address is relative to, if any
	InLocal bool
	Parts   []Location // of a vector of registers
	Address uint64
}

// CallPlan is what a call has to do, unless its operands are aliases of the callee's parameters.
type CallPlan struct {
	Results, Arguments []Location
	Pointer            *lanes.Ref // of an indirect call
	Targets            []*Function
	// Saved are the caller's registers that the callee could overwrite by calling it again.
	Saved []int32
}
