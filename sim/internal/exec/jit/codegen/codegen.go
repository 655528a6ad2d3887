// Package codegen writes the x86-64 code of a segment, with AVX2.
//
// The code loops over the context's warps. It has a body for those whose lanes are all active, one for the others,
// and one that takes the lanes one by one, for warps that have very few. In the first two a word is four vectors, a
// double eight, and a predicate a scalar or the signs of vectors. An address with a shape is a scalar for each span.
// A body may give up, and it changes nothing that the segment reads until it no longer can, so the interpreter can
// always take the warp from the start.
package codegen

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/native"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Function is a compiled segment.
type Function struct {
	code       *native.Code
	FrameBytes int
	Stores     []Store // in order
	Guards     []Guard
}

// NotStarted is what a function returns if the context's frame is too small for it.
const NotStarted = -1

// Code is for other compiled code, which calls it as Run does.
func (f *Function) Code() *native.Code { return f.code }

// Run executes the segment for the context's warps, of which there must be some, in its frame. It returns how many it
// has done: all, unless an assumption fails for the next. In that case no store has been committed, and no guard counted.
func (f *Function) Run(c *exec.Context) (done int) {
	return f.code.Call(c.Workspace.Frame, unsafe.Pointer(c), 0)
}

// HasGivenUp reports whether the function is the last to have given up in a context.
func (f *Function) HasGivenUp(c *exec.Context) bool {
	return f.code != nil && (*header)(c.Workspace.Frame).gaveUp == f.code.Address()
}

// LanesLeft returns those of the warp on which Run gave up that it has not done.
func LanesLeft(c *exec.Context) uint32 { return (*header)(c.Workspace.Frame).lanesLeft }

// Store is a store or an atomic, whose data waits in the frame.
type Store struct {
	Step               int // its index in the segment
	records, laneBytes int
	commit             *native.Code
}

// Commit writes the data of all the lanes that Run did before it gave up. It takes what that returned.
func (s *Store) Commit(c *exec.Context, done int) {
	s.commit.Call(unsafe.Add(c.Workspace.Frame, s.records), unsafe.Pointer(c), done+1)
}

// Guard is a guarded instruction.
type Guard struct {
	PC      exec.PC
	counter int
}

// Disabled counts the active lanes that the guard did not let through, in the warps that Run has done.
func (g *Guard) Disabled(c *exec.Context) int {
	return int(*(*uint32)(unsafe.Add(c.Workspace.Frame, g.counter)))
}

// generator has what the bodies of a function share.
type generator struct {
	x86.Assembler
	Function
	graph *dataflow.Graph
	frame frameLayout
	block *machine.Block
	calls int // to locators, so far
	// copies has where the frame holds each row that the warps share, so that no register need point at those.
	copies map[lanes.Ref]x86.Operand
	stores map[*dataflow.Access]int // their records
	// err is the first failure to load a subroutine.
	err error
}

// Assumptions are what compiled code expects. It gives up where they do not hold.
type Assumptions struct {
	Guesses dataflow.Guesses
	Caution dataflow.Caution
	// WholeWarps expects every lane to be active. That leaves out two of the three bodies, and most of the work of compiling.
	WholeWarps bool
}

// blocks keeps the buffers of machine.Blocks, since fresh memory would take a third of the time of compiling.
var blocks = sync.Pool{New: func() any { return new(machine.Block) }}

// Compile fails only if it cannot have executable memory.
func Compile(graph *dataflow.Graph, assumed Assumptions) (Function, error) {
	g := &generator{graph: graph, frame: newFrameLayout(), copies: map[lanes.Ref]x86.Operand{}, stores: map[*dataflow.Access]int{}}
	g.block, _ = blocks.Get().(*machine.Block)
	defer blocks.Put(g.block)
	partial, givesUpOnWarp, givesUpOnLanes := g.NewLabel(), g.NewLabel(), g.NewLabel()
	lacksFrame := g.NewLabel()
	g.Emit(x86.CMPI.Wide(), x86.Mem(x86.RSI, contextFrameBytes), x86.Imm(0)) // the size is filled in once it is known
	afterFrameSize := g.Here()
	g.Jump(x86.Below, lacksFrame)
	g.prologue()

	top := g.Here()
	g.Emit(x86.MOV, x86.Reg(blockRows), x86.Mem(memberRegister, memberOffset))
	g.Emit(x86.MOV, x86.Reg(launchRows), x86.Reg(blockRows))
	g.Emit(x86.ADD.Wide(), x86.Reg(blockRows), filesInFrame.Plus(int(lanes.BlockFile)*pointerBytes))
	g.Emit(x86.ADD.Wide(), x86.Reg(launchRows), filesInFrame.Plus(int(lanes.LaunchFile)*pointerBytes))
	g.Emit(x86.CMPI, activeLanes, x86.Imm(-1))
	g.Jump(x86.NotZero, partial)
	g.body(dataflow.Analyse(graph, dataflow.AllLanes, assumed.Guesses, assumed.Caution), givesUpOnWarp)

	next := g.Here()
	g.Emit(x86.ADDI.Wide(), x86.Reg(memberRegister), x86.Imm(memberSize))
	g.Emit(x86.ADDI, x86.Reg(memberIndex), x86.Imm(1))
	g.Emit(x86.CMP, x86.Reg(memberIndex), memberCount)
	g.Jump(x86.Below, top)
	g.countGuards()
	g.commitStores()
	g.Emit(x86.MOV, rax, x86.Reg(memberIndex))
	g.Return()

	g.Bind(partial)
	if !graph.NeedsAllLanes && !assumed.WholeWarps {
		g.partialBodies(assumed, next, givesUpOnWarp, givesUpOnLanes)
	}

	g.Bind(givesUpOnWarp)
	g.leaveAllLanes()
	g.Bind(givesUpOnLanes)
	g.closeRecords()
	g.LoadStart(x86.RAX)
	g.Emit(x86.MOVTo.Wide(), gaveUp, rax)
	g.Emit(x86.MOV, rax, x86.Reg(memberIndex))
	g.Return()

	g.Bind(lacksFrame)
	g.Emit(x86.MOVI.Wide(), rax, x86.Imm(NotStarted))
	g.Return()
	g.SetImmediate(afterFrameSize, g.frame.size)
	if g.err != nil {
		return Function{}, g.err
	}
	g.FrameBytes = g.frame.size
	var err error
	g.code, err = native.Load(g.Finish())
	return g.Function, err
}

// partialBodies writes the code for a warp in which some lanes are not active.
func (g *generator) partialBodies(assumed Assumptions, next, givesUpOnWarp, givesUpOnLanes x86.Label) {
	laneByLane := g.NewLabel()
	g.Emit(x86.POPCNT, rax, activeLanes)
	g.Emit(x86.CMPI, rax, x86.Imm(0)) // it becomes the most lanes that are quicker one by one
	afterMostLanes := g.Here()
	g.Jump(x86.NotGreater, laneByLane)
	cost := g.body(dataflow.Analyse(g.graph, dataflow.SomeLanes, assumed.Guesses, assumed.Caution), givesUpOnWarp)
	g.Jump(x86.Always, next)

	g.Bind(laneByLane)
	if analysis := dataflow.AnalyseOneLane(g.graph, assumed.Caution); analysis != nil {
		g.SetImmediate(afterMostLanes, cost/g.laneLoop(analysis, givesUpOnLanes))
		g.Jump(x86.Always, next)
	}
}

// prologue takes the frame in RDI and the context in RSI.
func (g *generator) prologue() {
	context := func(offset int) x86.Operand { return x86.Mem(x86.RSI, offset) }
	temporary := x86.Reg(x86.RAX)
	copyToFrame := func(to x86.Operand, offset int) {
		g.Emit(x86.MOV.Wide(), temporary, context(offset))
		g.Emit(x86.MOVTo.Wide(), to, temporary)
	}
	g.Emit(x86.MOV.Wide(), x86.Reg(frameRegister), x86.Reg(x86.RDI))
	g.Emit(x86.LEA.Wide(), x86.Reg(memberRegister), context(contextMembers))
	g.Emit(x86.XOR, x86.Reg(memberIndex), x86.Reg(memberIndex))
	copyToFrame(memberCount, contextCount)
	// Most segments are short and have few warps, so this copies only what is used.
	accesses := func(is func(*dataflow.Access) bool) bool {
		return slices.ContainsFunc(g.graph.Nodes, func(n *dataflow.Node) bool { return n.Kind == dataflow.Accessing && is(n.Access) })
	}
	if len(g.graph.Guards) > 0 || accesses(func(a *dataflow.Access) bool { return a.Kind == exec.Atomic }) {
		g.Emit(x86.MOVTo.Wide(), contextInFrame, rsi)
	}
	if accesses(func(a *dataflow.Access) bool { return a.Space != ptx.Shared }) {
		copyToFrame(knownRanges, contextRanges)
	}
	if accesses(func(a *dataflow.Access) bool { return a.Space == ptx.Shared }) {
		copyToFrame(sharedRange.Plus(rangeBytes), contextShared)
		copyToFrame(sharedRange.Plus(rangeLength), contextShared+pointerBytes)
	}
	for file, register := range [...]x86.Register{lanes.BlockFile: blockRows, lanes.LaunchFile: launchRows} {
		g.Emit(x86.MOV.Wide(), x86.Reg(register), context(contextFiles+file*pointerBytes))
		g.Emit(x86.MOVTo.Wide(), filesInFrame.Plus(file*pointerBytes), x86.Reg(register))
	}
	for _, n := range g.graph.Nodes {
		switch {
		case n.Kind == dataflow.Row && n.Ref.PerWarp == 0:
			g.copySharedRow(n.Ref)
		case n.Kind == dataflow.Accessing && n.Access.Kind != exec.Load:
			g.addStore(n.Access)
		}
	}
	for _, guard := range g.graph.Guards {
		counter := g.frame.take(4)
		g.Emit(x86.MOVI, x86.Mem(frameRegister, counter), x86.Imm(0))
		g.Guards = append(g.Guards, Guard{guard.PC, counter})
	}
}

// addStore makes room for the records of a store or an atomic.
func (g *generator) addStore(a *dataflow.Access) {
	size := a.DataBytes()
	var commit subroutine = committer(size)
	if a.Kind == exec.Atomic {
		commit = updater(a.WordUpdate)
	}
	g.stores[a] = g.frame.take(lanes.MaxWarps * recordSize(size))
	g.Stores = append(g.Stores, Store{Step: a.Step, records: g.stores[a], laneBytes: size, commit: g.subroutine(commit)})
}

// copySharedRow copies as much as one register holds, since every lane is the same.
func (g *generator) copySharedRow(ref lanes.Ref) {
	load, store := x86.VMOVDQU, x86.VMOVDQUTo
	if ref.Width == lanes.Bit {
		load, store = x86.MOV, x86.MOVTo
	}
	g.copies[ref] = g.frame.slot(x86.VectorBytes)
	g.Emit(load, x86.Reg(0), rowOf(ref))
	g.Emit(store, g.copies[ref], x86.Reg(0))
}

func rowOf(ref lanes.Ref) x86.Operand {
	if ref.File == lanes.BlockFile {
		return x86.Mem(blockRows, int(ref.Offset))
	}
	return x86.Mem(launchRows, int(ref.Offset))
}

var activeLanes = x86.Mem(memberRegister, memberMask)

// body writes one, and returns roughly how many instructions it executes.
func (g *generator) body(analysis *dataflow.Analysis, givesUp x86.Label) (cost int) {
	const costOfLoop, costOfCall = 6, 120
	costSoFar := func() int { return g.Instructions() + costOfCall*g.calls }
	before := costSoFar()
	g.block.Reset()
	b := &body{
		vectorWriter: vectorWriter{g.block, &g.Assembler}, generator: g, Analysis: analysis, givesUp: givesUp,
		forms: make([]forms, len(g.graph.Nodes)), windows: map[*dataflow.Window][2]machine.Value{},
	}
	b.write()
	scalars := scalarConvention
	if analysis.Lanes == dataflow.OneLane {
		scalars.Usable &^= machine.SetOf(laneRegister)
	}
	g.block.Assemble(machine.Target{Assembler: &g.Assembler, Vectors: vectorConvention, Scalars: scalars, NewSlot: g.frame.slot})
	return costSoFar() - before + costOfLoop
}

// laneLoop runs a body for each active lane, and returns the cost of one.
func (g *generator) laneLoop(analysis *dataflow.Analysis, givesUp x86.Label) (cost int) {
	g.leaveAllLanes()
	top := g.Here()
	g.Emit(x86.TZCNT, x86.Reg(laneRegister), lanesLeft)
	cost = g.body(analysis, givesUp)
	g.Emit(x86.BLSR, rax, lanesLeft)
	g.Emit(x86.MOVTo, lanesLeft, rax)
	g.Jump(x86.NotZero, top)
	g.closeRecords()
	return cost
}

func (g *generator) leaveAllLanes() {
	g.Emit(x86.MOV, rax, activeLanes)
	g.Emit(x86.MOVTo, lanesLeft, rax)
}

// closeRecords makes the warp's records those of the lanes that have been done one by one.
func (g *generator) closeRecords() {
	for _, s := range g.Stores {
		record := x86.Mem(frameRegister, s.records).Indexed(x86.RCX, 1)
		g.Emit(x86.IMULI, rcx, x86.Reg(memberIndex), x86.Imm(recordSize(s.laneBytes)))
		g.Emit(x86.MOV, rax, activeLanes)
		g.Emit(x86.XOR, rax, lanesLeft)
		g.Emit(x86.MOVTo, record.Plus(recordMask), rax)
		g.Emit(x86.MOVI, record.Plus(recordScattered), x86.Imm(1))
	}
}

// countGuards takes the lanes that guards have disabled out of the context's profile.
func (g *generator) countGuards() {
	const threads, countSize = int(unsafe.Offsetof(exec.Count{}.Threads)), int(unsafe.Sizeof(exec.Count{}))
	if len(g.Guards) == 0 {
		return
	}
	g.Emit(x86.MOV.Wide(), rsi, contextInFrame)
	g.Emit(x86.MOV.Wide(), rdx, x86.Mem(x86.RSI, exec.ProfileStepsOffset))
	for _, guard := range g.Guards {
		difference := x86.Mem(x86.RDX, int(guard.PC)*countSize+threads)
		g.Emit(x86.MOV, rax, x86.Mem(frameRegister, guard.counter))
		g.Emit(x86.SUBTo.Wide(), difference, rax)
		g.Emit(x86.ADDTo.Wide(), difference.Plus(countSize), rax)
		g.Emit(x86.SUBTo.Wide(), x86.Mem(x86.RSI, exec.ProfileTotalOffset+threads), rax)
	}
}

func (g *generator) commitStores() {
	for _, s := range g.Stores {
		if s.commit != nil {
			g.Emit(x86.LEA.Wide(), rdi, x86.Mem(frameRegister, s.records))
			g.Emit(x86.MOV.Wide(), rsi, contextInFrame) // only an updater uses it
			g.Emit(x86.MOV, rdx, x86.Reg(memberIndex))
			g.Emit(x86.CALL, g.Splat64(uint64(s.commit.Address())))
		}
	}
}
