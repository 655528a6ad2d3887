package control

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Most branches at which lanes part only skip one run. Unless something can happen in between, simt would fork the
// stacks, choose the warps that stay, execute the run, pop the stacks, and have the same warps in lockstep as before.
// So the code leaves the stacks alone, and narrows the members for that run.

// skipsOneRun reports whether the branch at pc does, and its paths meet right after that.
func (g *generator) skipsOneRun(in *exec.Inst, pc exec.PC) bool {
	first, last := &g.program.Code[pc+1], &g.program.Code[max(in.Target-1, 0)]
	isPlain := !first.Ordered && first.Members == nil && last.Flow == exec.Next && !last.Polls
	return in.Target == first.RunEnd && in.Reconverge == in.Target && isPlain && g.program.Code[in.Target].Members == nil
}

// runSkipped executes such a run for the lanes that do not take the branch, and goes on after it. There must be some of those.
func (g *generator) runSkipped(in *exec.Inst, pc exec.PC, otherwise x86.Label) {
	g.Emit(x86.CMPI, othersPC, x86.Imm(int(in.Target)))
	g.Jump(x86.Less, otherwise)
	g.jumpIfMayMeetOthers(pc+1, otherwise)
	g.jumpIfMayMeetOthers(in.Target, otherwise)
	g.jumpIfSpent(otherwise)

	g.narrow(in)
	g.Emit(x86.MOVI, gangPC, x86.Imm(int(pc+1)))
	g.execute(pc+1, rcx)
	g.widen()
	g.Jump(x86.Always, g.arrivals[in.Target])
}

// In a loop over members, this is how far their copies in the block are.
const copyDistance = x86.R10

func (g *generator) findCopies() memberFields {
	g.Emit(x86.LEA.Wide(), x86.Reg(copyDistance), wholeMembers)
	g.Emit(x86.LEA.Wide(), rax, members)
	g.Emit(x86.SUB.Wide(), x86.Reg(copyDistance), rax)
	return memberAt(x86.Mem(memberRegister, 0).Indexed(copyDistance, 1))
}

// narrow copies the members to the block, and keeps the lanes that do not take a branch. It leaves their number in RCX.
func (g *generator) narrow(in *exec.Inst) {
	const end = x86.R8
	threads, warps, kept := rcx, r9, memberAt(x86.Mem(end, 0))
	copied := g.findCopies()
	g.Emit(x86.MOV, rax, memberCount)
	g.Emit(x86.MOVTo.Wide(), wholeCount, rax)
	g.Emit(x86.LEA.Wide(), x86.Reg(end), members)
	g.Emit(x86.XOR, threads, threads)
	g.Emit(x86.XOR, warps, warps)
	g.eachMember(func() {
		g.splitMember(in)
		g.copyWords([2]x86.Operand{copied.mask, member.mask})
		for _, field := range [...][3]x86.Operand{{member.offset, copied.offset, kept.offset}, {member.warp, copied.warp, kept.warp}} {
			g.copyWords([2]x86.Operand{field[1], field[0]})
			g.Emit(x86.MOVTo, field[2], rax)
		}
		g.Emit(x86.MOVTo, kept.mask, notTaken)
		g.Emit(x86.POPCNT, rax, notTaken)
		g.Emit(x86.ADD, threads, rax)
		// A member with no lanes is overwritten by the next.
		g.Emit(x86.ADDI, rax, x86.Imm(lanes.WarpSize-1))
		g.Emit(x86.SARI, rax, x86.Imm(bits.Len(lanes.WarpSize-1)))
		g.Emit(x86.ADD, warps, rax)
		g.Emit(x86.IMULI, rax, rax, x86.Imm(memberSize))
		g.Emit(x86.ADD.Wide(), x86.Reg(end), rax)
	})
	g.Emit(x86.MOVTo.Wide(), memberCount, warps)
}

// widen undoes narrow.
func (g *generator) widen() {
	copied := g.findCopies()
	g.Emit(x86.MOV, rax, wholeCount)
	g.Emit(x86.MOVTo.Wide(), memberCount, rax)
	g.Emit(x86.MOVI.Wide(), wholeCount, x86.Imm(0))
	g.eachMember(func() {
		g.copyWords([][2]x86.Operand{{member.offset, copied.offset}, {member.mask, copied.mask}, {member.warp, copied.warp}}...)
	})
}
