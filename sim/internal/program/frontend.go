package program

// FrontEnd computes values for the SMs of one GPU.
//
// During an epoch the SMs run on several host threads, and none may see what another does. So whatever an SM writes
// to global memory stays with that SM, and takes effect at the epoch's end, in an order that does not depend on the host.
type FrontEnd interface {
	// ProvideWorkers comes before the SMs run on up to so many host threads, and again whenever anything else may have happened.
	ProvideWorkers(count int)
	// Enter is called by a host thread before it runs an SM, or calls any of that SM's blocks.
	Enter(sm, worker int)
	// Unpublished reports whether the SMs have left anything for the end of this epoch. If not, the next two are not called.
	Unpublished() bool
	// Publish applies the epoch's writes to one share of the addresses. The shares may be applied at the same time.
	Publish(epoch int64, share, shares int)
	// EndEpoch follows all the shares, on one thread. It reports whether it has executed instructions, and whether one faulted.
	EndEpoch() (executed, faulted bool)
	// Fail is told the SM whose Outcome was the first to say Faulted.
	Fail(sm int)
}

// Shape is what does not change about a launch.
type Shape struct {
	ID     int
	Grid   [3]uint32
	Blocks int64
	// ClusterBlocks is more than 1 if blocks are dispatched in clusters, each of so many that follow one another.
	ClusterBlocks int
	// LocalBytes bounds the local memory of a thread.
	LocalBytes int
}

// Launch is a grid of thread blocks that the timing model runs. None of its methods is called while SMs run.
type Launch interface {
	Program() *Program
	Shape() Shape
	// Progress counts the blocks that have been taken, and those that have been retired.
	Progress() (taken, retired int64)
	// ThreadInsts counts the front end's own instructions so far, without those that a block has yet to catch up on.
	ThreadInsts() int64
	// Take hands out the next block.
	Take() Block
	// Find returns a block that has been taken and not retired, or nil. It links a restored model to its blocks.
	Find(index int64) Block
}

// Block is a thread block that has been taken. Its warps are numbered from 0.
type Block interface {
	// Index is its place in the grid.
	Index() int64
	// Start puts it on an SM. It may have begun before: on the functional engine, or before a checkpoint.
	Start(sm int)
	// Warps has a bit for each warp that has not exited, and for each of those that is not waiting at a barrier.
	Warps() (live, ready uint32)
	// Next is the operation that a warp stands at, when the block arrives or the warp has been let through a barrier.
	Next(warp int) PC
	// Issue executes an operation that is not Plain, and any that the warp has issued before it.
	// It tells sink the addresses first. Programs that read the clock get clock.
	Issue(warp int, pc PC, clock uint64, sink AddressSink) Outcome
	// CatchUp executes the operations that a warp has issued before the one at pc.
	CatchUp(warp int, pc PC)
	// Lanes has those that will take part in the operation at pc, for traces.
	Lanes(warp int, pc PC) uint32
	// Release says that it has left its SM, with every warp exited. Retire follows once the SMs have stopped running.
	Release()
	Retire()
}

// Outcome is what an issue has led to.
type Outcome struct {
	// Next is the warp's next operation.
	Next PC
	// Live and Ready are as from Block.Warps.
	Live, Ready uint32
	Event       Event
}

// Event is anything else that the SM must know of an issue. One that is positive is the cycles for which the warp sleeps.
type Event int32

// The other events.
const (
	// Jumped says that the next operation is not the one that follows in the machine's code.
	Jumped Event = -1 - iota
	// Held says that the operation has not been issued, because it needs something that is known only at the epoch's end.
	// The SM tries it again after that.
	Held
	// Suspended says that it has not been issued, because it waits for an mbarrier. See AsyncBlock.Resumable.
	// When the SM tries it again, it is issued whether or not the mbarrier has moved on.
	Suspended
	// Faulted says that the kernel cannot go on.
	Faulted
)
