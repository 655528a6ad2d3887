package exec

import (
	"sort"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// PC is an index into Program.Code.
type PC = int32

// NoPC is the reconvergence point of paths that never meet.
const NoPC PC = -1

// Program is a kernel linked with every function that it can call.
type Program struct {
	Kernel    *ptx.Function
	Code      []Inst // PTX's own instructions, one for one, and a last entry that bounds Steps
	Steps     []Step
	Functions []Function // the kernel first
	Registers []Register

	SharedBytes                    int  // static; dynamic shared memory follows it
	LocalBytes                     int  // per thread, without its stack
	Barriers                       int  // one more than the highest number of a barrier that it may use
	Loops                          bool // it has a backward branch
	Polls                          bool // some instruction does
	PlansCalls                     bool // some call has a Plan
	ReservesShared                 bool // it uses the shared memory that the driver keeps for cooperative groups
	UsesBulkCopies, UsesWarpgroups bool
	UsesHeap                       bool
	Spawns                         bool // it can launch kernels
	// Unsupported says what is wrong with each instruction that has become a trap because it cannot be simulated.
	Unsupported map[PC]string

	// EstimatedRegisters stands in for the assembler's count when that is unknown.
	EstimatedRegisters int

	Ranges      int // the instructions that have an access
	Executor    Executor
	Files       Layout
	Routines    *lanes.Set
	Runs        [][]Step              // by the first PC of each run: its steps, some of them fused
	ThreadWords map[ThreadWord]uint64 // their local addresses
}

// Executor is the Interpreter, or a compiler that gives the same results.
type Executor interface {
	// Execute is Context.Execute within one run, for a context that has no Buffers and is not Recording.
	// It need not write a register that is dead at the end.
	Execute(c *Context, pc, end PC)
}

// Function is a range of the code.
type Function struct {
	Name       string
	Start, End PC
	Unit       *ptx.Unit

	Address                    uint64
	Cycle                      int // the same for functions that can call each other
	Results, Params            []Location
	Frame                      *lanes.Ref // if it is framed
	FrameSize                  FrameShape
	Undefined                  []lanes.Ref // the registers that it may read before writing
	FirstRegister, EndRegister int32
	// Liveness lists the registers, counted from its first, that are live before its instruction with an index.
	Liveness func(instruction int) []int32
}

// Register is a PTX register and its storage, which it may share with others that
// are never live at the same time.
type Register struct {
	ptx.Register
	Function int // index in Program.Functions
	Ref      lanes.Ref
	// Fixed says that its value follows from the launch, the block and the thread
	// alone, and is computed ahead of time.
	Fixed bool
}

// Flow is what an instruction does to its warp's program counter.
type Flow uint8

// The kinds of flow.
const (
	Next Flow = iota
	Branch
	Switch // to one of a Table
	Call
	Return
	Exit
	Trap
	Wait // at a barrier
)

// UsualWork is the unit of Inst.Work.
const UsualWork = 16

// Inst is one PTX instruction.
type Inst struct {
	FirstStep int32 // its steps end where the next instruction's begin
	// RunEnd bounds the instructions from here that need no decision between them.
	RunEnd     PC
	Target     PC
	Reconverge PC
	Flow       Flow
	Class      Class
	// Ordered instructions can see or affect other blocks in a way that depends on who goes first.
	Ordered bool
	// Exclusive instructions change state that all SMs share, and cannot go through a context's Buffers.
	// The timing engine executes them between epochs.
	Exclusive bool
	// Polls says that a loop around it may be waiting for another thread.
	Polls bool
	// Suspends is set for mbarrier.try_wait. It reports whether a warp that stands at it would find the phase incomplete.
	Suspends   func(c *Context, m lanes.Member) bool
	Mbarrier   MbarrierUse
	ReadsClock bool
	// Exchanges says that it passes values between lanes, which may be at another instruction of its kind.
	Exchanges bool
	// Composite says that its accesses are known only once it has run: see Context.Touches.
	Composite bool
	// Uncommon says that it is composite, sleeps, or has to do with asynchronous copies.
	Uncommon bool
	// Drains says that it waits for earlier accesses: a fence for all of them, and otherwise as Async says.
	Drains bool
	Async  Async
	// Work is how long it holds its unit, where UsualWork is the interval of its class. It is 0 for most.
	Work      uint16
	Guarded   bool
	GuardFlip uint32 // all ones for @!p
	Guard     lanes.Ref

	Reads, Writes []int32 // indices into Program.Registers
	Mentions      uint64  // a bit for each of those, modulo 64
	Access        *Access
	Barrier       *Barrier
	Table         *Table
	Plan          *CallPlan
	Members       *lanes.Ref // the lanes that a .sync instruction waits for
	Syntax        *ptx.Instruction
}

// Async is an instruction's part in asynchronous copies. They happen at once, so this concerns only their time.
type Async struct {
	Copies, Commits bool
	Age             uint8 // if it waits: for the copies that have seen this many commits
	Kind            AsyncKind
	// OnlyReads says that it waits for copies to have read their sources.
	OnlyReads bool
	// SharedBytes is what each warp of a wgmma reads from shared memory, on average.
	SharedBytes uint16
}

// MbarrierUse is what an instruction does with the mbarrier that its Access names.
type MbarrierUse uint8

// The uses.
const (
	NoMbarrier MbarrierUse = iota
	TestsMbarrier
	ChangesMbarrier
	// ArrivesAfterCopies is cp.async.mbarrier.arrive.
	ArrivesAfterCopies
)

// AsyncKind says which engine does the work, and so whose groups are committed or waited for.
type AsyncKind uint8

// The kinds of asynchronous work.
const (
	ThreadCopy AsyncKind = iota // cp.async
	BulkCopy                    // cp.async.bulk, in all its forms
	Product                     // wgmma
)

// Step is one operation over a set of warps. An instruction is zero or more steps.
type Step struct {
	lanes.Op // if it has no routine, Run does the work
	Run      StepFunc
	Dst, Src []lanes.Ref // every operand; Op repeats the first few
	PC       PC
	// Range is the index of its instruction's known range, if that has an access.
	Range   int32
	Meaning Meaning
}

// Meaning tells the compiler what a step without a routine does. Most have none, and are never compiled.
type Meaning struct {
	Kind   StepKind
	Truth  TruthTable // of Logical
	Access *Access    // of Moving and Updating
}

// StepKind is the sort of thing that a step does.
type StepKind uint8

// The kinds of step.
const (
	Opaque StepKind = iota
	Logical
	Moving
	// Updating is an atomic whose access has a WordUpdate.
	Updating
	// NeedsAllLanes faults unless they are all active.
	NeedsAllLanes
	// Permuting is lanes.Permute32.
	Permuting
	EntersGuard
	LeavesGuard
)

// End is the PC after the last instruction.
func (p *Program) End() PC { return PC(len(p.Code) - 1) }

// FunctionAt returns the function that holds an instruction.
func (p *Program) FunctionAt(pc PC) *Function {
	return &p.Functions[sort.Search(len(p.Functions), func(i int) bool { return p.Functions[i].End > pc })]
}

// FunctionNamed returns a function of the program, or nil.
func (p *Program) FunctionNamed(name string) *Function {
	for i := range p.Functions {
		if p.Functions[i].Name == name {
			return &p.Functions[i]
		}
	}
	return nil
}

// LiveBefore lists the registers of the enclosing function that a thread at pc may yet read.
func (p *Program) LiveBefore(pc PC) []int32 {
	f := p.FunctionAt(pc)
	live := f.Liveness(int(pc - f.Start))
	for i := range live {
		live[i] += f.FirstRegister
	}
	return live
}
