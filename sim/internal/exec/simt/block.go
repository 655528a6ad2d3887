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
	yielded  uint32 // warps that have given way to the others
	budget   int64  // warp instructions left in this round
	pollCost int64  // what it loses of that when all of its warps have polled in vain
	witness  Witness

	barriers [exec.Barriers]barrier
	probe    Probe // while the functional engine runs it for a profile
}

func zeroed(buffer []byte, size int) []byte {
	buffer = slices.Grow(buffer[:0], size)[:size]
	clear(buffer)
	return buffer
}

// start makes b a fresh block of the context's launch, reusing its buffers.
// Whatever a program can read starts as zero, so results never depend on that reuse.
func (b *Block) start(c *exec.Context, index int64) {
	l := c.Launch
	warps, threads := l.Warps(), l.Threads()
	b.Index, b.launch = index, l
	b.allocateRegisters()
	b.shared = zeroed(b.shared, l.SharedBytes())
	b.local = exec.LocalMemory{Bytes: zeroed(b.local.Bytes, warps*lanes.WarpSize*l.Program.LocalBytes), PerThread: l.Program.LocalBytes}
	b.barriers, b.yielded, b.budget, b.executed = [exec.Barriers]barrier{}, 0, 0, 0
	b.Live = uint32(1<<warps - 1)
	b.Ready = b.Live

	b.Attach(c)
	c.PrepareBlock()
	b.Warps = slices.Grow(b.Warps[:0], warps)[:warps]
	for i := range b.Warps {
		w := &b.Warps[i]
		w.Alive = uint32(uint64(1)<<(min(threads-i*lanes.WarpSize, lanes.WarpSize)&63) - 1)
		w.Top, w.Below, w.Impatience = Entry{}, w.Below[:0], 0
		w.Top.Mask, w.Top.Reconverge = w.Alive, exec.NoPC
	}
}

func (b *Block) allocateRegisters() {
	need := b.launch.BlockFileBytes()
	if need > b.fileBytes || b.file == nil {
		b.file, b.fileBytes = lanes.NewFile(need), need
	}
}

// Attach points a context of the block's launch at the block.
func (b *Block) Attach(c *exec.Context) {
	c.Files[lanes.BlockFile], c.Shared, c.Local, c.Block = b.file, b.shared, &b.local, b.Index
}

// LiveWarps counts the warps that have not finished.
func (b *Block) LiveWarps() int { return bits.OnesCount32(b.Live) }

// Member describes a warp's running path to a gang.
func (b *Block) Member(warp int) lanes.Member { return b.launch.Member(warp, b.Warps[warp].Top.Mask) }

// StepTo executes a ready warp's instructions up to end, which is at most the end of their run. The block must be attached.
func (b *Block) StepTo(c *exec.Context, warp int, end exec.PC) {
	top := &b.Warps[warp].Top
	pc, threads := top.PC, bits.OnesCount32(top.Mask)
	c.N, c.Members[0] = 1, b.launch.Member(warp, top.Mask)
	if b.executed += int64(end - pc); end == b.launch.Program.Code[pc].RunEnd {
		b.execute(c, pc, end, threads)
		b.advance(c, end-1)
		return
	}
	// Within a run there is nothing to decide.
	c.Profile.Add(pc, end, 1, threads)
	top.PC, c.Slept = end, 0
	c.Execute(pc, end)
}

// execute runs the context's gang from pc up to end, which is at most the end of its run.
func (b *Block) execute(c *exec.Context, pc, end exec.PC, threads int) {
	c.Profile.Add(pc, end, c.N, threads)
	c.Changed, c.Slept = 0, 0
	looking := b.probe != nil && b.probe.Run(pc, end)
	if looking || b.witness != nil {
		b.executeWatched(c, pc, end, looking)
	} else {
		c.ExecuteRun(pc, end)
	}
}

// A poll adds fruitful or fruitless to a warp's impatience, and the warp gives way when that reaches patience.
const fruitful, fruitless, patience = 1, 16, 1024

// poll gives forward progress to a warp that may be spinning on memory: before long
// it gives way to its other paths and to the block's other warps. An atomic that
// changed something is probably plain work, and counts for much less. It reports whether the warp gave way.
func (b *Block) poll(c *exec.Context, warp uint32) bool {
	w := &b.Warps[warp]
	if c.Changed>>warp&1 != 0 {
		w.Impatience += fruitful
	} else {
		w.Impatience += fruitless
	}
	if w.Impatience < patience {
		return false
	}
	w.Impatience = 0
	b.yielded |= 1 << warp
	w.pop()
	// A block that waits for the rest of its grid would otherwise spin away its whole round.
	if !w.yield(true) && b.pollCost > 0 && b.Ready&^b.yielded == 0 {
		b.budget = max(b.budget-b.pollCost, 0)
	}
	return true
}

// settle leaves a warp finished, waiting at a barrier, or with a top entry that can issue.
func (b *Block) settle(c *exec.Context, warp int) {
	w := &b.Warps[warp]
	for c.Fault == nil {
		switch w.pop(); {
		case w.Alive == 0:
			b.finish(c, warp)
			return
		case w.Top.Wait == Running && !b.mustGather(c, warp):
			return
		case w.Top.Wait == Running:
			w.wait(ForLanes)
		case len(w.Below) == 0 && w.Top.Wait == AtBarrier: // the usual case, with no other path to try
			b.arrive(c, warp)
			return
		case b.join(c, warp, false), w.yield(false), b.join(c, warp, true):
		default:
			b.arrive(c, warp)
			return
		}
	}
}
