package simt

import (
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Compiler is an exec.Executor that can also compile what happens between runs.
type Compiler interface {
	// Scheduler returns nil until the program is hot.
	Scheduler() Scheduler
	// Scheduled says that the context's block has executed so many warp instructions without one.
	Scheduled(c *exec.Context, warpInsts int64)
}

// Scheduler is the usual cases of runWholeRuns, compiled for one program.
type Scheduler interface {
	// Run goes on with an attached block until it needs help. Unless the warps in lockstep are behind all the others,
	// their stacks must be up to date.
	Run(b *Block, c *exec.Context) Stop
	// Interpreted says, by PC, which runs it would at once hand to the interpreter.
	Interpreted() []bool
}

// schedulerFor returns nil, or a scheduler and its Interpreted. A probe has to see every run, so it rules one out.
func (g *Grid) schedulerFor(b *Block) (Scheduler, []bool) {
	if g.compiler == nil || b.probe != nil {
		return nil, nil
	}
	scheduler := g.compiler.Scheduler()
	if scheduler == nil {
		return nil, nil
	}
	return scheduler, scheduler.Interpreted()
}

// Stop says where a scheduler has left the warps in lockstep.
type Stop uint8

// The places.
const (
	// BeforeRun is at a run that has not begun.
	BeforeRun Stop = iota
	// AfterSteps is at a run that has been counted and executed, but for the flow of its last instruction.
	AfterSteps
	// Disbanded says that the stacks are up to date, and the warps have to be chosen again. Some may first need selectPath.
	Disbanded
)

// LockstepPC is where the warps in lockstep stand.
func (b *Block) LockstepPC() exec.PC { return b.lockstep.pc }

// terms are those on which a block runs, where a scheduler can see them.
type terms struct {
	limit      int64 // of the context's thread instructions
	startClock uint64
	mayOrder   uint64 // not zero if it may execute ordered instructions
	succession
}

// succession lets a scheduler turn a new block that has finished into the next, without stopping. The zero value does not.
type succession struct {
	lastBlock  int64 // which it may become
	pauseAt    int64 // the context's count of warp instructions from which it may not
	fullBudget int64
}

// workOfSuccession is about the most warp instructions for which compiled code keeps Go's runtime waiting in that way.
const workOfSuccession = 1 << 15

// successionOf returns that of a new block, if those up to end are to be started on the same thread.
func (g *Grid) successionOf(b *Block, c *exec.Context, end int64) succession {
	l := g.Launch
	if g.Watcher != nil || g.ReportUnwaited != nil || l.Cluster[0] != 0 {
		return succession{}
	}
	// Up to there, the block's position in the grid and its core both count up.
	end = min(end, b.Index+int64(l.Grid[0]-c.BlockX()), b.Index+int64(l.Cores)-b.Index%int64(l.Cores))
	return succession{lastBlock: end - 1, pauseAt: c.Profile.Total.Warps + workOfSuccession, fullBudget: g.budget()}
}

// runCompiled lets a scheduler run the block, and finishes what that has left half done. If it reports false, the
// scheduler cannot go on, and the next run is the caller's.
func (b *Block) runCompiled(c *exec.Context, scheduler Scheduler) (mayResume bool) {
	warps := &b.lockstep
	if warps.pc >= warps.othersPC {
		warps.updateStacks(b)
	}
	c.ForgetReports()
	stop := scheduler.Run(b, c)
	warps.stacksStale = true
	switch stop {
	case AfterSteps:
		if b.whole.N != 0 {
			c.N = copy(c.Members[:], b.whole.Active())
			b.whole.N = 0
		}
		b.endRun(c)
		return true
	case Disbanded:
		warps.disband()
		mayResume = warps.unsettled != 0
		for warp := range lanes.Each(warps.unsettled) {
			b.selectPath(c, warp)
		}
		warps.unsettled = 0
		if b.Ready == 0 {
			b.checkForDeadlock(c)
		}
	case BeforeRun:
	}
	return mayResume
}

// Where a scheduler finds the fields of a Block that are not exported.
const (
	BudgetOffset       = int(unsafe.Offsetof(Block{}.budget))
	ExecutedOffset     = int(unsafe.Offsetof(Block{}.executed))
	YieldedOffset      = int(unsafe.Offsetof(Block{}.yielded))
	UsedBarriersOffset = int(unsafe.Offsetof(Block{}.usedBarriers))
	WholeOffset        = int(unsafe.Offsetof(Block{}.whole))
	// ArrivedOffset is that of the count of threads at barrier 0.
	ArrivedOffset = int(unsafe.Offsetof(Block{}.barriers) + unsafe.Offsetof(barrier{}.Arrived))

	termsOffset      = unsafe.Offsetof(Block{}.terms)
	LimitOffset      = int(termsOffset + unsafe.Offsetof(terms{}.limit))
	StartClockOffset = int(termsOffset + unsafe.Offsetof(terms{}.startClock))
	successionOffset = termsOffset + unsafe.Offsetof(terms{}.succession)
	LastBlockOffset  = int(successionOffset + unsafe.Offsetof(succession{}.lastBlock))
	PauseAtOffset    = int(successionOffset + unsafe.Offsetof(succession{}.pauseAt))
	FullBudgetOffset = int(successionOffset + unsafe.Offsetof(succession{}.fullBudget))
	MayOrderOffset   = int(termsOffset + unsafe.Offsetof(terms{}.mayOrder))

	lockstepOffset      = unsafe.Offsetof(Block{}.lockstep)
	PCOffset            = int(lockstepOffset + unsafe.Offsetof(lockstep{}.pc))
	OthersPCOffset      = int(lockstepOffset + unsafe.Offsetof(lockstep{}.othersPC))
	WarpsOffset         = int(lockstepOffset + unsafe.Offsetof(lockstep{}.warps))
	ThreadsOffset       = int(lockstepOffset + unsafe.Offsetof(lockstep{}.threads))
	ReconvergenceOffset = int(lockstepOffset + unsafe.Offsetof(lockstep{}.reconvergence))
	StacksTouchedOffset = int(lockstepOffset + unsafe.Offsetof(lockstep{}.stacksTouched))
	UnsettledOffset     = int(lockstepOffset + unsafe.Offsetof(lockstep{}.unsettled))
)
