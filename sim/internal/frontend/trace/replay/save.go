package replay

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
)

// SavedGrid is a launch in flight. It is in the trace's own terms, so any form of that trace can go on from it, on any GPU.
type SavedGrid struct {
	// Digest is that of the trace.
	Digest   [16]byte     `cbor:"digest"`
	Next     int64        `cbor:"next"`
	Executed exec.Count   `cbor:"executed"`
	Round    round        `cbor:"round,omitzero"`
	Blocks   []SavedBlock `cbor:"blocks,omitempty"`
}

// SavedBlock is a block in flight.
type SavedBlock struct {
	Index int64 `cbor:"index"`
	// Executed counts the instructions of each warp, and is empty if the block has not begun.
	Executed  []int64   `cbor:"executed,omitempty"`
	Turn      int       `cbor:"turn,omitempty"`
	Barriers  barriers  `cbor:"barriers,omitzero"`
	Mbarriers mbarriers `cbor:"mbarriers,omitzero"`
}

// Save describes the launch.
func (g *Grid) Save() *SavedGrid {
	saved := &SavedGrid{Digest: g.file.Digest, Next: g.Next, Executed: g.Total(), Round: g.round}
	for _, b := range g.InFlight() {
		block := SavedBlock{Index: b.index, Turn: b.turn, Barriers: b.barriers, Mbarriers: b.mbarriers.clone()}
		for i := 0; b.executed > 0 && i < len(b.streams.Warps); i++ {
			s := &b.streams.Warps[i]
			block.Executed = append(block.Executed, s.Length-s.Left)
		}
		saved.Blocks = append(saved.Blocks, block)
	}
	return saved
}

// ErrChanged says that a trace is not the one that a launch was saved with.
var ErrChanged = errors.New("has changed since the run began")

var errMisfit = errors.New("its state does not fit its trace")

// Restore puts a new grid into a saved state.
func (g *Grid) Restore(saved *SavedGrid) error {
	if saved.Digest != g.file.Digest {
		return fmt.Errorf("%s %w", g.file.Name(), ErrChanged)
	}
	if saved.Next < 0 || saved.Next > g.Blocks || saved.Round.End > g.Blocks {
		return errMisfit
	}
	g.Next, g.Done, g.round = saved.Next, saved.Next-int64(len(saved.Blocks)), saved.Round
	g.untimed().executed = pack.Count{Warps: saved.Executed.Warps, Threads: saved.Executed.Threads}
	for i := range saved.Blocks {
		block := &saved.Blocks[i]
		if block.Index < 0 || block.Index >= g.Next || g.inFlight[block.Index] != nil || !g.newBlock(block.Index).restore(block) {
			return errors.Join(errMisfit, g.failure)
		}
	}
	return g.failure
}

func (b *Block) restore(saved *SavedBlock) (fits bool) {
	b.load()
	if len(saved.Executed) > len(b.streams.Warps) || saved.Turn < 0 {
		return false
	}
	for warp, executed := range saved.Executed {
		s := &b.streams.Warps[warp]
		if executed < 0 || executed > s.Length {
			return false
		}
		b.check(s.Skip(executed))
		b.executed += executed
		if s.Left == 0 {
			b.live &^= 1 << warp
		}
	}
	b.turn, b.barriers, b.mbarriers = saved.Turn, saved.Barriers, saved.Mbarriers.clone()
	live, ready := b.Warps()
	return live == 0 || ready != 0
}
