package control

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/codegen"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// Starting a block in Go takes as long as all the rest of a small one. So when a block ends, the code itself turns it
// into the next of its row, as far as simt allows.

// compileSetup compiles the steps that begin each block, if there are any. It reports whether the code can restart blocks.
func (g *generator) compileSetup(constants map[lanes.Ref]uint64) (restarts bool) {
	p := g.program
	steps := p.Files.BlockSteps()
	if p.LocalBytes > 0 || !dataflow.CanCompile(p, steps, codegen.Supports) {
		return false
	}
	if len(steps) == 0 {
		return true
	}
	var err error
	g.setup, err = codegen.Compile(dataflow.BuildSetup(p, steps, constants), codegen.Assumptions{WholeWarps: true})
	return err == nil
}

// writeRestart is simt's Block.start and takeNewBlock, for when the warps in lockstep come to an exit.
func (g *generator) writeRestart() {
	stops := g.stops[simt.AfterSteps]
	g.Bind(g.restart)
	if !g.restarts {
		g.Jump(x86.Always, stops)
		return
	}
	g.Emit(x86.MOV, rax, gangWarps)
	g.Emit(x86.XOR, rax, live)
	g.Emit(x86.MOVZXB, rcx, usedBarriers)
	g.Emit(x86.OR, rax, rcx)
	g.Emit(x86.OR.Wide(), rax, reconvergence)
	g.Jump(x86.NotZero, stops)
	for _, bound := range [...][2]x86.Operand{{blockIndex, lastBlock}, {profileTotal.Plus(countWarps), pauseAt}, {profileTotal.Plus(countThreads), limit}} {
		g.Emit(x86.MOV.Wide(), rax, bound[0])
		g.Emit(x86.CMP.Wide(), rax, bound[1])
		g.Jump(x86.NotLess, stops)
	}

	for _, counter := range [...]x86.Operand{blockIndex, contextBlock, contextCore} {
		g.Emit(x86.ADDI.Wide(), counter, x86.Imm(1))
	}
	g.Emit(x86.MOVI.Wide(), executed, x86.Imm(0))
	g.Emit(x86.MOV.Wide(), rax, fullBudget)
	g.Emit(x86.MOVTo.Wide(), budget, rax)
	g.prepareBlock()
	g.clearShared()
	g.resetWarps()
	g.clearUndefined()
	g.Jump(x86.Always, g.arrivals[0])
}

// prepareBlock is the first part of exec.Context.PrepareBlock. It leaves the context's members as they were.
func (g *generator) prepareBlock() {
	g.Emit(x86.MOV.Wide(), rax, files.Plus(int(lanes.BlockFile)*pointerBytes))
	for _, counter := range g.program.Files.BlockCounters() {
		row := x86.Mem(x86.RAX, int(counter.Offset))
		g.Emit(x86.VPBROADCASTD, vector, row)
		g.Emit(x86.VPADDD, vector, vector, g.Splat32(1))
		g.fill(row, int(counter.Width.RowBytes()))
	}
	if g.setup.Code() == nil {
		return
	}
	// If the stacks are untouched, the first member is already warp 0. If not, the members are made anew.
	first := memberAt(members)
	g.Emit(x86.MOVI.Wide(), memberCount, x86.Imm(1))
	g.Emit(x86.MOVI, first.offset, x86.Imm(0))
	g.Emit(x86.MOVI, first.mask, x86.Imm(-1))
	g.call(g.Splat64(uint64(g.setup.Code().Address())))
	g.Emit(x86.MOV.Wide(), rax, launch)
	g.Emit(x86.MOV.Wide(), rcx, x86.Mem(x86.RAX, launchWhole+pointerBytes))
	g.Emit(x86.MOVTo.Wide(), memberCount, rcx)
	g.Emit(x86.MOV.Wide(), rax, x86.Mem(x86.RAX, launchWhole))
	g.Emit(x86.MOV, rax, memberAt(x86.Mem(x86.RAX, 0)).mask)
	g.Emit(x86.MOVTo, first.mask, rax)
}

// fill stores the vector in a multiple of its size.
func (g *generator) fill(start x86.Operand, bytes int) {
	for offset := 0; offset < bytes; offset += x86.VectorBytes {
		g.Emit(x86.VMOVDQUTo, start.Plus(offset), vector)
	}
}

func (g *generator) clearShared() {
	done := g.NewLabel()
	g.Emit(x86.MOV.Wide(), rcx, sharedMemory.Plus(pointerBytes))
	g.Emit(x86.TEST, rcx, rcx)
	g.Jump(x86.Zero, done)
	g.Emit(x86.MOV.Wide(), rax, sharedMemory)
	g.Emit(x86.VPXOR, vector, vector, vector)
	again := g.Here()
	g.fill(x86.Mem(x86.RAX, 0), exec.SharedGranule)
	g.Emit(x86.ADDI.Wide(), rax, x86.Imm(exec.SharedGranule))
	g.Emit(x86.SUBI, rcx, x86.Imm(exec.SharedGranule))
	g.Jump(x86.Above, again)
	g.Bind(done)
}

// resetWarps has nothing to do if the last block's warps stayed in lockstep, and it never stopped.
func (g *generator) resetWarps() {
	done := g.NewLabel()
	g.Emit(x86.CMPI, stacksTouched, x86.Imm(0))
	g.Jump(x86.Zero, done)
	g.Emit(x86.MOVI, stacksTouched, x86.Imm(0))
	g.Emit(x86.MOVI, yielded, x86.Imm(0))
	g.Emit(x86.MOVI, othersPC, x86.Imm(noOthers))
	g.Emit(x86.MOV.Wide(), rdx, launch)
	g.Emit(x86.MOV.Wide(), rax, x86.Mem(x86.RDX, launchThreads))
	g.Emit(x86.MOVTo.Wide(), gangThreads, rax)
	g.Emit(x86.MOV.Wide(), rcx, x86.Mem(x86.RDX, launchWhole+pointerBytes))
	g.Emit(x86.MOVTo.Wide(), memberCount, rcx)
	g.Emit(x86.MOVI, rax, x86.Imm(1))
	g.Emit(x86.SHLX.Wide(), rax, rax, rcx)
	g.Emit(x86.SUBI, rax, x86.Imm(1))
	for _, warps := range [...]x86.Operand{live, ready, gangWarps} {
		g.Emit(x86.MOVTo, warps, rax)
	}

	whole := memberAt(x86.Mem(x86.RDX, 0))
	g.Emit(x86.MOV.Wide(), rdx, x86.Mem(x86.RDX, launchWhole))
	g.eachMember(func() {
		g.takeWarp(whole.warp)
		g.copyWords([2]x86.Operand{member.offset, whole.offset}, [2]x86.Operand{member.warp, whole.warp})
		g.Emit(x86.MOV, rax, whole.mask)
		for _, mask := range [...]x86.Operand{member.mask, top.mask, alive} {
			g.Emit(x86.MOVTo, mask, rax)
		}
		g.Emit(x86.MOVI, top.reconverge, x86.Imm(int(exec.NoPC)))
		g.Emit(x86.XOR, rax, rax)
		g.Emit(x86.MOVTo, top.details, rax)
		g.Emit(x86.MOVTo.Wide(), top.divergedAt, rax)
		g.Emit(x86.MOVTo.Wide(), belowLength, rax)
		g.Emit(x86.MOVWTo, pollScore, rax)
		g.Emit(x86.ADDI.Wide(), rdx, x86.Imm(memberSize))
	})
	g.Bind(done)
}

// clearUndefined is the rest of exec.Context.PrepareBlock.
func (g *generator) clearUndefined() {
	undefined := g.program.Functions[0].Undefined
	if len(undefined) == 0 {
		return
	}
	g.Emit(x86.VPXOR, vector, vector, vector)
	g.eachMember(func() {
		g.Emit(x86.MOV, rax, member.offset)
		g.Emit(x86.ADD.Wide(), rax, files.Plus(int(lanes.BlockFile)*pointerBytes))
		for _, ref := range undefined {
			if row := x86.Mem(x86.RAX, int(ref.Offset)); ref.Width == lanes.Bit {
				g.Emit(x86.MOVI, row, x86.Imm(0))
			} else {
				g.fill(row, int(ref.Width.RowBytes()))
			}
		}
	})
}
