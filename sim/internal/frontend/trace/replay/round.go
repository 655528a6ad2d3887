package replay

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
)

const (
	// roundWarps is about what a large GPU holds at once.
	roundWarps = 4096
	// turnInsts is the instructions, for each of its warps, that a block gets in a turn.
	turnInsts = 256
	// momentInsts keeps a call of RunRound to a fraction of a second.
	momentInsts = 1 << 21
)

// round is some blocks that take turns until all have finished, as if they were resident together.
// Between two rounds no block is in flight, so one that nobody watches can be passed by its counts in the index.
type round struct {
	// End is the index after its last block.
	End int64 `cbor:"end,omitempty"`
	// Turn is the index from which the next block to run is sought. That block has its turn until it has executed Until.
	Turn  int64 `cbor:"turn,omitempty"`
	Until int64 `cbor:"until,omitempty"`
}

// Limit is where RunRound must stop: when the grid has executed so many thread instructions, or retired so many blocks.
type Limit struct{ ThreadInsts, Blocks int64 }

// RoundBlocks is how many blocks a round has.
func (g *Grid) RoundBlocks() int64 { return int64(roundWarps / g.Warps()) }

// BetweenRounds reports whether the grid stands where it would however it was stopped.
func (g *Grid) BetweenRounds() bool { return len(g.inFlight) == 0 && g.Next >= g.round.End }

// RunRound goes on with a round, to its end or for a moment. Going on from where it stops changes nothing.
func (g *Grid) RunRound(limit Limit) {
	if g.BetweenRounds() {
		g.round = round{End: min(g.Next+g.RoundBlocks(), g.Blocks), Turn: g.Next}
		if g.Warmer == nil && g.Profiler == nil && g.passRound(limit) {
			return
		}
	}
	blocks := g.InFlight()
	place, _ := slices.BinarySearchFunc(blocks, g.round.Turn, func(b *Block, index int64) int { return int(b.index - index) })
	done := g.Total()
	for until := done.Warps + momentInsts; !g.BetweenRounds() && done.Warps < until && done.Threads < limit.ThreadInsts && g.Done < limit.Blocks; {
		switch {
		case place < len(blocks):
		case g.Next < g.round.End:
			blocks = append(blocks, g.take())
		default:
			blocks, place = g.InFlight(), 0
		}
		before := g.untimed().executed
		if g.takeTurn(blocks[place], limit.ThreadInsts-done.Threads) {
			place++
		}
		done.Add(exec.Count{Warps: g.untimed().executed.Warps - before.Warps, Threads: g.untimed().executed.Threads - before.Threads})
	}
}

// takeTurn runs a block, for up to so many thread instructions, and reports whether its turn is over.
func (g *Grid) takeTurn(b *Block, threadInsts int64) (over bool) {
	if g.round.Until == 0 {
		g.round.Turn, g.round.Until = b.index, b.executed+turnInsts*int64(g.Warps())
	}
	b.run(g.round.Until-b.executed, threadInsts)
	if b.live != 0 && b.executed < g.round.Until {
		return false
	}
	g.round.Turn, g.round.Until = b.index+1, 0
	if b.live == 0 {
		b.Retire()
	}
	return true
}

// passRound counts a new round without reading its blocks, if it ends before the limit.
func (g *Grid) passRound(limit Limit) (passed bool) {
	var all pack.Count
	for index := g.Next; index < g.round.End; index++ {
		place, err := g.index.Find(index)
		if err != nil {
			return false // running the block reports that
		}
		all.Add(place.Count)
	}
	if g.round.End > limit.Blocks || g.Total().Threads+all.Threads >= limit.ThreadInsts {
		return false
	}
	g.untimed().executed.Add(all)
	g.Next, g.Done = g.round.End, g.round.End
	return true
}
