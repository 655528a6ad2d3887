package codegen

import (
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// These registers have one use throughout a segment's code.
const (
	frameRegister  = x86.R15
	blockRows      = x86.R14 // the warp's, in the block's file
	launchRows     = x86.R13
	memberRegister = x86.R12 // points at the warp's lanes.Member
	memberIndex    = x86.R11
	laneRegister   = x86.R10 // only in the body for one lane
)

// The others hold values. Subroutines change those that are clobbered.
var (
	scalarConvention = machine.Convention{
		Usable:    machine.SetOf(x86.RAX, x86.RCX, x86.RDX, x86.RBX, x86.RSI, x86.RDI, x86.R8, x86.R9, x86.R10),
		Clobbered: machine.SetOf(x86.RAX, x86.RCX, x86.RDX, x86.RSI, x86.RDI, x86.R8),
	}
	vectorConvention = machine.Convention{Usable: 1<<x86.Registers - 1, Clobbered: 1<<x86.Registers - 1<<firstScratchVector}
)

// header is the start of a frame, which is a host thread's scratch memory. Its pointers are hidden from the collector.
type header struct {
	// These are the arguments of a subroutine, and its result.
	addresses     [lanes.WarpSize]uint64
	base          uint64
	known, buffer uintptr
	mask          uint32
	result        uintptr

	// These are copied from the context. shared is laid out as an exec.KnownRange.
	shared      struct{ address, bytes, length uintptr }
	files       [2]uintptr
	knownRanges uintptr
	members     int
	context     uintptr

	// lanesLeft has those of the warp in hand that are not done.
	lanesLeft uint32
	// gaveUp is the address of the last function that has.
	gaveUp uintptr
}

func inFrame(offset uintptr) x86.Operand { return x86.Mem(frameRegister, int(offset)) }

var (
	addressesArgument = inFrame(unsafe.Offsetof(header{}.addresses))
	baseArgument      = inFrame(unsafe.Offsetof(header{}.base))
	knownArgument     = inFrame(unsafe.Offsetof(header{}.known))
	bufferArgument    = inFrame(unsafe.Offsetof(header{}.buffer))
	maskArgument      = inFrame(unsafe.Offsetof(header{}.mask))
	subroutineResult  = inFrame(unsafe.Offsetof(header{}.result))
	sharedRange       = inFrame(unsafe.Offsetof(header{}.shared))
	filesInFrame      = inFrame(unsafe.Offsetof(header{}.files))
	knownRanges       = inFrame(unsafe.Offsetof(header{}.knownRanges))
	lanesLeft         = inFrame(unsafe.Offsetof(header{}.lanesLeft))
	contextInFrame    = inFrame(unsafe.Offsetof(header{}.context))
	gaveUp            = inFrame(unsafe.Offsetof(header{}.gaveUp))
	memberCount       = inFrame(unsafe.Offsetof(header{}.members))
)

// The places of fields in Go's structs. A slice is a pointer and then a length.
const (
	pointerBytes = 8

	rangeAddress = int(unsafe.Offsetof(exec.KnownRange{}.Address))
	rangeBytes   = int(unsafe.Offsetof(exec.KnownRange{}.Bytes))
	rangeLength  = rangeBytes + pointerBytes
	rangeSize    = int(unsafe.Sizeof(exec.KnownRange{}))

	contextFiles      = int(unsafe.Offsetof(exec.Context{}.Files))
	contextCount      = int(unsafe.Offsetof(exec.Context{}.N))
	contextMembers    = int(unsafe.Offsetof(exec.Context{}.Members))
	contextShared     = int(unsafe.Offsetof(exec.Context{}.Shared))
	contextFrameBytes = int(unsafe.Offsetof(exec.Context{}.Workspace) + unsafe.Offsetof(exec.Workspace{}.FrameBytes))
	contextChanged    = int(unsafe.Offsetof(exec.Context{}.Changed))
	contextRanges     = int(unsafe.Offsetof(exec.Context{}.KnownRanges))

	memberOffset = int(unsafe.Offsetof(lanes.Member{}.Offset))
	memberMask   = int(unsafe.Offsetof(lanes.Member{}.Mask))
	memberWarp   = int(unsafe.Offsetof(lanes.Member{}.Warp))
	memberSize   = int(unsafe.Sizeof(lanes.Member{}))
)

// record is one warp's part of a store that has been put off. Each lane's data follows it.
type record struct {
	mask, scattered uint32
	// halves has where the first lane of each half of the warp goes. If the lanes are scattered, the first is the origin of offsets.
	halves  [2]uintptr
	results uintptr // the row of an atomic
	offsets [lanes.WarpSize]uint32
}

const (
	recordMask      = int(unsafe.Offsetof(record{}.mask))
	recordScattered = int(unsafe.Offsetof(record{}.scattered))
	recordHalves    = int(unsafe.Offsetof(record{}.halves))
	recordResults   = int(unsafe.Offsetof(record{}.results))
	// An atomic is always scattered, so the place of its second half is free for the index of its warp.
	recordWarp    = recordHalves + pointerBytes
	recordOffsets = int(unsafe.Offsetof(record{}.offsets))
	recordData    = int(unsafe.Sizeof(record{}))
)

func recordSize(laneBytes int) int { return recordData + lanes.WarpSize*laneBytes }

// frameLayout hands out the rest of a frame.
type frameLayout struct{ size int }

func newFrameLayout() frameLayout { return frameLayout{size: int(unsafe.Sizeof(header{}))} }

// take returns the offset of some bytes, which are aligned to their size, or for a vector.
func (f *frameLayout) take(bytes int) int {
	offset := config.RoundUp(f.size, min(bytes, x86.VectorBytes))
	f.size = offset + bytes
	return offset
}

func (f *frameLayout) slot(bytes int) x86.Operand { return x86.Mem(frameRegister, f.take(bytes)) }
