package control

import (
	"math"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// The block and the context stay in registers. A segment changes all of those, so the stack has copies.
const (
	blockRegister   = x86.R15
	contextRegister = x86.R14
	// In a loop over warps, these point at the lanes.Member, beyond the last of those, and at the simt.Warp.
	memberRegister, membersEnd, warpRegister = x86.R13, x86.R12, x86.R11
)

var (
	rax, rbx, rcx, rdx = x86.Reg(x86.RAX), x86.Reg(x86.RBX), x86.Reg(x86.RCX), x86.Reg(x86.RDX)
	rsi, rdi           = x86.Reg(x86.RSI), x86.Reg(x86.RDI)
	r8, r9, r10        = x86.Reg(x86.R8), x86.Reg(x86.R9), x86.Reg(x86.R10)
	vector             = x86.Reg(0)

	savedContext, savedBlock = x86.Mem(x86.RSP, 0), x86.Mem(x86.RSP, pointerBytes)
)

// A slice is a pointer, a length and a capacity.
const pointerBytes = 8

func field(base x86.Register, offset uintptr) x86.Operand { return x86.Mem(base, int(offset)) }

// The fields of the simt.Block, and of its warps in lockstep.
var (
	blockIndex   = field(blockRegister, unsafe.Offsetof(simt.Block{}.Index))
	stacks       = field(blockRegister, unsafe.Offsetof(simt.Block{}.Warps))
	live         = field(blockRegister, unsafe.Offsetof(simt.Block{}.Live))
	ready        = field(blockRegister, unsafe.Offsetof(simt.Block{}.Ready))
	yielded      = x86.Mem(blockRegister, simt.YieldedOffset)
	budget       = x86.Mem(blockRegister, simt.BudgetOffset)
	executed     = x86.Mem(blockRegister, simt.ExecutedOffset)
	arrived      = x86.Mem(blockRegister, simt.ArrivedOffset)
	usedBarriers = x86.Mem(blockRegister, simt.UsedBarriersOffset)
	lastBlock    = x86.Mem(blockRegister, simt.LastBlockOffset)
	pauseAt      = x86.Mem(blockRegister, simt.PauseAtOffset)
	fullBudget   = x86.Mem(blockRegister, simt.FullBudgetOffset)
	limit        = x86.Mem(blockRegister, simt.LimitOffset)
	startClock   = x86.Mem(blockRegister, simt.StartClockOffset)
	mayOrder     = x86.Mem(blockRegister, simt.MayOrderOffset)

	gangPC        = x86.Mem(blockRegister, simt.PCOffset)
	othersPC      = x86.Mem(blockRegister, simt.OthersPCOffset)
	gangWarps     = x86.Mem(blockRegister, simt.WarpsOffset)
	gangThreads   = x86.Mem(blockRegister, simt.ThreadsOffset)
	reconvergence = x86.Mem(blockRegister, simt.ReconvergenceOffset)
	stacksTouched = x86.Mem(blockRegister, simt.StacksTouchedOffset)
	wholeCount    = x86.Mem(blockRegister, simt.WholeOffset+int(unsafe.Offsetof(lanes.WarpSet{}.N)))
	wholeMembers  = x86.Mem(blockRegister, simt.WholeOffset+int(unsafe.Offsetof(lanes.WarpSet{}.Members)))
	unsettled     = x86.Mem(blockRegister, simt.UnsettledOffset)
)

// The fields of the exec.Context.
var (
	files        = field(contextRegister, unsafe.Offsetof(exec.Context{}.Files))
	memberCount  = field(contextRegister, unsafe.Offsetof(exec.Context{}.N))
	members      = field(contextRegister, unsafe.Offsetof(exec.Context{}.Members))
	launch       = field(contextRegister, unsafe.Offsetof(exec.Context{}.Launch))
	sharedMemory = field(contextRegister, unsafe.Offsetof(exec.Context{}.Shared))
	contextBlock = field(contextRegister, unsafe.Offsetof(exec.Context{}.Block))
	contextCore  = field(contextRegister, unsafe.Offsetof(exec.Context{}.Core))
	changed      = field(contextRegister, unsafe.Offsetof(exec.Context{}.Changed))
	clock        = field(contextRegister, unsafe.Offsetof(exec.Context{}.Clock))
	frame        = field(contextRegister, unsafe.Offsetof(exec.Context{}.Workspace)+unsafe.Offsetof(exec.Workspace{}.Frame))
	profileTotal = x86.Mem(contextRegister, exec.ProfileTotalOffset)
	profileSteps = x86.Mem(contextRegister, exec.ProfileStepsOffset)
)

// The fields of the exec.Launch.
const (
	launchThreads = int(unsafe.Offsetof(exec.Launch{}.Sizes) + unsafe.Offsetof(exec.BlockSizes{}.Threads))
	launchWhole   = int(unsafe.Offsetof(exec.Launch{}.Sizes) + unsafe.Offsetof(exec.BlockSizes{}.Whole))
)

// noOthers is othersPC when there are none.
const noOthers = math.MaxInt32

// The fields of an exec.Count.
const (
	countWarps   = int(unsafe.Offsetof(exec.Count{}.Warps))
	countThreads = int(unsafe.Offsetof(exec.Count{}.Threads))
	countSize    = int(unsafe.Sizeof(exec.Count{}))
)

// The fields of the member and of the warp in hand.
var (
	member = memberAt(x86.Mem(memberRegister, 0))

	top           = entryAt(field(warpRegister, unsafe.Offsetof(simt.Warp{}.Top)))
	below         = field(warpRegister, unsafe.Offsetof(simt.Warp{}.Below))
	belowLength   = below.Plus(pointerBytes)
	belowCapacity = below.Plus(2 * pointerBytes)
	pollScore     = field(warpRegister, unsafe.Offsetof(simt.Warp{}.PollScore))
	alive         = field(warpRegister, unsafe.Offsetof(simt.Warp{}.Alive))
)

const (
	memberSize = int(unsafe.Sizeof(lanes.Member{}))
	warpSize   = int(unsafe.Sizeof(simt.Warp{}))
	entrySize  = int(unsafe.Sizeof(simt.Entry{}))
)

// memberFields are those of a lanes.Member.
type memberFields struct{ offset, mask, warp x86.Operand }

func memberAt(start x86.Operand) memberFields {
	var m lanes.Member
	return memberFields{start.Plus(int(unsafe.Offsetof(m.Offset))), start.Plus(int(unsafe.Offsetof(m.Mask))), start.Plus(int(unsafe.Offsetof(m.Warp)))}
}

// entry has the fields of a simt.Entry. Its depth, kind and wait are one word, details.
type entry struct{ mask, pc, reconverge, details, divergedAt x86.Operand }

// The bytes of details that hold the kind and the wait.
const (
	kindBits = 0xff << (8 * (unsafe.Offsetof(simt.Entry{}.Kind) - unsafe.Offsetof(simt.Entry{}.Depth)))
	waitBits = 0xff << (8 * (unsafe.Offsetof(simt.Entry{}.Wait) - unsafe.Offsetof(simt.Entry{}.Depth)))
)

func entryAt(start x86.Operand) entry {
	var e simt.Entry
	at := func(offset uintptr) x86.Operand { return start.Plus(int(offset)) }
	return entry{
		mask: at(unsafe.Offsetof(e.Mask)), pc: at(unsafe.Offsetof(e.PC)), reconverge: at(unsafe.Offsetof(e.Reconverge)),
		details: at(unsafe.Offsetof(e.Depth)), divergedAt: at(unsafe.Offsetof(e.DivergedAt)),
	}
}
