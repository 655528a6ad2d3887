package simt

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// awaited returns the live lanes that the instruction at an entry's PC names in its member mask.
func (b *Block) awaited(c *exec.Context, warp int, e *Entry) uint32 {
	in := &b.launch.Program.Code[e.PC]
	if in.Members == nil {
		return 0
	}
	m := b.launch.Member(warp, e.Mask)
	named := uint32(0)
	for lane := range lanes.Each(c.Enabled(in, m)) {
		named |= c.Words(in.Members, m)[lane]
	}
	return named & b.Warps[warp].Alive
}

// lacksLanes reports whether the top path stands at a .sync instruction without all of its lanes.
func (b *Block) lacksLanes(c *exec.Context, warp int) bool {
	w := &b.Warps[warp]
	return b.launch.Program.Code[w.Top.PC].Members != nil && w.Top.Kind != Joined && b.awaited(c, warp, &w.Top)&^w.Top.Mask != 0
}

// syncGroup returns the waiting paths that one of them needs, directly or through another, and the lanes that are still missing.
func (b *Block) syncGroup(c *exec.Context, warp int, first *Entry) (here, missing uint32) {
	code := b.launch.Program.Code
	for wanted := first.Mask; ; {
		before := here
		for e := range b.Warps[warp].waiting(ForLanes) {
			if e.Mask&wanted&^here != 0 && code[first.PC].Pairs(&code[e.PC]) {
				here |= e.Mask
				wanted |= b.awaited(c, warp, e)
			}
		}
		if here == before {
			return here, wanted &^ here
		}
	}
}

// quorum says which lanes a .sync instruction needs in order to go ahead.
type quorum uint8

const (
	allLanes quorum = iota
	// whicheverLanes is for when nothing else can run. Programs often name a full warp where only a part of it ever comes.
	whicheverLanes
)

// join lets waiting paths execute their .sync instruction together, and reports whether any could.
func (b *Block) join(c *exec.Context, warp int, needs quorum) bool {
	w := &b.Warps[warp]
	for e := range w.waiting(ForLanes) {
		here, missing := b.syncGroup(c, warp, e)
		if missing != 0 && needs == allLanes {
			continue
		}
		joined := Entry{Mask: here, PC: e.PC, Reconverge: e.PC + 1, Depth: e.Depth, Kind: Joined, DivergedAt: c.Clock}
		var room [lanes.WarpSize]exec.Path
		paths := room[:0]
		apart := false // the paths stand at different instructions
		for other := range w.waiting(ForLanes) {
			if other.Mask&missing != 0 {
				c.Fail(exec.ErrDeadlock, joined.site(warp), "deadlock: lanes %#08x wait at a .sync instruction of another kind", other.Mask&missing)
			} else if other.Mask&here != 0 {
				paths = append(paths, exec.Path{PC: other.PC, Mask: other.Mask})
				apart = apart || other.PC != joined.PC
				other.PC++
				other.Wait = Running
			}
		}
		if apart && b.launch.Program.Code[joined.PC].Exchanges {
			c.Meet(warp, paths)
		} else {
			w.push(joined)
		}
		return true
	}
	return false
}
