package simt

import (
	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
)

// awaited returns the live lanes that the instruction at an entry's PC names in its member mask.
func (b *Block) awaited(c *isa.Context, warp int, e *Entry) uint32 {
	in := &b.launch.Program.Code[e.PC]
	if in.Members == nil {
		return 0
	}
	m, named := b.launch.Member(warp, e.Mask), uint32(0)
	for lane := range lanes.Each(c.Enabled(in, m)) {
		named |= c.Words(in.Members, m)[lane]
	}
	return named & b.Warps[warp].Alive
}

// mustGather reports whether the top path stands at a .sync instruction without all of its lanes.
func (b *Block) mustGather(c *isa.Context, warp int) bool {
	w := &b.Warps[warp]
	return b.launch.Program.Code[w.Top.PC].Members != nil && w.Top.Kind != Joined && b.awaited(c, warp, &w.Top)&^w.Top.Mask != 0
}

// join lets waiting paths execute their .sync instruction together, once all its
// lanes have come. When nothing else can run, force does so with those that are
// there: programs often name a full warp where only a part of it ever comes.
func (b *Block) join(c *isa.Context, warp int, force bool) bool {
	w, code := &b.Warps[warp], b.launch.Program.Code
	// Any two bar.warp.sync instructions pair up; they exchange no data.
	pairs := func(x, y isa.PC) bool { return x == y || code[x].Class == isa.Control && code[y].Class == isa.Control }
	for e := range w.waiting(ForLanes) {
		pc, here, elsewhere := e.PC, uint32(0), uint32(0)
		for other := range w.waiting(ForLanes) {
			if pairs(pc, other.PC) {
				here |= other.Mask
			} else {
				elsewhere |= other.Mask
			}
		}
		missing := b.awaited(c, warp, e) &^ here
		if force && missing&elsewhere != 0 {
			c.Fail(isa.ErrDeadlock, e.site(warp), "lanes %#08x wait at a different .sync instruction; pairing those is not supported", missing&elsewhere)
			return true
		}
		if missing != 0 && !force {
			continue
		}
		for other := range w.waiting(ForLanes) {
			if other.Mask&here != 0 {
				other.PC, other.Wait = other.PC+1, Running
			}
		}
		w.push(Entry{Mask: here, PC: pc, Reconverge: pc + 1, Depth: e.Depth, Kind: Joined, DivergedAt: c.Clock})
		return true
	}
	return false
}
