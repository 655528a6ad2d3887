// Package control compiles what the functional engine does between the runs of a program: it counts them, calls their
// segments, follows branches through the SIMT stacks, and chooses the warps that go next.
//
// Package simt is the definition of all that, and each function here names the one that it stands in for. The code works
// on simt's own state, and has only the usual cases: for any other it stops, and simt goes on.
package control

import (
	"sync/atomic"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/native"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// Code is the compiled control of one program.
type Code struct {
	text  *native.Code
	setup codegen.Function // of a block, if it has any steps
	// Interpreted says, by PC, which runs begin with a segment that cannot be compiled.
	Interpreted []bool
	// places is by PC. The code has its address.
	places     []place
	notStarted uintptr // a function that returns codegen.NotStarted
}

// place is what the code looks up for an instruction.
type place struct {
	run     uintptr        // where the code of the run that starts here is, or else a stop
	segment atomic.Uintptr // the function of the segment that starts here
	syncs   uint32         // not zero at a .sync instruction
}

const (
	placeRun     = int(unsafe.Offsetof(place{}.run))
	placeSegment = int(unsafe.Offsetof(place{}.segment))
	placeSyncs   = int(unsafe.Offsetof(place{}.syncs))
	placeSize    = int(unsafe.Sizeof(place{}))
)

// Link has the code call a function for the segment of a whole run that starts at a PC, or stop there if that is nil.
// The caller must keep the function for as long as the code.
func (code *Code) Link(start exec.PC, function *native.Code) {
	address := code.notStarted
	if function != nil {
		address = function.Address()
	}
	code.places[start].segment.Store(address)
}

// Outcome is why the code has stopped.
type Outcome struct {
	Stop simt.Stop
	// Unfinished says that the stop is not yet true: the segment with an index in the run has returned Done, and the rest
	// of its run has yet to be executed.
	Unfinished bool
	Segment    int
	Done       int
}

// The code returns a stop. Or it returns, above segmentShift, one more than a segment's index, and below it what that returned.
const segmentShift = 32

// Run is simt.Scheduler.Run, but for the segments that need the interpreter.
func (code *Code) Run(b *simt.Block, c *exec.Context) Outcome {
	c.Workspace.Reserve(code.setup.FrameBytes)
	result := code.text.Call(unsafe.Pointer(b), unsafe.Pointer(c), 0)
	if segment := result >> segmentShift; segment != 0 {
		return Outcome{Stop: simt.AfterSteps, Unfinished: true, Segment: segment - 1, Done: int(int32(result))}
	}
	return Outcome{Stop: simt.Stop(result)}
}

// generator writes a program's control.
type generator struct {
	x86.Assembler
	program *exec.Program
	places  x86.Operand // has their address
	// By the first PC of each run: where the warps in lockstep come to it, and where those that have just been chosen do.
	arrivals, starts map[exec.PC]x86.Label
	segments         map[exec.PC][]dataflow.Segment
	restarts         bool
	setup            codegen.Function
	// later is the code of the less usual cases, which follows that of all the runs.
	later []func()

	stops      [simt.Disbanded + 1]x86.Label
	unfinished x86.Label
	subroutines
}

// Compile fails only if it cannot have executable memory. No segment is linked yet. constants is that of the program's layout.
func Compile(p *exec.Program, constants map[lanes.Ref]uint64) (*Code, error) {
	code := &Code{places: make([]place, len(p.Code)), Interpreted: make([]bool, len(p.Code))}
	g := &generator{program: p, arrivals: map[exec.PC]x86.Label{}, starts: map[exec.PC]x86.Label{}, segments: map[exec.PC][]dataflow.Segment{}}
	g.places = g.Splat64(uint64(uintptr(unsafe.Pointer(&code.places[0]))))
	for i := range g.stops {
		g.stops[i] = g.NewLabel()
	}
	g.unfinished = g.NewLabel()
	g.subroutines = subroutines{regroup: g.NewLabel(), choose: g.NewLabel(), reconverge: g.NewLabel(), restart: g.NewLabel()}
	g.restarts = g.compileSetup(constants)
	code.setup = g.setup
	for pc := exec.PC(0); pc < p.End(); pc = p.Code[pc].RunEnd {
		g.arrivals[pc], g.starts[pc] = g.NewLabel(), g.NewLabel()
		g.segments[pc] = dataflow.Split(p, pc, p.Code[pc].RunEnd, codegen.Supports)
		code.Interpreted[pc] = len(g.segments[pc]) > 0 && !g.segments[pc][0].Compilable
	}

	g.prologue()
	for pc := exec.PC(0); pc < p.End(); pc = p.Code[pc].RunEnd {
		g.run(pc)
	}
	for _, write := range g.later {
		write()
	}
	g.writeSubroutines()
	g.epilogues()
	notStarted := g.Here()
	g.Emit(x86.MOVI.Wide(), rax, x86.Imm(codegen.NotStarted))
	g.Return()

	var err error
	code.text, err = native.Load(g.Finish())
	if err != nil {
		return nil, err
	}
	address := func(l x86.Label) uintptr { return code.text.Address() + uintptr(g.Offset(l)) }
	code.notStarted = address(notStarted)
	for i := range code.places {
		at := &code.places[i]
		at.run = address(g.stops[simt.BeforeRun]) // the timing engine can leave a warp within a run
		if start, found := g.starts[exec.PC(i)]; found {
			at.run = address(start)
		}
		at.segment.Store(code.notStarted)
		if p.Code[i].Members != nil {
			at.syncs = 1
		}
	}
	return code, nil
}

// prologue takes the block in RDI and the context in RSI.
func (g *generator) prologue() {
	chooses := g.NewLabel()
	g.Emit(x86.PUSH, rdi)
	g.Emit(x86.PUSH, rsi)
	g.Emit(x86.MOV.Wide(), x86.Reg(blockRegister), rdi)
	g.Emit(x86.MOV.Wide(), x86.Reg(contextRegister), rsi)
	g.Emit(x86.MOVI, stacksTouched, x86.Imm(1))
	g.Emit(x86.MOV, rax, gangPC)
	g.Emit(x86.CMP, rax, othersPC)
	g.Jump(x86.NotLess, chooses)
	g.Emit(x86.JMP, g.placeOf(x86.RAX).Plus(placeRun))
	g.Bind(chooses)
	g.goOnWith(g.choose)
}

// placeOf turns a register from a PC into the address of its place.
func (g *generator) placeOf(pc x86.Register) x86.Operand {
	g.Emit(x86.IMULI.Wide(), x86.Reg(pc), x86.Reg(pc), x86.Imm(placeSize))
	g.Emit(x86.ADD.Wide(), x86.Reg(pc), g.places)
	return x86.Mem(pc, 0)
}

// goOnWith calls a subroutine that returns where to go. Each caller has its own jump, which the host can then predict.
func (g *generator) goOnWith(subroutine x86.Label) {
	g.Call(subroutine)
	g.Emit(x86.JMP, rax)
}

func (g *generator) epilogues() {
	leave := func() {
		g.Emit(x86.ADDI.Wide(), x86.Reg(x86.RSP), x86.Imm(2*pointerBytes))
		g.Return()
	}
	for stop, label := range g.stops {
		g.Bind(label)
		g.Emit(x86.MOVI, rax, x86.Imm(stop))
		leave()
	}
	g.Bind(g.unfinished)
	g.Emit(x86.MOV, rax, rax)
	g.Emit(x86.SHLI.Wide(), rcx, x86.Imm(segmentShift))
	g.Emit(x86.OR.Wide(), rax, rcx)
	leave()
}

// run is a trip of the loop in simt's runWholeRuns.
func (g *generator) run(pc exec.PC) {
	first := &g.program.Code[pc]
	hasCaughtUp := g.NewLabel()
	g.Bind(g.arrivals[pc])
	g.Emit(x86.MOVI, gangPC, x86.Imm(int(pc)))
	g.Emit(x86.CMPI, othersPC, x86.Imm(int(pc)))
	g.Jump(x86.NotGreater, hasCaughtUp)
	g.later = append(g.later, func() {
		g.Bind(hasCaughtUp)
		g.goOnWith(g.regroup)
	})

	g.Bind(g.starts[pc])
	g.jumpIfSpent(g.stops[simt.BeforeRun])
	if first.Ordered {
		g.Emit(x86.CMPI, mayOrder, x86.Imm(0))
		g.Jump(x86.Zero, g.stops[simt.BeforeRun])
	}
	g.execute(pc, gangThreads)
	g.flow(first.RunEnd - 1)
}

// jumpIfSpent jumps if the block has spent its budget, or the context has reached its limit.
func (g *generator) jumpIfSpent(to x86.Label) {
	g.Emit(x86.CMPI.Wide(), budget, x86.Imm(0))
	g.Jump(x86.NotGreater, to)
	g.Emit(x86.MOV.Wide(), rax, profileTotal.Plus(countThreads))
	g.Emit(x86.CMP.Wide(), rax, limit)
	g.Jump(x86.NotLess, to)
}

// execute is simt's executeRun, for members with so many active lanes.
func (g *generator) execute(pc exec.PC, threads x86.Operand) {
	end := g.program.Code[pc].RunEnd
	g.count(pc, end, threads)
	if g.program.Code[end-1].Polls {
		g.Emit(x86.MOVI, changed, x86.Imm(0))
	}
	for i, s := range g.segments[pc] {
		g.callSegment(i, s.Start)
	}
}

func (g *generator) count(pc, end exec.PC, threads x86.Operand) {
	g.Emit(x86.MOV.Wide(), rdx, executed)
	g.Emit(x86.ADD.Wide(), rdx, startClock)
	g.Emit(x86.MOVTo.Wide(), clock, rdx)
	g.Emit(x86.MOV.Wide(), rdx, profileSteps)
	g.Emit(x86.MOV.Wide(), rax, threads)
	g.addToProfile(countThreads, pc, end)
	g.Emit(x86.MOV.Wide(), rax, memberCount)
	g.addToProfile(countWarps, pc, end)
	g.Emit(x86.SUBTo.Wide(), budget, rax)
	g.Emit(x86.ADDTo.Wide(), executed, rax)
}

// addToProfile is exec.Profile.Add of RAX, for one field of the counts whose differences RDX points at.
// It leaves in RAX what it has added to the total.
func (g *generator) addToProfile(field int, pc, end exec.PC) {
	g.Emit(x86.ADDTo.Wide(), x86.Mem(x86.RDX, int(pc)*countSize+field), rax)
	g.Emit(x86.SUBTo.Wide(), x86.Mem(x86.RDX, int(end)*countSize+field), rax)
	if end > pc+1 {
		g.Emit(x86.IMULI.Wide(), rax, rax, x86.Imm(int(end-pc)))
	}
	g.Emit(x86.ADDTo.Wide(), profileTotal.Plus(field), rax)
}

func (g *generator) callSegment(index int, start exec.PC) {
	g.Emit(x86.MOV.Wide(), rax, g.places)
	g.call(x86.Mem(x86.RAX, int(start)*placeSize+placeSegment))
	g.Emit(x86.MOVI, rcx, x86.Imm(index+1))
	g.Emit(x86.CMP, rax, memberCount)
	g.Jump(x86.NotZero, g.unfinished)
}

// call calls the codegen.Function whose address is in some memory.
func (g *generator) call(function x86.Operand) {
	g.Emit(x86.MOV.Wide(), rdi, frame)
	g.Emit(x86.MOV.Wide(), rsi, x86.Reg(contextRegister))
	g.Emit(x86.CALL, function)
	g.Emit(x86.MOV.Wide(), x86.Reg(blockRegister), savedBlock)
	g.Emit(x86.MOV.Wide(), x86.Reg(contextRegister), savedContext)
}
