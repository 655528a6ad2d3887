package codegen

import (
	"cmp"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/native"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// subroutine describes some code that all segments share. It must be comparable.
type subroutine interface{ write(a *x86.Assembler) }

// subroutines has the *native.Code of each that has been needed. They are few, and are kept for ever.
var subroutines sync.Map

// subroutine returns nil if it fails.
func (g *generator) subroutine(s subroutine) *native.Code {
	known, found := subroutines.Load(s)
	if !found {
		var a x86.Assembler
		s.write(&a)
		code, err := native.Load(a.Finish())
		if err != nil {
			g.err = cmp.Or(g.err, err)
			return nil
		}
		known, _ = subroutines.LoadOrStore(s, code)
	}
	code, _ := known.(*native.Code)
	return code
}

var (
	rax, rcx, rdx = x86.Reg(x86.RAX), x86.Reg(x86.RCX), x86.Reg(x86.RDX)
	rsi, rdi, r8  = x86.Reg(x86.RSI), x86.Reg(x86.RDI), x86.Reg(x86.R8)
)

// firstScratchVector is the lowest that a subroutine may change.
const firstScratchVector = 7

// eachLane runs a body with RAX at each lane in R8, which is not empty and which it uses up.
func eachLane(a *x86.Assembler, body func()) {
	top := a.Here()
	a.Emit(x86.TZCNT, rax, r8)
	body()
	a.Emit(x86.BLSR, r8, r8)
	a.Jump(x86.NotZero, top)
}

// lanePlace returns where an array with elements of so many bytes has that of the lane in hand. After it has been
// asked about elements of 16 bytes, it must not be asked again.
type lanePlace func(array x86.Operand, laneBytes int) x86.Operand

// eachLaneUnrolled is eachLane, with a copy of the body for each lane of a whole warp.
func eachLaneUnrolled(a *x86.Assembler, body func(in lanePlace)) {
	some, done := a.NewLabel(), a.NewLabel()
	a.Emit(x86.CMPI, r8, x86.Imm(-1))
	a.Jump(x86.NotZero, some)
	for lane := range lanes.WarpSize {
		body(func(array x86.Operand, laneBytes int) x86.Operand { return array.Plus(lane * laneBytes) })
	}
	a.Jump(x86.Always, done)
	a.Bind(some)
	eachLane(a, func() {
		body(func(array x86.Operand, laneBytes int) x86.Operand { return ofLane(a, laneBytes)(array) })
	})
	a.Bind(done)
}

// copyBytes copies 1, 2, 4, 8 or 16 bytes, or a multiple of 32. It changes RCX.
func copyBytes(a *x86.Assembler, to, from x86.Operand, bytes int) {
	load, store, through := x86.VMOVDQU, x86.VMOVDQUTo, x86.Reg(firstScratchVector)
	switch bytes {
	case 1:
		load, store, through = x86.MOVZXB, x86.MOVBTo, rcx
	case 2:
		load, store, through = x86.MOVZXW, x86.MOVWTo, rcx
	case 4:
		load, store, through = x86.MOV, x86.MOVTo, rcx
	case 8:
		load, store, through = x86.MOV.Wide(), x86.MOVTo.Wide(), rcx
	case 16:
		load, store = load.Half(), store.Half()
	}
	for offset := 0; offset < bytes; offset += x86.VectorBytes {
		a.Emit(load, through, from.Plus(offset))
		a.Emit(store, to.Plus(offset), through)
	}
}

// ofLane returns the place in an array of the lane that RAX has. It changes RAX if the elements are too large for an address to scale.
func ofLane(a *x86.Assembler, laneBytes int) (in func(array x86.Operand) x86.Operand) {
	const largestScale = 8
	if laneBytes > largestScale {
		a.Emit(x86.IMULI, rax, rax, x86.Imm(laneBytes/largestScale))
	}
	return func(array x86.Operand) x86.Operand { return array.Indexed(x86.RAX, min(laneBytes, largestScale)) }
}

// committer writes the records of a store of so many bytes in a lane to memory, in the order of warps and lanes. It is called
// with the first record in RDI and their number, which is not zero, in RDX. Since other threads of the host may be
// writing the bytes of inactive lanes, it touches none of those.
type committer int

func (c committer) write(a *x86.Assembler) {
	size := int(c)
	record := x86.Mem(x86.RDI, 0)
	target := x86.Mem(x86.RSI, 0)
	next, scattered := a.NewLabel(), a.NewLabel()
	var some, afterHalf [2]x86.Label

	top := a.Here()
	a.Emit(x86.CMPI, record.Plus(recordScattered), x86.Imm(0))
	a.Jump(x86.NotZero, scattered)
	data := func(half int) x86.Operand { return record.Plus(recordData + half*dataflow.HalfWarp*size) }
	for half := range some {
		some[half] = a.NewLabel()
		a.Emit(x86.MOV.Wide(), rsi, record.Plus(recordHalves+half*pointerBytes))
		a.Emit(x86.MOVZXW, r8, record.Plus(recordMask+half*dataflow.HalfWarp/8))
		a.Emit(x86.CMPI, r8, x86.Imm(1<<dataflow.HalfWarp-1))
		a.Jump(x86.NotZero, some[half])
		copyBytes(a, target, data(half), dataflow.HalfWarp*size)
		afterHalf[half] = a.Here()
	}
	a.Bind(next)
	a.Emit(x86.ADDI.Wide(), rdi, x86.Imm(recordSize(size)))
	a.Emit(x86.SUBI, rdx, x86.Imm(1))
	a.Jump(x86.NotZero, top)
	a.Return()

	for half := range some {
		a.Bind(some[half])
		a.Emit(x86.CMPI, r8, x86.Imm(0))
		a.Jump(x86.Zero, afterHalf[half])
		eachLane(a, func() {
			in := ofLane(a, size)
			copyBytes(a, in(target), in(data(half)), size)
		})
		a.Jump(x86.Always, afterHalf[half])
	}

	a.Bind(scattered)
	a.Emit(x86.MOV.Wide(), rsi, record.Plus(recordHalves))
	a.Emit(x86.MOV, r8, record.Plus(recordMask))
	a.Emit(x86.CMPI, r8, x86.Imm(0))
	a.Jump(x86.Zero, next)
	eachLaneUnrolled(a, func(in lanePlace) {
		a.Emit(x86.MOV, x86.Reg(x86.R9), in(record.Plus(recordOffsets), 4))
		copyBytes(a, target.Indexed(x86.R9, 1), in(data(0), size), size)
	})
	a.Jump(x86.Always, next)
}
