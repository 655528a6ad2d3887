package simt

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// TakeBlocks hands over the blocks in flight, by index.
func (g *Grid) TakeBlocks() []*Block {
	blocks := g.inFlight
	g.inFlight = nil
	g.roundEnd = 0
	return blocks
}

// GiveBack returns blocks in flight to the functional engine.
func (g *Grid) GiveBack(blocks []*Block) {
	for _, b := range blocks {
		b.budget = 0
	}
	g.inFlight = append(g.inFlight, blocks...)
	slices.SortFunc(g.inFlight, func(a, b *Block) int { return int(a.Index - b.Index) })
}

// Executed counts the block's warp instructions so far.
func (b *Block) Executed() int64 { return b.executed }

// RunBlock runs a block that has been taken from the grid for so many more warp instructions. Whatever
// it overshoots by is taken from its next turn. If it finishes, RunBlock returns what it had left.
func (g *Grid) RunBlock(b *Block, warpInsts int64) (unused int64) {
	b.budget += warpInsts
	g.exact = true
	g.run(b, g.Context(), true, NoLimit().ThreadInsts)
	g.exact = false
	if b.Live != 0 {
		return 0
	}
	return b.budget
}

// Held is how many warp instructions a block has yet to sit out.
func (b *Block) Held() int64 { return -b.budget }

// Hold makes a block sit out its next so many warp instructions in RunBlock, whatever it was owed before.
func (b *Block) Hold(warpInsts int64) { b.budget = -warpInsts }

// exactEnd cuts a run of so many warps short where the block's budget ends, or where the timing engine has left
// another warp. That one would otherwise be passed by in every trip of a loop, and fall behind.
func (b *Block) exactEnd(pc, end exec.PC, warps int) exec.PC {
	for warp := range lanes.Each(b.Ready) {
		if other := b.Warps[warp].Top.PC; other > pc {
			end = min(end, other)
		}
	}
	return exec.PC(min(int64(end), int64(pc)+(b.budget-1)/int64(warps)+1))
}

// InFlight returns the blocks that the functional engine holds, by index.
func (g *Grid) InFlight() []*Block { return g.inFlight }
