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

	block *simt.Block // nil for a trace
	// The block has an index, and so many warps.
	index int64
	warps int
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
	p.block = b
	p.beginBlock(b.Index, len(b.Warps), b.Executed())
}

func (p *probe) beginBlock(index int64, warps int, executed int64) {
	p.index, p.warps, p.work, p.closeUntil = index, warps, BlockWork{}, 0
	if !p.profiler.followsBlocks {
		return
	}
	if executed > 0 {
		p.profiler.mutex.Lock()
		earlier := p.profiler.unfinished[index]
		delete(p.profiler.unfinished, index)
		p.profiler.mutex.Unlock()
		if earlier != nil {
			p.work = *earlier
		}
		if p.work.Apart != nil {
			p.apart, p.work.Apart = *p.work.Apart, &p.apart
		}
	}
	// The ends of the grid usually touch the ends of its arrays.
	blocks := p.profiler.blocks
	if index == 0 || index == blocks-1 || mix(uint64(index))>>32%closeGap == 0 {
		// In a grid of a few blocks, these are a large share of the work.
		p.closeUntil = int64(warps) * min(closeInsts, 32+4*blocks)
		p.touched.forget()
	}
}

// Run is part of simt.Probe.
func (p *probe) Run(pc, end exec.PC) bool {
	profiler := p.profiler
	insts, loads := int64(end-pc), int64(profiler.loadsBefore[end]-profiler.loadsBefore[pc])
	if p.context.N == p.warps {
		p.work.Together.Insts += insts
		p.work.Together.Loads += loads
	} else if profiler.followsBlocks {
		p.runApart(insts, loads)
	}
	if profiler.accessesBefore[end] == profiler.accessesBefore[pc] {
		return false
	}
	return p.choose(p.block.Executed(), end)
}

// choose reports whether to look at the accesses of a run that ends at a PC, when its block has executed so many instructions.
func (p *probe) choose(executed int64, end exec.PC) bool {
	profiler := p.profiler
	p.choice = mix(uint64(p.index)<<32+uint64(executed)+1) >> 32
	p.gap = profiler.gap
	if profiler.followsBlocks && executed > oldInsts*int64(p.warps) {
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

// pathOf returns what a warp has run apart from the others.
func (p *probe) pathOf(warp int) *Path {
	if p.work.Apart == nil {
		clear(p.apart[:p.warps])
		p.work.Apart = &p.apart
	}
	return &p.apart[warp%32]
}

func (p *probe) runApart(insts, loads int64) {
	for _, m := range p.context.Active() {
		path := p.pathOf(int(m.Warp))
		path.Insts += insts
		path.Loads += loads
	}
}

// End is part of simt.Probe.
func (p *probe) End() { p.endBlock(p.block.Live == 0) }

func (p *probe) endBlock(finished bool) {
	switch {
	case !p.profiler.followsBlocks:
	case finished:
		p.seen.Blocks.add(p.index, p.warps, &p.work)
	default:
		kept := p.work
		if kept.Apart != nil {
			kept.Apart = new([32]Path)
			copy(kept.Apart[:], p.apart[:p.warps])
		}
		p.profiler.mutex.Lock()
		p.profiler.unfinished[p.index] = &kept
		p.profiler.mutex.Unlock()
	}
}
