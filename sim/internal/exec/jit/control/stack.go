package control

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// path is some lanes, in a register, and where they go.
type path struct {
	lanes x86.Operand
	pc    exec.PC
}

// fork is simt's, for the warp in hand. Its stack has room.
func (g *generator) fork(paths [simt.EntriesOfBranch]path, reconverge exec.PC) {
	meeting, details := r8, r9
	replacesTop, ready := g.NewLabel(), g.NewLabel()
	g.Emit(x86.MOV, meeting, top.reconverge)
	g.Emit(x86.MOV, details, top.details)
	if reconverge != exec.NoPC {
		g.Emit(x86.CMPI, meeting, x86.Imm(int(reconverge)))
		g.Jump(x86.Zero, replacesTop)
		g.Emit(x86.MOVI, meeting, x86.Imm(int(reconverge)))
		g.Emit(x86.ANDI, details, x86.Imm(^kindBits))
		g.Jump(x86.Always, ready)
	}
	g.Bind(replacesTop)
	g.Emit(x86.MOVI, top.mask, x86.Imm(0))
	g.Bind(ready)
	g.Emit(x86.MOVTo, top.pc, meeting)
	for _, p := range paths {
		if p.pc != reconverge {
			g.enter(p, meeting, details)
		}
		g.Emit(x86.ANDI, details, x86.Imm(^kindBits))
	}
}

// enter puts a path on top of the stack, unless it is already where the paths meet.
func (g *generator) enter(p path, meeting, details x86.Operand) {
	pushed, done := g.NewLabel(), g.NewLabel()
	g.Emit(x86.CMPI, meeting, x86.Imm(int(p.pc)))
	g.Jump(x86.Zero, done)
	g.Emit(x86.CMPI, top.mask, x86.Imm(0))
	g.Jump(x86.Zero, pushed)
	g.copyEntry(g.beyondBelow(), top)
	g.Emit(x86.ADDI.Wide(), belowLength, x86.Imm(1))
	g.Bind(pushed)
	g.Emit(x86.MOVTo, top.mask, p.lanes)
	g.Emit(x86.MOVI, top.pc, x86.Imm(int(p.pc)))
	g.Emit(x86.MOVTo, top.reconverge, meeting)
	g.Emit(x86.MOVTo, top.details, details)
	g.Emit(x86.MOV.Wide(), rax, clock)
	g.Emit(x86.MOVTo.Wide(), top.divergedAt, rax)
	g.Bind(done)
}

// beyondBelow points RCX at the first unused entry of the stack's lower part.
func (g *generator) beyondBelow() entry {
	g.Emit(x86.IMULI.Wide(), rcx, belowLength, x86.Imm(entrySize))
	g.Emit(x86.ADD.Wide(), rcx, below)
	return entryAt(x86.Mem(x86.RCX, 0))
}

// copyEntry goes field by field, because the host stalls on reading whole what it has just written in parts. It changes RAX.
func (g *generator) copyEntry(to, from entry) {
	g.copyWords([][2]x86.Operand{{to.mask, from.mask}, {to.pc, from.pc}, {to.reconverge, from.reconverge}, {to.details, from.details}}...)
	g.Emit(x86.MOV.Wide(), rax, from.divergedAt)
	g.Emit(x86.MOVTo.Wide(), to.divergedAt, rax)
}

// copyWords copies the second of each pair to the first, through RAX.
func (g *generator) copyWords(pairs ...[2]x86.Operand) {
	for _, pair := range pairs {
		g.Emit(x86.MOV, rax, pair[1])
		g.Emit(x86.MOVTo, pair[0], rax)
	}
}

// settle follows a move of the warp in hand to one of some PCs, or to where its paths meet.
func (g *generator) settle(pcs ...exec.PC) {
	done := g.NewLabel()
	maySync := slices.ContainsFunc(pcs, func(pc exec.PC) bool { return g.program.Code[pc].Members != nil })
	if maySync {
		g.Emit(x86.CMPI.Wide(), belowLength, x86.Imm(0))
		g.Jump(x86.Zero, done)
	} else {
		g.Emit(x86.MOV, rax, top.pc)
		g.Emit(x86.CMP, rax, top.reconverge)
		g.Jump(x86.NotZero, done)
	}
	g.Call(g.reconverge)
	g.Bind(done)
}

// subroutines are the labels of the code that all runs share.
type subroutines struct {
	// regroup brings the stacks of the warps in lockstep up to date, and goes on as choose.
	// Both return in RAX the address at which to go on.
	regroup, choose x86.Label
	// reconverge is the usual case of simt's selectPath, for the warp in hand. In any other it notes the warp as unsettled.
	// It changes RAX and RCX.
	reconverge x86.Label
	// restart is jumped to at an exit.
	restart x86.Label
}

func (g *generator) writeSubroutines() {
	g.Bind(g.regroup)
	g.Emit(x86.MOV, rax, gangPC)
	g.eachWarp(func() { g.Emit(x86.MOVTo, top.pc, rax) })
	g.writeChoose()
	g.writeReconverge()
	g.writeRestart()
}

func (g *generator) writeReconverge() {
	pops, popped, needsHelp, done := g.NewLabel(), g.NewLabel(), g.NewLabel(), g.NewLabel()
	g.Bind(g.reconverge)
	g.Emit(x86.CMPI.Wide(), belowLength, x86.Imm(0))
	g.Jump(x86.Zero, popped)
	g.Emit(x86.MOV, rax, top.pc)
	g.Emit(x86.CMP, rax, top.reconverge)
	g.Jump(x86.Zero, pops)
	g.Emit(x86.CMPI, top.mask, x86.Imm(0))
	g.Jump(x86.NotZero, popped)
	g.Bind(pops)
	g.Emit(x86.SUBI.Wide(), belowLength, x86.Imm(1))
	g.copyEntry(top, g.beyondBelow())
	g.Jump(x86.Always, g.reconverge)

	g.Bind(popped)
	g.Emit(x86.TESTI, top.details, x86.Imm(waitBits))
	g.Jump(x86.NotZero, needsHelp)
	g.Emit(x86.MOV, rax, top.mask)
	g.Emit(x86.CMP, rax, alive)
	g.Jump(x86.Zero, done)
	g.Emit(x86.MOV, rax, top.pc)
	g.Emit(x86.CMPI, g.placeOf(x86.RAX).Plus(placeSyncs), x86.Imm(0))
	g.Jump(x86.NotZero, needsHelp)
	g.Bind(done)
	g.Return()

	g.Bind(needsHelp)
	g.Emit(x86.MOVI, rax, x86.Imm(1))
	g.Emit(x86.MOV, rcx, member.warp)
	g.Emit(x86.SHLX, rax, rax, rcx)
	g.Emit(x86.ORTo, unsettled, rax)
	g.Return()
}

// writeChoose is simt's choose. It stops if a warp is unsettled, all have yielded, or a stack has to grow.
func (g *generator) writeChoose() {
	stops := g.NewLabel()
	rest, chosen, lowest, zero := rbx, rsi, rdi, r10
	g.Bind(g.choose)
	g.Emit(x86.MOVI, stacksTouched, x86.Imm(1))
	g.Emit(x86.CMPI, unsettled, x86.Imm(0))
	g.Jump(x86.NotZero, stops)
	g.Emit(x86.MOV, rest, yielded)
	g.Emit(x86.ANDN, rest, rest, ready)
	g.Jump(x86.Zero, stops)
	g.Emit(x86.XOR, zero, zero)
	g.findLowestWarps(rest, chosen, lowest, zero)
	g.takeMembers(chosen, stops)
	g.Emit(x86.MOV.Wide(), rax, g.placeOf(x86.RDI).Plus(placeRun))
	g.Return()

	g.Bind(stops)
	g.Emit(x86.ADDI.Wide(), x86.Reg(x86.RSP), x86.Imm(pointerBytes)) // it does not return
	g.Jump(x86.Always, g.stops[simt.Disbanded])
}

// findLowestWarps is simt's lowestWarps. Where warps stand is hard to predict, so it has no branch that depends on that.
func (g *generator) findLowestWarps(rest, chosen, lowest, zero x86.Operand) {
	at, bit, higher, nextLowest := rax, rcx, rdx, r8
	g.Emit(x86.MOVI, lowest, x86.Imm(noOthers))
	g.Emit(x86.MOV, nextLowest, lowest)
	again := g.Here()
	g.Emit(x86.TZCNT, rax, rest)
	g.takeWarp(rax)
	g.Emit(x86.MOV, at, top.pc)
	g.Emit(x86.BLSI, bit, rest)
	g.Emit(x86.MOV, higher, at)
	g.Emit(x86.CMP, at, lowest)
	g.Emit(x86.CMOV(x86.Less), chosen, zero)
	g.Emit(x86.CMOV(x86.Greater), bit, zero)
	g.Emit(x86.CMOV(x86.Less), higher, lowest)
	g.Emit(x86.CMOV(x86.Zero), higher, nextLowest)
	g.Emit(x86.CMOV(x86.Less), lowest, at)
	g.Emit(x86.OR, chosen, bit)
	g.Emit(x86.CMP, higher, nextLowest)
	g.Emit(x86.CMOV(x86.Less), nextLowest, higher)
	g.Emit(x86.BLSR, rest, rest)
	g.Jump(x86.NotZero, again)
	g.Emit(x86.MOVTo, gangPC, lowest)
	g.Emit(x86.MOVTo, othersPC, nextLowest)
	g.Emit(x86.MOVTo, gangWarps, chosen)
}

// takeMembers makes some warps the context's members, and uses up the register that has them.
func (g *generator) takeMembers(chosen x86.Operand, lacksRoom x86.Label) {
	threads, meetings, one := r8, r9, r10
	g.Emit(x86.POPCNT, rax, chosen)
	g.Emit(x86.MOVTo.Wide(), memberCount, rax)
	g.Emit(x86.XOR, threads, threads)
	g.Emit(x86.XOR, meetings, meetings)
	g.Emit(x86.MOVI, one, x86.Imm(1))
	g.Emit(x86.LEA.Wide(), x86.Reg(memberRegister), members)
	again := g.Here()
	g.Emit(x86.TZCNT, rax, chosen)
	g.takeWarp(rax)
	g.Emit(x86.MOVTo, member.warp, rax)
	g.Emit(x86.IMULI, rax, rax, x86.Imm(int(g.program.Files.WarpStride())))
	g.Emit(x86.MOVTo, member.offset, rax)
	g.Emit(x86.MOV, rax, top.mask)
	g.Emit(x86.MOVTo, member.mask, rax)
	g.Emit(x86.POPCNT, rax, rax)
	g.Emit(x86.ADD, threads, rax)

	g.Emit(x86.MOV, rax, top.reconverge)
	g.Emit(x86.SHLX.Wide(), rax, one, rax)
	g.Emit(x86.MOV, rcx, belowLength)
	g.Emit(x86.TEST, rcx, rcx)
	g.Emit(x86.CMOV(x86.Zero).Wide(), rax, rcx)
	g.Emit(x86.OR.Wide(), meetings, rax)
	g.Emit(x86.ADDI, rcx, x86.Imm(simt.EntriesOfBranch))
	g.Emit(x86.CMP, rcx, belowCapacity)
	g.Jump(x86.Above, lacksRoom)

	g.Emit(x86.ADDI.Wide(), x86.Reg(memberRegister), x86.Imm(memberSize))
	g.Emit(x86.BLSR, chosen, chosen)
	g.Jump(x86.NotZero, again)
	g.Emit(x86.MOVTo.Wide(), gangThreads, threads)
	g.Emit(x86.MOVTo.Wide(), reconvergence, meetings)
}
