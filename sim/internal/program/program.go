// Package program is all that the timing model knows of a kernel: a table of machine operations, and the interfaces
// through which a front end runs them. Nothing here depends on an instruction set.
package program

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/model"
)

// WarpSize is the number of lanes in a warp.
const WarpSize = 32

// PC is an index into Program.Ops.
type PC = int32

// Register is an entry of a warp's scoreboard.
type Register uint16

// Program is a kernel as an SM runs it.
type Program struct {
	Ops []Op
	// Registers is more than any Register of the Ops.
	Registers int
	// Instructions is more than any Op.Instruction.
	Instructions int
	// MostInstructionsPerOp bounds how many of the front end's instructions one issue may add to its count.
	MostInstructionsPerOp int
}

// UsualWork is the unit of Op.Work.
const UsualWork = 16

// Op is one machine operation, which takes one issue slot.
type Op struct {
	Class Class
	// Work is how long it holds its unit, where UsualWork is the interval of its class. Zero means UsualWork.
	Work uint16
	// Timing, unless it is zero, takes the place of its class's, whatever its Work.
	Timing config.Timing
	// Stall is the least number of cycles from its issue to its warp's next.
	Stall         uint8
	Reads, Writes []Register
	// Operands has a number for each value that it reads from the register file. That number decides the bank.
	Operands []int32
	// StreamsOperands says that it reads them while it executes, as a matrix product does, and so waits for no bank.
	StreamsOperands bool
	// Plain says that the next operation follows it and that nothing outside its warp can tell when it was executed.
	// The SM issues such an operation without asking the front end, which catches up later.
	Plain bool
	// Barrier says that its warp may have to wait at it for the block's other warps.
	Barrier bool
	// ReleasesDependents says that its block no longer holds back a dependent launch, and AwaitsEarlier that it waits
	// for the end of the launches that its own depends on.
	ReleasesDependents, AwaitsEarlier bool
	// Access matters only for the class Memory.
	Access Access
	// Fence says that it waits for all its warp's earlier accesses.
	Fence  bool
	Copies Copies
	Async  Async
	Source Source
}

// Access is what is known of a memory operation before it runs.
type Access struct {
	Kind  model.AccessKind
	Space Space
	// SkipsL1 sends it straight to L2, and ReadOnly through the texture cache, if there is one.
	SkipsL1, ReadOnly bool
	// Texture marks a fetch from a texture or a surface.
	Texture bool
	// WholeWarp says that every lane counts as taking part, whichever give addresses, as in the load of a matrix.
	WholeWarp bool
	// CallParameter says that where it reaches local memory, it is to pass a parameter to a function.
	CallParameter bool
	// Acquires says that its warp issues nothing more until it has ended.
	Acquires bool
}

// Space is a part of the address space that has its own way to memory.
type Space uint8

// The spaces. An operation may be Generic, but the addresses that it turns out to use never are.
const (
	Generic Space = iota
	Global
	Shared
	Local
	Constant
	Param
)

// Copies is an operation's part in asynchronous copies, which a warp commits in groups.
type Copies struct {
	Queue Queue
	// Starts says that its access is such a copy, and Commits that it closes the warp's open group.
	Starts, Commits bool
	// Waits says that it waits for the copies that have seen at least Age commits.
	Waits bool
	Age   uint8
}

// Source says where an operation comes from, for statistics and messages.
type Source struct {
	// Instruction is the index of the front end's instruction that its cycles are charged to.
	Instruction int32
	// Renumbered is added to that for mechanisms and traces, if the front end knows its instructions by their addresses.
	Renumbered int32
	Line       int
	Text       string
	// Results names the registers of Op.Writes.
	Results []string
}

// PC is the number by which mechanisms and traces know the instruction.
func (s *Source) PC() int32 { return s.Instruction + s.Renumbered }
