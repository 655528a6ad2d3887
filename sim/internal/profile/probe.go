package profile

import (
	"slices"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

const (
	// One block in closeGap is watched closely, for its first closeInsts instructions in each warp. Only that shows reuse within a block.
	closeGap, closeInsts = 64, 256
	// Beyond oldInsts instructions in each warp, a block is looked at half as often.
	oldInsts = 1024
)

// probe is one host thread's part of a Profiler.
type probe struct {
	profiler *Profiler
	context  *exec.Context
	seen     Sightings

	block *simt.Block
	work  BlockWork
	apart [32]Path // the place for work.Apart
	// closeUntil is the count of the block's instructions up to which all of its accesses are looked at.
	closeUntil int64

	// These describe the present run. Its hash, choice, picks one in gap; one that is watched closely stands for itself alone.
	choice          uint64
	picked, closely bool
	gap, weight     int64
	// gangShare is how many warps of its gang each one that is looked at stands for.
	gangShare int64

	coalescer coalescer
	touched   touchedSectors
}

// spareProbes saves a tiny launch from allocating the tables of one.
var spareProbes = sync.Pool{New: func() any { return &probe{coalescer: coalescer{vector: lanes.Fastest()}} }}

func newProbe(profiler *Profiler, c *exec.Context) *probe {
	p, _ := spareProbes.Get().(*probe)
	count := int(profiler.accessesBefore[len(profiler.code)-1])
	instructions := slices.Grow(p.seen.ByInstruction[:0], count)[:count]
	clear(instructions)
	p.profiler, p.context, p.seen = profiler, c, Sightings{ByInstruction: instructions}
	return p
}

func (p *probe) begin(b *simt.Block) {
	p.block, p.work, p.closeUntil = b, BlockWork{}, 0
	if !p.profiler.followsBlocks {
		return
	}
	if b.Executed() > 0 {
		p.profiler.mutex.Lock()
		earlier := p.profiler.unfinished[b.Index]
		delete(p.profiler.unfinished, b.Index)
		p.profiler.mutex.Unlock()
		if earlier != nil {
			p.work = *earlier
		}
		if p.work.Apart != nil {
			p.apart, p.work.Apart = *p.work.Apart, &p.apart
		}
	}
	// The ends of the grid usually touch the ends of its arrays.
	blocks := p.profiler.grid.Blocks
	if b.Index == 0 || b.Index == blocks-1 || mix(uint64(b.Index))>>32%closeGap == 0 {
		// In a grid of a few blocks, these are a large share of the work.
		p.closeUntil = int64(len(b.Warps)) * min(closeInsts, 32+4*blocks)
		p.touched.forget()
	}
}

// Run is part of simt.Probe.
func (p *probe) Run(pc, end exec.PC) bool {
	profiler := p.profiler
	insts, loads := int64(end-pc), int64(profiler.loadsBefore[end]-profiler.loadsBefore[pc])
	if p.context.N == len(p.block.Warps) {
		p.work.Together.Insts += insts
		p.work.Together.Loads += loads
	} else if profiler.followsBlocks {
		p.runApart(insts, loads)
	}
	if profiler.accessesBefore[end] == profiler.accessesBefore[pc] {
		return false
	}
	executed := p.block.Executed()
	p.choice = mix(uint64(p.block.Index)<<32+uint64(executed)+1) >> 32
	p.gap = profiler.gap
	if profiler.followsBlocks && executed > oldInsts*int64(len(p.block.Warps)) {
		p.gap *= 2
	}
	p.picked, p.closely = p.choice&uint64(p.gap-1) == 0, executed < p.closeUntil
	// In a small grid the hash may never pick an instruction, so a watched block shows each one that it comes to for the first time.
	certain := p.closely || p.closeUntil > 0 && end > p.work.Furthest
	p.work.Furthest = max(p.work.Furthest, end)
	p.weight = p.gap
	if certain {
		p.weight = 1
	}
	return p.picked || certain
}

func (p *probe) runApart(insts, loads int64) {
	if p.work.Apart == nil {
		clear(p.apart[:len(p.block.Warps)])
		p.work.Apart = &p.apart
	}
	for _, m := range p.context.Active() {
		path := &p.apart[m.Warp%32]
		path.Insts += insts
		path.Loads += loads
	}
}

// End is part of simt.Probe.
func (p *probe) End() {
	switch {
	case !p.profiler.followsBlocks:
	case p.block.Live == 0:
		p.seen.Blocks.add(p.block.Index, len(p.block.Warps), &p.work)
	default:
		kept := p.work
		if kept.Apart != nil {
			kept.Apart = new([32]Path)
			copy(kept.Apart[:], p.apart[:len(p.block.Warps)])
		}
		p.profiler.mutex.Lock()
		p.profiler.unfinished[p.block.Index] = &kept
		p.profiler.mutex.Unlock()
	}
}
