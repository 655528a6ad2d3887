package control

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// flow is simt's endRun, for a run whose last instruction is at pc. The code of the next run follows it.
func (g *generator) flow(pc exec.PC) {
	switch in := &g.program.Code[pc]; {
	case in.Flow == exec.Branch && !in.Guarded:
		g.moveTo(in.Target)
		g.Jump(x86.Always, g.arrivals[in.Target])
	case in.Flow == exec.Exit && !in.Guarded:
		g.Jump(x86.Always, g.restart)
	case pc+1 == g.program.End():
		g.Jump(x86.Always, g.stops[simt.AfterSteps])
	case in.Flow == exec.Branch:
		g.branch(in, pc)
	case in.Flow == exec.Next && !in.Polls:
		g.moveTo(pc + 1)
	case in.Flow == exec.Next && in.Suspends == nil:
		g.poll()
		g.moveTo(pc + 1)
	case in.Flow == exec.Wait && in.Barrier.Plain && !in.Guarded:
		g.passBarrier()
	default:
		g.Jump(x86.Always, g.stops[simt.AfterSteps])
	}
}

// poll is simt's, unless some warp may have to yield.
func (g *generator) poll() {
	g.Emit(x86.MOVI, stacksTouched, x86.Imm(1))
	g.eachWarp(func() {
		g.Emit(x86.MOVZXW, rax, pollScore)
		g.Emit(x86.CMPI, rax, x86.Imm(simt.PollLimit-simt.FailedPoll))
		g.Jump(x86.NotLess, g.stops[simt.AfterSteps])
	})
	g.eachWarp(func() {
		g.Emit(x86.MOV, rax, member.warp)
		g.Emit(x86.SHRX, rax, changed, rax)
		g.Emit(x86.ANDI, rax, x86.Imm(1))
		g.Emit(x86.IMULI, rax, rax, x86.Imm(simt.UsefulPoll-simt.FailedPoll))
		g.Emit(x86.MOVZXW, rcx, pollScore)
		g.Emit(x86.LEA, rax, x86.Mem(x86.RAX, simt.FailedPoll).Indexed(x86.RCX, 1))
		g.Emit(x86.MOVWTo, pollScore, rax)
	})
}

// passBarrier goes on to the next run if the warps are the whole block, converged, and nothing else has reached the barrier.
func (g *generator) passBarrier() {
	g.Emit(x86.MOV, rax, gangWarps)
	g.Emit(x86.XOR, rax, live)
	g.Emit(x86.OR, rax, arrived)
	g.Emit(x86.OR.Wide(), rax, reconvergence)
	g.Jump(x86.NotZero, g.stops[simt.AfterSteps])
}

// jumpIfMayMeetOthers is simt's mayMeetOthersAt. It changes RAX.
func (g *generator) jumpIfMayMeetOthers(pc exec.PC, to x86.Label) {
	if g.program.Code[pc].Members != nil {
		g.Emit(x86.CMPI.Wide(), reconvergence, x86.Imm(0))
	} else {
		const wordBits = 32
		g.Emit(x86.TESTI, reconvergence.Plus(int(pc)&wordBits/8), x86.Imm(1<<(pc%wordBits)))
	}
	g.Jump(x86.NotZero, to)
}

// moveTo prepares for all the lanes to go to one PC, and itself takes them there if they may meet others.
func (g *generator) moveTo(pc exec.PC) {
	meetsOthers := g.NewLabel()
	g.jumpIfMayMeetOthers(pc, meetsOthers)
	g.later = append(g.later, func() {
		g.Bind(meetsOthers)
		g.eachWarp(func() {
			g.Emit(x86.MOVI, top.pc, x86.Imm(int(pc)))
			g.settle(pc)
		})
		g.goOnWith(g.choose)
	})
}

// eachMember writes a loop over the context's members.
func (g *generator) eachMember(body func()) {
	g.Emit(x86.LEA.Wide(), x86.Reg(memberRegister), members)
	g.Emit(x86.IMULI, x86.Reg(membersEnd), memberCount, x86.Imm(memberSize))
	g.Emit(x86.ADD.Wide(), x86.Reg(membersEnd), x86.Reg(memberRegister))
	again := g.Here()
	body()
	g.Emit(x86.ADDI.Wide(), x86.Reg(memberRegister), x86.Imm(memberSize))
	g.Emit(x86.CMP.Wide(), x86.Reg(memberRegister), x86.Reg(membersEnd))
	g.Jump(x86.Below, again)
}

// eachWarp is eachMember with the member's stack in hand too.
func (g *generator) eachWarp(body func()) {
	g.eachMember(func() {
		g.takeWarp(member.warp)
		body()
	})
}

func (g *generator) takeWarp(index x86.Operand) {
	g.Emit(x86.IMULI, x86.Reg(warpRegister), index, x86.Imm(warpSize))
	g.Emit(x86.ADD.Wide(), x86.Reg(warpRegister), stacks)
}

// In the code of a branch, these have the register file of its guard, and a member's lanes that take it and that do not.
const guardFile = x86.RBX

var taken, notTaken = rsi, rdi

// splitMember fills in taken and notTaken.
func (g *generator) splitMember(in *exec.Inst) {
	guard := x86.Mem(guardFile, int(in.Guard.Offset))
	if in.Guard.PerWarp != 0 {
		g.Emit(x86.MOV, rax, member.offset)
		guard = guard.Indexed(x86.RAX, 1)
	}
	set, unset := taken, notTaken
	if in.GuardFlip != 0 {
		set, unset = unset, set
	}
	g.Emit(x86.MOV, set, guard)
	g.Emit(x86.ANDN, unset, set, member.mask)
	g.Emit(x86.AND, set, member.mask)
}

// branch is simt's advanceUniformly, for a branch with a guard.
func (g *generator) branch(in *exec.Inst, pc exec.PC) {
	anyTaken, threadsNotTaken := r8, r9
	someStay, someLeave, parts := g.NewLabel(), g.NewLabel(), g.NewLabel()
	g.Emit(x86.MOV.Wide(), x86.Reg(guardFile), files.Plus(int(in.Guard.File)*pointerBytes))
	g.Emit(x86.XOR, anyTaken, anyTaken)
	g.Emit(x86.XOR, threadsNotTaken, threadsNotTaken)
	g.eachMember(func() {
		g.splitMember(in)
		g.Emit(x86.OR, anyTaken, taken)
		g.Emit(x86.POPCNT, notTaken, notTaken)
		g.Emit(x86.SUB.Wide(), threadsNotTaken, notTaken) // since they are taken out of the counts
	})
	g.Emit(x86.TEST, threadsNotTaken, threadsNotTaken)
	g.Jump(x86.NotZero, someStay)
	g.jumpIfMayMeetOthers(in.Target, parts)
	g.Jump(x86.Always, g.arrivals[in.Target])

	g.Bind(someStay)
	g.Emit(x86.MOV.Wide(), rax, threadsNotTaken)
	g.Emit(x86.MOV.Wide(), rdx, profileSteps)
	g.addToProfile(countThreads, pc, pc+1)
	g.Emit(x86.TEST, anyTaken, anyTaken)
	g.Jump(x86.NotZero, someLeave)
	g.jumpIfMayMeetOthers(pc+1, parts)
	g.later = append(g.later, func() {
		g.Bind(someLeave)
		if g.skipsOneRun(in, pc) {
			g.runSkipped(in, pc, parts)
		}
		g.Bind(parts)
		g.eachWarp(func() { g.branchWarp(in, pc) })
		g.goOnWith(g.choose)
	})
}

// branchWarp is a trip of the loop in simt's branch.
func (g *generator) branchWarp(in *exec.Inst, pc exec.PC) {
	moved := g.NewLabel()
	g.splitMember(in)
	g.Emit(x86.MOVI, rax, x86.Imm(int(pc+1)))
	g.Emit(x86.MOVI, rcx, x86.Imm(int(in.Target)))
	g.Emit(x86.TEST, taken, taken)
	g.Emit(x86.CMOV(x86.NotZero), rax, rcx)
	g.Emit(x86.MOVTo, top.pc, rax)
	g.Emit(x86.MOV, rax, taken)
	g.Emit(x86.CMOV(x86.NotZero), rax, notTaken)
	g.Emit(x86.TEST, rax, rax)
	g.Jump(x86.Zero, moved)
	paths := [...]path{{taken, in.Target}, {notTaken, pc + 1}}
	if in.Target <= pc+1 { // the lower address runs first
		paths[0], paths[1] = paths[1], paths[0]
	}
	g.fork(paths, in.Reconverge)
	g.Bind(moved)
	g.settle(in.Target, pc+1)
}
