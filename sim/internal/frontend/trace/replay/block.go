package replay

import (
	"fmt"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Block is a thread block that has been taken.
type Block struct {
	grid  *Grid
	code  *Code
	index int64
	sm    int // while it is timed
	at    *place
	// stored is where its streams are, until they are loaded.
	stored         pack.Place
	streams        pack.Block
	loaded, failed bool

	// live has a bit for each warp that has instructions left.
	live uint32
	// executed counts its warp instructions, and held is how many it has yet to sit out in Grid.RunBlock.
	executed, held int64
	// turn is the warp that goes next while it is not timed.
	turn      int
	barriers  barriers
	mbarriers mbarriers
}

// reset makes it the block with an index, keeping its buffers.
func (b *Block) reset(g *Grid, index int64) {
	*b = Block{grid: g, code: g.code, index: index, at: g.untimed(), streams: pack.Block{Warps: b.streams.Warps[:0], Frame: b.streams.Frame}}
	var err error
	b.stored, err = g.index.Find(index)
	b.check(err)
}

func (b *Block) load() {
	if b.loaded || b.failed {
		return
	}
	b.loaded = true
	b.check(b.streams.Load(b.grid.file, b.stored))
	for warp := range b.streams.Warps {
		if b.streams.Warps[warp].Left > 0 && !b.failed {
			b.live |= 1 << warp
		}
	}
}

// check fails the block if there is an error. Each of its warps then exits when it is next asked for anything.
func (b *Block) check(err error) {
	if err != nil {
		b.failed, b.barriers = true, barriers{}
		b.grid.fail(err)
	}
}

// Index is part of program.Block.
func (b *Block) Index() int64 { return b.index }

// Executed counts its warp instructions so far.
func (b *Block) Executed() int64 { return b.executed }

// LiveWarps counts the warps that have not exited.
func (b *Block) LiveWarps() int {
	b.load()
	return bits.OnesCount32(b.live)
}

// Warps is part of program.Block.
func (b *Block) Warps() (live, ready uint32) { return b.live, b.live &^ b.barriers.Waiting }

// Next is part of program.Block.
func (b *Block) Next(warp int) program.PC {
	if s := &b.streams.Warps[warp]; s.Left > 0 {
		return b.code.pcOf[s.ID]
	}
	return program.PC(len(b.code.steps) - 1) // which is never plain
}

// advance counts some instructions of a warp's run, and moves it past them.
func (b *Block) advance(s *pack.Stream, count int32) {
	b.executed += int64(count)
	b.at.executed.Warps += int64(count)
	b.at.executed.Threads += int64(count) * int64(bits.OnesCount32(s.Mask))
	if b.at.tally != nil {
		b.at.tally.add(s.ID, count, s.Mask)
	}
	if err := s.Advance(count); err != nil {
		b.check(err)
	}
}

// execute takes a warp through one instruction, and tells the sink its addresses.
func (b *Block) execute(warp int, in *step, sink program.AddressSink) {
	s := &b.streams.Warps[warp]
	mask := s.Mask
	switch {
	case mask == 0:
	case in.hasAddresses:
		b.access(s, in, sink)
	case in.isBulkCopy:
		b.copyInBulk(s, in, sink)
	}
	b.advance(s, 1)
	if in.isBarrier && mask != 0 {
		b.barriers.arrive(warp, in)
	}
	if in.isBarrier || s.Left == 0 {
		b.synchronise(warp)
	}
}

// synchronise follows anything that may have opened a barrier: a warp's arrival at one, or its exit.
func (b *Block) synchronise(warp int) {
	if b.streams.Warps[warp].Left == 0 {
		b.live &^= 1 << warp
	}
	b.barriers.open(b.live)
	if live, ready := b.Warps(); live != 0 && ready == 0 {
		b.check(fmt.Errorf("%s: all the warps of block %d wait at barriers that too few come to, so instructions are missing", b.grid.file.Name(), b.index))
	}
}
