package survey

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// Launch is what a survey needs of a front end: a grid whose blocks it can move between the timing engine and a fast-forward.
type Launch interface {
	// Size is the grid's blocks, and the warps of each.
	Size() (blocks int64, warps int)
	// Started counts the blocks that have been, and Total the instructions so far.
	Started() int64
	Total() exec.Count
	// Counts gives the executions of each instruction since some moment before the first call.
	Counts() []exec.Count
	Finished() bool
	Failed() bool

	// TakeBlocks hands over the blocks in flight, by index, and GiveBack returns them.
	TakeBlocks() []Block
	GiveBack(blocks []Block)
	StartBlock() Block
	// RunBlock runs a block for so many more warp instructions. If it finishes, RunBlock returns what it had left.
	RunBlock(b Block, warpInsts int64) (unused int64)
	RetireBlock(b Block)
	// Warm has RunBlock pass accesses through the caches of the SM that sm names, or through none if that is nil.
	Warm(sm func() int)

	// StartTiming puts blocks, by SM, on the timing engine. Withdraw drains that, and leaves them for TakeBlocks.
	StartTiming(resident [][]Block) *timing.Kernel
	Withdraw()
	// BlocksOn lists those that an SM holds or has been assigned.
	BlocksOn(k *timing.Kernel, sm int) []Block

	// NewSampler returns a profiler that looks at one access in about so many. SampleUntimed and SampleTimed show it
	// those of RunBlock and of the timing engine, until they are given nil.
	NewSampler(gap int64) *profile.Profiler
	SampleUntimed(p *profile.Profiler)
	SampleTimed(p *profile.Profiler)
}

// Block is a thread block in flight.
type Block interface {
	Index() int64
	// Executed counts its warp instructions so far, and LiveWarps its warps that have not finished.
	Executed() int64
	LiveWarps() int
	// Hold makes it sit out its next so many warp instructions in RunBlock, and Held is how many of those are left.
	Hold(warpInsts int64)
	Held() int64
}

// convertAll applies a function to each of some blocks.
func convertAll[From, To any](blocks []From, convert func(From) To) []To {
	converted := make([]To, len(blocks))
	for i, b := range blocks {
		converted[i] = convert(b)
	}
	return converted
}
