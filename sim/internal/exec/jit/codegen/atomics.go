package codegen

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
)

// updater is the committer of an atomic on words. Its records are always of scattered lanes, whose data are the
// operands. It also takes the context, in RSI, where it notes the warps that have changed something.
type updater exec.WordUpdate

func (u updater) write(a *x86.Assembler) {
	const origin, results, context = x86.R9, x86.R10, x86.RSI
	changes := x86.Reg(x86.R13)
	laneBytes := 4 * exec.WordUpdate(u).Operands()
	record := x86.Mem(x86.RDI, 0)
	next := a.NewLabel()

	top := a.Here()
	a.Emit(x86.MOV, r8, record.Plus(recordMask))
	a.Emit(x86.TEST, r8, r8)
	a.Jump(x86.Zero, next)
	a.Emit(x86.MOV.Wide(), x86.Reg(origin), record.Plus(recordHalves))
	a.Emit(x86.MOV.Wide(), x86.Reg(results), record.Plus(recordResults))
	a.Emit(x86.XOR, changes, changes)
	eachLaneUnrolled(a, func(in lanePlace) {
		old, updated := rcx, x86.Reg(x86.RBX)
		cell := x86.Mem(origin, 0).Indexed(x86.R14, 1)
		a.Emit(x86.MOV, x86.Reg(x86.R14), in(record.Plus(recordOffsets), 4))
		a.Emit(x86.MOV, old, cell)
		u.compute(a, updated, old, in(record.Plus(recordData), laneBytes))
		a.Emit(x86.MOVTo, cell, updated)
		a.Emit(x86.MOVTo, in(x86.Mem(results, 0), 4), old)
		a.Emit(x86.XOR, updated, old)
		a.Emit(x86.OR, changes, updated)
	})
	a.Emit(x86.MOVI, rax, x86.Imm(1))
	a.Emit(x86.TEST, changes, changes)
	a.Emit(x86.CMOV(x86.Zero), rax, changes)
	a.Emit(x86.MOV, rcx, record.Plus(recordWarp))
	a.Emit(x86.SHLX, rax, rax, rcx)
	a.Emit(x86.ORTo, x86.Mem(context, contextChanged), rax)

	a.Bind(next)
	a.Emit(x86.ADDI.Wide(), rdi, x86.Imm(recordSize(laneBytes)))
	a.Emit(x86.SUBI, rdx, x86.Imm(1))
	a.Jump(x86.NotZero, top)
	a.Return()
}

// compute has no branch, so that the host's cache misses overlap.
func (u updater) compute(a *x86.Assembler, updated, old, operands x86.Operand) {
	combines := map[exec.WordUpdate]x86.Op{exec.AddWord: x86.ADD, exec.AndWord: x86.AND, exec.OrWord: x86.OR, exec.XorWord: x86.XOR}
	keepsOldIf := map[exec.WordUpdate]x86.Condition{
		exec.MinS32: x86.Less, exec.MaxS32: x86.Greater, exec.MinU32: x86.Below, exec.MaxU32: x86.Above, exec.CompareAndSwapWord: x86.NotZero,
	}
	update := exec.WordUpdate(u)
	a.Emit(x86.MOV, updated, operands.Plus(4*(update.Operands()-1)))
	if op, found := combines[update]; found {
		a.Emit(op, updated, old)
	}
	if condition, found := keepsOldIf[update]; found {
		a.Emit(x86.CMP, old, operands)
		a.Emit(x86.CMOV(condition), updated, old)
	}
}
