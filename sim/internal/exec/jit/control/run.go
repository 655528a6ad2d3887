package control

import (
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// generator writes a program's control.
type generator struct {
	x86.Assembler
	program *exec.Program
	places  x86.Operand // has their address
	// By the first PC of each run: where the warps in lockstep come to it, and where those that have just been chosen do.
	arrivals, starts map[exec.PC]x86.Label
	segments         map[exec.PC][]dataflow.Segment
	// restarts says that the code starts blocks too, with setup if they have steps.
	restarts bool
	setup    codegen.Function
	// later is the code of the less usual cases, which follows that of all the runs.
	later []func()

	stops      [simt.Disbanded + 1]x86.Label
	unfinished x86.Label
	subroutines
}

func newGenerator(p *exec.Program, places []place) *generator {
	g := &generator{program: p, arrivals: map[exec.PC]x86.Label{}, starts: map[exec.PC]x86.Label{}, segments: map[exec.PC][]dataflow.Segment{}}
	g.places = g.Splat64(uint64(uintptr(unsafe.Pointer(&places[0]))))
	for i := range g.stops {
		g.stops[i] = g.NewLabel()
	}
	g.unfinished = g.NewLabel()
	g.subroutines = subroutines{regroup: g.NewLabel(), choose: g.NewLabel(), reconverge: g.NewLabel(), restart: g.NewLabel()}
	for pc := exec.PC(0); pc < p.End(); pc = p.Code[pc].RunEnd {
		g.arrivals[pc], g.starts[pc] = g.NewLabel(), g.NewLabel()
		g.segments[pc] = dataflow.Split(p, pc, p.Code[pc].RunEnd, codegen.Supports)
	}
	return g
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
	g.Bind(g.unfinished)      // RAX has what a segment has returned, and RCX one more than its index
	g.Emit(x86.MOV, rax, rax) // which clears its upper half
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
