package simt

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Block is a thread block in flight.
type Block struct {
	Index int64
	Warps []Warp
	// Live has a bit for each warp that has not finished, and Ready for each of those that can issue.
	Live, Ready uint32

	launch    *exec.Launch
	file      unsafe.Pointer
	fileBytes int
	shared    []byte
	local     exec.LocalMemory
	executed  int64 // warp instructions so far, and cycles of functional sleep

	// These belong to the functional engine.
	// successorsEnd is not zero if it has just been started, and is about to run. It may then go on as any block below that.
	successorsEnd int64
	yielded       uint32 // warps that let the others go first
	budget        int64  // warp instructions left in this round
	pollCost      int64  // what it loses of that when all of its warps have polled in vain
	observer      Observer
	lockstep      lockstep // while it runs
	// whole has the members while a compiled scheduler executes a run for only some of their lanes, and otherwise none.
	whole lanes.WarpSet
	terms terms

	// waitsForCluster says that all its warps have polled in vain, so that another block of its cluster should run.
	waitsForCluster bool

	barriers        barriers
	usedBarriers    bool // they may not all be zero
	clusterBarrier  clusterBarrier
	releasedCluster bool            // for the timing engine
	copyCheck       *exec.CopyCheck // or nil
	cluster         *cluster        // or nil
	probe           Probe           // while the functional engine runs it for a profile
}

// resized gives a buffer a length, and any contents.
func resized[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }

// start makes b a fresh block of the context's launch, reusing its buffers.
// Whatever a program can read starts as zero, so results never depend on that reuse.
func (b *Block) start(c *exec.Context, index int64) {
	l := c.Launch
	if b.launch != l {
		b.fit(l)
	}
	b.Index = index
	if len(b.shared) > 0 {
		clear(b.shared)
	}
	if len(b.local.Bytes) > 0 || b.local.PerThread != l.Program.LocalBytes { // its stacks may have grown
		b.local.Bytes = resized(b.local.Bytes, l.Sizes.Warps*lanes.WarpSize*l.Program.LocalBytes)
		b.local.PerThread = l.Program.LocalBytes
		clear(b.local.Bytes)
	}
	if b.usedBarriers {
		b.barriers = barriers{}
		b.usedBarriers = false
	}
	b.clusterBarrier = clusterBarrier{}
	b.cluster = nil
	b.copyCheck = nil
	b.releasedCluster = false
	b.successorsEnd = 0
	b.yielded = 0
	b.budget = 0
	b.executed = 0
	b.Live = uint32(1<<l.Sizes.Warps - 1)
	b.Ready = b.Live

	b.Attach(c)
	c.PrepareBlock()
	stacks := b.Warps
	for i, m := range l.Sizes.Whole[:len(stacks)] {
		stacks[i].reset(m.Mask)
	}
}

// fit gives the block's buffers the sizes that a launch needs.
func (b *Block) fit(l *exec.Launch) {
	b.launch = l
	if need := l.Sizes.FileBytes; need > b.fileBytes || b.file == nil {
		b.file = lanes.NewFile(need)
		b.fileBytes = need
	}
	b.shared = resized(b.shared, l.Sizes.SharedBytes)
	b.Warps = resized(b.Warps, l.Sizes.Warps)
	b.barriers = barriers{}
}

// Attach points a context of the block's launch at the block.
func (b *Block) Attach(c *exec.Context) {
	c.Files[lanes.BlockFile] = b.file
	c.Shared = b.shared
	c.ClusterShared = nil
	if b.cluster != nil {
		c.ClusterShared = b.cluster.shared
	}
	c.Local = &b.local
	c.Block = b.Index
}

// LiveWarps counts the warps that have not finished.
func (b *Block) LiveWarps() int { return bits.OnesCount32(b.Live) }

// Member describes a warp's running path to a WarpSet.
func (b *Block) Member(warp int) lanes.Member { return b.launch.Member(warp, b.Warps[warp].Top.Mask) }

// StepTo executes a ready warp's instructions up to end, which is at most the end of their run. The block must be attached.
func (b *Block) StepTo(c *exec.Context, warp int, end exec.PC) {
	top := &b.Warps[warp].Top
	pc := top.PC
	threads := bits.OnesCount32(top.Mask)
	c.RunOnly(b.launch.Member(warp, top.Mask))
	b.executed += int64(end - pc)
	if end == b.launch.Program.Code[pc].RunEnd {
		b.execute(c, pc, end, threads)
		b.advance(c, end-1)
		return
	}
	// Within a run there is nothing to decide.
	c.Profile.Add(pc, end, 1, threads)
	top.PC = end
	c.Slept = 0
	c.ExecuteRun(pc, end)
}

// execute runs the context's warps from pc up to end, which is at most the end of its run.
func (b *Block) execute(c *exec.Context, pc, end exec.PC, threads int) {
	c.BeginRun(pc, end, threads)
	probed := b.probe != nil && b.probe.Run(pc, end)
	if probed || b.observer != nil || c.CopyCheck != nil {
		b.executeWatched(c, pc, end, probed)
	} else {
		c.ExecuteRun(pc, end)
	}
}
