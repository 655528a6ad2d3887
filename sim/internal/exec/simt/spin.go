package simt

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// maxSweeps bounds the search for a cycle. In a sweep each ready warp of a block executes one run.
const maxSweeps = 512

// FindSpin reports where some blocks will loop for ever unless something else writes to memory. It returns nil if
// any of them may get on, or if it cannot tell. The blocks may be of several launches, under either engine, and
// all their stores must have reached memory.
//
// It runs a copy of each block until that comes back to an earlier state, and leaves the blocks and memory as they were.
func FindSpin(blocks []*Block) *exec.Fault {
	var first *exec.Fault
	p := &spinProbe{}
	for _, b := range blocks {
		if b.Finished() {
			return nil
		}
		if b.Ready == 0 { // only the others of its cluster can change that
			continue
		}
		spin := p.findCycle(b)
		if spin == nil {
			return nil
		}
		if first == nil {
			first = spin
		}
	}
	return first
}

type spinProbe struct {
	context          exec.Context
	running, earlier Block
	// poll is the latest load of the block's loop, or any instruction of it if it has none.
	poll   exec.Site
	polled bool
}

// findCycle is Brent's algorithm: the earlier state moves up to the running one at each power of two.
func (p *spinProbe) findCycle(b *Block) *exec.Fault {
	p.running.copyFrom(b)
	p.context.Reset(b.launch)
	p.running.Attach(&p.context)
	for length := 1; length < maxSweeps; length *= 2 {
		p.earlier.copyFrom(&p.running)
		p.polled = false
		for range length {
			progress := p.sweep()
			if progress {
				return nil
			}
			if p.running.sameState(&p.earlier) {
				return &exec.Fault{PC: p.poll.PC, Block: b.Index, Thread: p.poll.Warp*lanes.WarpSize + p.poll.Lane}
			}
		}
	}
	return nil
}

// sweep reports whether the block did anything that ends the search.
func (p *spinProbe) sweep() (progress bool) {
	b := &p.running
	for warp := range b.Warps {
		for runEnded := b.Ready>>warp&1 == 0; !runEnded; {
			w := &b.Warps[warp]
			pc := w.Top.PC
			runEnded = b.launch.Program.Code[pc].RunEnd == pc+1
			// Yielding at every poll tries all of the warp's paths, and keeps the cycle short.
			w.PollScore = PollLimit
			progress = p.step(warp, pc)
			if progress {
				return true
			}
			w.PollScore = 0
		}
	}
	return b.Live == 0
}

// step executes one instruction, unless that might have an effect which cannot be undone.
func (p *spinProbe) step(warp int, pc exec.PC) (progress bool) {
	b, c := &p.running, &p.context
	in := &b.launch.Program.Code[pc]
	writes := in.Access != nil && in.Access.Kind != exec.Load && in.Access.LeavesCore()
	isSystemCall := in.Ordered && in.Access == nil
	// The copy has no cluster, so an access to another block faults, and that too ends the search.
	isClusterWide := in.Barrier != nil && in.Barrier.Kind >= exec.ClusterArrive || in.Async.Kind == exec.BulkCopy
	if in.ReadsClock || isSystemCall || isClusterWide || writes && in.Composite {
		return true
	}
	if reads := in.Class == exec.Memory && in.Access.Kind != exec.Store; reads || !p.polled {
		p.poll = b.Warps[warp].Top.site(warp)
		p.polled = reads
	}
	var targets, contents [][]byte
	if writes {
		targets = p.globalTargets(in, b.Member(warp))
		for _, target := range targets {
			contents = append(contents, slices.Clone(target))
		}
	}
	b.StepTo(c, warp, pc+1)
	for i, target := range targets {
		if !bytes.Equal(target, contents[i]) {
			copy(target, contents[i])
			progress = true
		}
	}
	return progress || c.Fault != nil
}

// globalTargets returns the global memory that an instruction is about to write.
func (p *spinProbe) globalTargets(in *exec.Inst, m lanes.Member) (targets [][]byte) {
	var addresses [lanes.WarpSize]uint64
	p.context.Addresses(in.Access, m, &addresses)
	arena := p.context.Launch.Memory
	for lane := range lanes.Each(p.context.Enabled(in, m)) {
		address := addresses[lane]
		space, _ := exec.ResolveGeneric(address)
		if space == ptx.Global && address%in.Access.Size == 0 && arena.Mapped(address) {
			targets = append(targets, arena.Bytes(address, in.Access.Size))
		}
	}
	return targets
}

func (b *Block) registerBytes() []byte {
	return unsafe.Slice((*byte)(b.file), b.launch.BlockFileBytes())
}

// copyFrom makes b a copy of another block that shares nothing with it.
func (b *Block) copyFrom(other *Block) {
	b.Index = other.Index
	b.fit(other.launch)
	b.Live, b.Ready = other.Live, other.Ready
	b.barriers = other.barriers
	b.usedBarriers = true
	b.clusterBarrier = other.clusterBarrier
	copy(b.registerBytes(), other.registerBytes())
	b.shared = append(b.shared[:0], other.shared...)
	b.local.Bytes = append(b.local.Bytes[:0], other.local.Bytes...)
	b.local.PerThread = other.local.PerThread
	b.Warps = slices.Clone(other.Warps)
	for i := range b.Warps {
		b.Warps[i].Below = slices.Clone(b.Warps[i].Below)
	}
}

// sameState compares all that decides what two blocks do next.
func (b *Block) sameState(other *Block) bool {
	sameStack := func(x, y Warp) bool { return x.Top == y.Top && slices.Equal(x.Below, y.Below) }
	return slices.EqualFunc(b.Warps, other.Warps, sameStack) && b.barriers == other.barriers &&
		bytes.Equal(b.registerBytes(), other.registerBytes()) &&
		bytes.Equal(b.shared, other.shared) && bytes.Equal(b.local.Bytes, other.local.Bytes)
}
