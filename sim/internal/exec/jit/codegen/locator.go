package codegen

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// addressForm is what a locator is given for each lane, to add to its base.
type addressForm uint8

const (
	narrowAddresses addressForm = iota // the sum has 32 bits
	wideAddresses
	indices // words, to be shifted left. One that would then have its sign set is refused.
)

// locator is the subroutine for an access whose addresses have no known shape. Its result is zero unless those of the
// enabled lanes are all aligned, and in the first 2 GiB of the known range.
//
// For a load the result points at the lanes' data, side by side: in memory if it is so there, or else in the buffer.
// For a store or an atomic the buffer is a record, whose places it fills in.
type locator struct {
	form        addressForm
	shift, size int
	kind        exec.AccessKind
	masked      bool // some lanes may not be enabled
}

// In a locator RSI has the start of the range, RDI its last offset, RDX the buffer, and R8 the enabled lanes. These are its vectors.
var (
	temporary, other = x86.Reg(firstScratchVector), x86.Reg(firstScratchVector + 1)
	uniform, wrong   = x86.Reg(firstScratchVector + 2), x86.Reg(firstScratchVector + 3)
	maskVector       = x86.Reg(firstScratchVector + 4)
	offsetVectors    = [...]x86.Operand{x86.Reg(12), x86.Reg(13), x86.Reg(14), x86.Reg(15)}
)

// fewLanes is the most that are quicker to gather one by one.
const fewLanes = 12

func (l locator) write(a *x86.Assembler) {
	fails, buffered, scattered := a.NewLabel(), a.NewLabel(), a.NewLabel()
	a.Emit(x86.MOV.Wide(), rdx, bufferArgument)
	if l.masked {
		a.Emit(x86.MOV, r8, maskArgument)
		a.Emit(x86.CMPI, r8, x86.Imm(0))
		a.Jump(x86.Zero, buffered)
		a.Emit(x86.VPBROADCASTD, maskVector, maskArgument)
	}
	l.readRange(a, fails)
	l.findOffsets(a)
	l.checkOffsets(a, fails)
	offsets := addressesArgument
	if l.kind != exec.Load {
		offsets = x86.Mem(x86.RDX, recordOffsets)
	}
	for i, v := range offsetVectors {
		a.Emit(x86.VMOVDQUTo, offsets.Plus(i*x86.VectorBytes), v)
	}

	if l.kind != exec.Atomic {
		l.findConsecutive(a, offsets, scattered)
		l.returnConsecutive(a)
	}

	a.Bind(scattered)
	if l.kind != exec.Load {
		a.Emit(x86.MOVI, x86.Mem(x86.RDX, recordScattered), x86.Imm(1))
		a.Emit(x86.MOVTo.Wide(), x86.Mem(x86.RDX, recordHalves), rsi)
	} else {
		l.gather(a, offsets, buffered)
	}
	a.Bind(buffered)
	a.Emit(x86.MOVTo.Wide(), subroutineResult, rdx)
	a.Return()

	a.Bind(fails)
	a.Emit(x86.MOVI.Wide(), subroutineResult, x86.Imm(0))
	a.Return()
}

// returnConsecutive takes the offset of the first lane in RAX.
func (l locator) returnConsecutive(a *x86.Assembler) {
	a.Emit(x86.ADD.Wide(), rax, rsi)
	a.Emit(x86.MOVTo.Wide(), subroutineResult, rax)
	if l.kind == exec.Store {
		a.Emit(x86.MOVI, x86.Mem(x86.RDX, recordScattered), x86.Imm(0))
		a.Emit(x86.MOVTo.Wide(), x86.Mem(x86.RDX, recordHalves), rax)
		a.Emit(x86.ADDI.Wide(), rax, x86.Imm(dataflow.HalfWarp*l.size))
		a.Emit(x86.MOVTo.Wide(), x86.Mem(x86.RDX, recordHalves+pointerBytes), rax)
	}
	a.Return()
}

// readRange also leaves the base, as an offset in the range, in each lane of uniform.
func (l locator) readRange(a *x86.Assembler, fails x86.Label) {
	known := x86.Mem(x86.RCX, 0)
	a.Emit(x86.MOV.Wide(), rcx, knownArgument)
	a.Emit(x86.MOV.Wide(), rdi, known.Plus(rangeLength))
	a.Emit(x86.SUBI.Wide(), rdi, x86.Imm(l.size))
	a.Jump(x86.Below, fails)
	a.Emit(x86.MOVI, rax, x86.Imm(math.MaxInt32))
	a.Emit(x86.CMP.Wide(), rdi, rax)
	a.Emit(x86.CMOV(x86.Above).Wide(), rdi, rax)
	a.Emit(x86.MOV.Wide(), rax, baseArgument)
	a.Emit(x86.SUB.Wide(), rax, known.Plus(rangeAddress))
	if l.form == indices { // with both terms below 2^31 in magnitude, a sum that wraps is beyond the last offset
		a.Emit(x86.MOVSXD, rsi, rax)
		a.Emit(x86.CMP.Wide(), rsi, rax)
		a.Jump(x86.NotZero, fails)
	}
	a.Emit(x86.MOV.Wide(), rsi, known.Plus(rangeBytes))
	a.Emit(x86.VMOVD.Wide(), uniform, rax)
	if l.form == wideAddresses {
		a.Emit(x86.VPBROADCASTQ, uniform, uniform)
	} else {
		a.Emit(x86.VPBROADCASTD, uniform, uniform)
	}
}

// enabled leaves all ones in each enabled lane of one of a row's vectors.
func enabled(a *x86.Assembler, into x86.Operand, vector int) {
	a.Emit(x86.VPSLLVD, into, maskVector, signShifts(a, vector, lanes.Word))
	a.Emit(x86.VPSRAD, into, into, x86.Imm(31))
}

// findOffsets fills the offset vectors, with zero in the lanes that are not enabled. It leaves wrong zero if they have lost no bits.
func (l locator) findOffsets(a *x86.Assembler) {
	a.Emit(x86.VPXOR, wrong, wrong, wrong)
	for i, offsets := range offsetVectors {
		switch l.form {
		case narrowAddresses:
			a.Emit(x86.VPADDD, offsets, uniform, addressesArgument.Plus(i*x86.VectorBytes))
		case indices:
			a.Emit(x86.VMOVDQU, temporary, addressesArgument.Plus(i*x86.VectorBytes))
			a.Emit(x86.VPSLLD, offsets, temporary, x86.Imm(l.shift))
			a.Emit(x86.VPADDD, offsets, offsets, uniform)
			a.Emit(x86.VPSRLD, temporary, temporary, x86.Imm(31-l.shift))
		case wideAddresses:
			a.Emit(x86.VPADDQ, temporary, uniform, addressesArgument.Plus(2*i*x86.VectorBytes))
			a.Emit(x86.VPADDQ, other, uniform, addressesArgument.Plus((2*i+1)*x86.VectorBytes))
			a.Emit(x86.VSHUFPS, offsets, temporary, other, x86.Imm(lowWords))
			a.Emit(x86.VPERMQ, offsets, offsets, x86.Imm(inLaneOrder))
			a.Emit(x86.VSHUFPS, temporary, temporary, other, x86.Imm(highWords))
			if l.masked {
				a.Emit(x86.VPERMQ, temporary, temporary, x86.Imm(inLaneOrder))
			}
		}
		if l.masked {
			enabled(a, other, i)
			a.Emit(x86.VPAND, offsets, offsets, other)
			a.Emit(x86.VPAND, temporary, temporary, other)
		}
		if l.form != narrowAddresses {
			a.Emit(x86.VPOR, wrong, wrong, temporary)
		}
	}
}

func (l locator) checkOffsets(a *x86.Assembler, fails x86.Label) {
	reduce := func(op x86.Op) {
		a.Emit(op, temporary, offsetVectors[0], offsetVectors[1])
		a.Emit(op, other, offsetVectors[2], offsetVectors[3])
		a.Emit(op, temporary, temporary, other)
	}
	if l.size > 1 {
		reduce(x86.VPOR)
		a.Emit(x86.VPAND, temporary, temporary, a.Splat32(uint32(l.size-1)))
		a.Emit(x86.VPOR, wrong, wrong, temporary)
	}
	reduce(x86.VPMAXUD)
	a.Emit(x86.VMOVD, uniform, rdi)
	a.Emit(x86.VPBROADCASTD, uniform, uniform)
	a.Emit(x86.VPMAXUD, temporary, temporary, uniform)
	a.Emit(x86.VPXOR, temporary, temporary, uniform)
	a.Emit(x86.VPOR, wrong, wrong, temporary)
	a.Emit(x86.VPTEST, wrong, wrong)
	a.Jump(x86.NotZero, fails)
}

// findConsecutive leaves in RAX the offset of the first lane, if every lane could follow the one before within the range.
func (l locator) findConsecutive(a *x86.Assembler, offsets x86.Operand, otherwise x86.Label) {
	span := (lanes.WarpSize - 1) * l.size
	// The first and the last enabled lane nearly always tell.
	if l.masked {
		extrapolate := func(into x86.Operand, find x86.Op) {
			a.Emit(find, rcx, r8)
			a.Emit(x86.IMULI, into, rcx, x86.Imm(-l.size))
			a.Emit(x86.ADD, into, offsets.Indexed(x86.RCX, 4))
		}
		extrapolate(rax, x86.TZCNT)
		a.Emit(x86.LEA.Wide(), rcx, x86.Mem(x86.RAX, span))
		a.Emit(x86.CMP.Wide(), rcx, rdi)
		a.Jump(x86.Above, otherwise)
		extrapolate(rdi, x86.BSR)
		a.Emit(x86.CMP, rax, rdi)
	} else {
		a.Emit(x86.MOV, rax, offsets)
		a.Emit(x86.LEA, rcx, x86.Mem(x86.RAX, span))
		a.Emit(x86.CMP, rcx, offsets.Plus(4*(lanes.WarpSize-1)))
	}
	a.Jump(x86.NotZero, otherwise)
	a.Emit(x86.VMOVD, uniform, rax)
	a.Emit(x86.VPBROADCASTD, uniform, uniform)
	for i, actual := range offsetVectors { // wrong is zero
		a.Emit(x86.VPADDD, temporary, uniform, steps(a, i, int64(l.size), lanes.Word))
		a.Emit(x86.VPXOR, temporary, temporary, actual)
		if l.masked {
			enabled(a, other, i)
			a.Emit(x86.VPAND, temporary, temporary, other)
		}
		a.Emit(x86.VPOR, wrong, wrong, temporary)
	}
	a.Emit(x86.VPTEST, wrong, wrong)
	a.Jump(x86.NotZero, otherwise)
}

// gather fills the buffer. It uses scalar loads: the gather instructions are no faster on AMD's processors, and far
// slower on Intel's since their microcode fixes. It stores whole vectors, which the caller can then load at once.
func (l locator) gather(a *x86.Assembler, offsets x86.Operand, done x86.Label) {
	const halfBytes = x86.VectorBytes / 2
	buffer := x86.Mem(x86.RDX, 0)
	if l.masked {
		many := a.NewLabel()
		a.Emit(x86.POPCNT, rax, r8)
		a.Emit(x86.CMPI, rax, x86.Imm(fewLanes))
		a.Jump(x86.Above, many)
		eachLane(a, func() {
			a.Emit(x86.MOV, rdi, offsets.Indexed(x86.RAX, 4))
			copyBytes(a, ofLane(a, l.size)(buffer), x86.Mem(x86.RSI, 0).Indexed(x86.RDI, 1), l.size)
		})
		a.Jump(x86.Always, done)
		a.Bind(many)
	}
	insert := map[int]x86.Op{1: x86.VPINSRB, 2: x86.VPINSRW, 4: x86.VPINSRD, 8: x86.VPINSRD.Wide()}[l.size]
	first := map[int]x86.Op{4: x86.VMOVD, 8: x86.VMOVD.Wide(), 16: x86.VMOVDQU.Half()}
	element := x86.Mem(x86.RSI, 0).Indexed(x86.RAX, 1)
	for lane := range lanes.WarpSize {
		at := lane * l.size
		into := [...]x86.Operand{temporary, other}[at/halfBytes%2]
		a.Emit(x86.MOV, rax, offsets.Plus(4*lane))
		switch load, found := first[l.size]; {
		case at%halfBytes != 0:
			a.Emit(insert, into, into, element, x86.Imm(at%halfBytes/l.size))
		case found:
			a.Emit(load, into, element)
		default:
			a.Emit(insert, into, uniform, element, x86.Imm(0))
		}
		if end := at + l.size; end%x86.VectorBytes == 0 {
			a.Emit(x86.VINSERTI128, temporary, temporary, other, x86.Imm(1))
			a.Emit(x86.VMOVDQUTo, buffer.Plus(end-x86.VectorBytes), temporary)
		}
	}
}
