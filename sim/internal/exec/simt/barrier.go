package simt

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// barrier is a named barrier that some warps have reached.
type barrier struct {
	Waiting  uint32 `cbor:"waiting"`  // a bit for each warp
	Arrived  uint32 `cbor:"arrived"`  // threads, in whole warps
	Expected uint32 `cbor:"expected"` // 0 for every warp that has not exited
	// A reduction counts the threads that give a predicate, and those for which it is true.
	Voters uint32 `cbor:"voters"`
	True   uint32 `cbor:"ayes"`
}

// barriers has a block's named barriers, and then one for each of its warpgroups.
type barriers [exec.Barriers + lanes.MaxWarps/exec.WarpgroupWarps]barrier

// arrive counts in a warp whose every live lane waits at a barrier.
func (b *Block) arrive(c *exec.Context, warp int) {
	w := &b.Warps[warp]
	code := b.launch.Program.Code
	kind := code[w.Top.PC].Barrier.Kind
	b.usedBarriers = true
	for e := range w.waiting(AtBarrier) {
		if other := code[e.PC].Barrier.Kind; other != kind && max(other, kind) >= exec.WarpgroupSync {
			c.Fail(exec.ErrIllegalInstruction, e.site(warp), "lanes of one warp wait at different barriers")
			return
		}
	}
	switch kind {
	case exec.WarpgroupSync:
		bar := &b.barriers[exec.Barriers+warp/exec.WarpgroupWarps]
		bar.Arrived += lanes.WarpSize
		bar.Expected = exec.WarpgroupWarps * lanes.WarpSize
		b.waitAt(c, bar, warp)
	case exec.ClusterArrive:
		b.arriveAtCluster(c, warp)
	case exec.ClusterWait:
		b.waitForCluster(c, warp)
	default:
		b.arriveAtNamed(c, warp)
	}
}

func (b *Block) arriveAtNamed(c *exec.Context, warp int) {
	w := &b.Warps[warp]
	code := b.launch.Program.Code
	operands := code[w.Top.PC].Barrier
	top := b.Member(warp)
	id := c.First(&operands.ID, top)
	if id >= exec.Barriers {
		c.Fail(exec.ErrIllegalInstruction, w.Top.site(warp), "there is no barrier %d; a block has %d", id, exec.Barriers)
		return
	}
	bar := &b.barriers[id]
	for e := range w.waiting(AtBarrier) {
		own := code[e.PC].Barrier
		m := b.launch.Member(warp, e.Mask)
		if c.First(&own.ID, m) != id {
			c.Fail(exec.ErrIllegalInstruction, e.site(warp), "lanes of one warp wait at different barriers")
			return
		}
		if own.Kind.Reduces() {
			bar.Voters += uint32(bits.OnesCount32(e.Mask))
			bar.True += uint32(bits.OnesCount32(*c.Bits(&own.Predicate, m) & e.Mask))
		}
	}
	bar.Arrived += lanes.WarpSize
	bar.Expected = uint32(c.First(&operands.Threads, top))
	if operands.Kind == exec.Arrive {
		b.release(c, bar)
		b.pass(c, warp, barrier{})
		return
	}
	b.waitAt(c, bar, warp)
}

func (b *Block) waitAt(c *exec.Context, bar *barrier, warp int) {
	bar.Waiting |= 1 << warp
	b.Ready &^= 1 << warp
	b.release(c, bar)
}

func (b *Block) expected(bar *barrier) uint32 {
	if bar.Expected != 0 {
		return bar.Expected
	}
	return uint32(b.LiveWarps()) * lanes.WarpSize
}

// release opens a barrier if it is complete.
func (b *Block) release(c *exec.Context, bar *barrier) {
	if bar.Arrived < b.expected(bar) {
		return
	}
	complete := *bar
	*bar = barrier{}
	for warp := range lanes.Each(complete.Waiting) {
		b.pass(c, warp, complete)
	}
}

// pass moves a warp beyond its barrier.
func (b *Block) pass(c *exec.Context, warp int, complete barrier) {
	w := &b.Warps[warp]
	for e := range w.waiting(AtBarrier) {
		if operands := b.launch.Program.Code[e.PC].Barrier; operands.Kind.Reduces() {
			for lane := range lanes.Each(e.Mask) {
				c.Put(&operands.Result, b.launch.Member(warp, e.Mask), lane, complete.outcome(operands.Kind))
			}
		}
		e.PC++
		e.Wait = Running
	}
	b.Ready |= 1 << warp
	if len(w.Below) > 0 {
		b.selectPath(c, warp)
	}
}

func (bar barrier) outcome(kind exec.BarrierKind) uint64 {
	switch {
	case kind == exec.CountTrue:
		return uint64(bar.True)
	case kind == exec.AllTrue && bar.True == bar.Voters, kind == exec.AnyTrue && bar.True > 0:
		return 1
	}
	return 0
}

// retireWarp follows the exit of all its lanes. Barriers then no longer wait for it.
func (b *Block) retireWarp(c *exec.Context, warp int) {
	b.Live &^= 1 << (warp & 31)
	b.Ready &^= 1 << (warp & 31)
	if b.Ready != b.Live {
		b.releaseAll(c)
	}
	if b.cluster != nil || b.clusterBarrier.Arrived != 0 {
		b.releaseCluster(c)
	}
}

func (b *Block) releaseAll(c *exec.Context) {
	for id := range b.barriers {
		if b.barriers[id].Waiting != 0 {
			b.release(c, &b.barriers[id])
		}
	}
}

// checkForDeadlock is for a block that has no ready warp. It fails unless its cluster has one, or has finished.
func (b *Block) checkForDeadlock(c *exec.Context) {
	if b.cluster == nil {
		if b.Live != 0 {
			b.failWithDeadlock(c, "block", b.describeWaits(""))
		}
		return
	}
	blocks := b.cluster.blocks
	stuck := slices.IndexFunc(blocks, func(other *Block) bool { return other.Live != 0 })
	if stuck < 0 || slices.ContainsFunc(blocks, func(other *Block) bool { return other.Ready != 0 }) {
		return
	}
	var report strings.Builder
	for rank, other := range blocks {
		report.WriteString(other.describeWaits(fmt.Sprintf(" of rank %d", rank)))
	}
	blocks[stuck].Attach(c)
	blocks[stuck].failWithDeadlock(c, "cluster", report.String())
}

func (b *Block) failWithDeadlock(c *exec.Context, scope, waits string) {
	warp := bits.TrailingZeros32(b.Live)
	c.Fail(exec.ErrDeadlock, b.Warps[warp].Top.site(warp), "deadlock: no warp of the %s can go on%s", scope, waits)
}

// describeWaits has a line for each warp that waits at a barrier.
func (b *Block) describeWaits(ofBlock string) string {
	var report strings.Builder
	describe := func(warps uint32, barrier string) {
		for warp := range lanes.Each(warps) {
			fmt.Fprintf(&report, "\n  warp %d%s waits on line %d at %s", warp, ofBlock, b.launch.Program.Code[b.Warps[warp].Top.PC].Syntax.Line, barrier)
		}
	}
	for id, bar := range b.barriers {
		name := fmt.Sprintf("barrier %d", id)
		if id >= exec.Barriers {
			name = "its warpgroup's barrier"
		}
		describe(bar.Waiting, fmt.Sprintf("%s, which %d of %d threads have reached", name, bar.Arrived, b.expected(&bar)))
	}
	describe(b.clusterBarrier.Waiting, "the cluster's barrier")
	return report.String()
}
