package simt

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// advance moves the gang beyond the instruction at pc, whose steps it has run.
// If it reports true, all the members have gone to one PC, and nothing else has changed.
func (b *Block) advance(c *exec.Context, pc exec.PC) (intact bool) {
	code, intact := b.launch.Program.Code, true
	switch in := &code[pc]; {
	case in.Flow == exec.Branch:
		intact = b.branch(c, in, pc)
	case in.Flow == exec.Wait && b.passesAtOnce(c, in):
		for i := range c.Active() {
			b.Warps[c.Members[i].Warp].Top.PC = pc + 1
		}
	case in.Flow == exec.Next:
		gathers := code[pc+1].Members != nil
		for i := range c.Active() {
			warp := c.Members[i].Warp
			w := &b.Warps[warp]
			if w.Top.PC = pc + 1; in.Polls && b.poll(c, warp) || len(w.Below) > 0 && (gathers || w.Top.Reconverge == pc+1) {
				b.settleIfNeeded(c, warp)
				intact = false
			}
		}
	default:
		intact = false
		for _, m := range c.Active() {
			if w := &b.Warps[m.Warp]; in.Flow == exec.Exit && !in.Guarded && len(w.Below) == 0 {
				w.Top.PC, w.Top.Mask, w.Alive = pc+1, 0, 0
				b.finish(c, int(m.Warp))
			} else {
				b.transfer(c, m, in, pc)
				b.settleIfNeeded(c, m.Warp)
			}
		}
	}
	if b.Ready == 0 && b.Live != 0 {
		b.deadlock(c)
	}
	return intact
}

func (b *Block) settleIfNeeded(c *exec.Context, warp uint32) {
	if w := &b.Warps[warp]; len(w.Below) > 0 || w.Top.Wait != Running || w.Top.Mask == 0 {
		b.settle(c, int(warp))
	}
}

func (b *Block) branch(c *exec.Context, in *exec.Inst, pc exec.PC) (intact bool) {
	code, skipped, anyTaken, settled := b.launch.Program.Code, 0, uint32(0), false
	for _, m := range c.Active() {
		w, taken := &b.Warps[m.Warp], c.Enabled(in, m)
		anyTaken |= taken
		switch skipped += bits.OnesCount32(m.Mask &^ taken); taken {
		case 0:
			w.Top.PC = pc + 1
		case m.Mask:
			w.Top.PC = in.Target
		default:
			w.diverge(taken, in.Target, pc+1, in.Reconverge, c.Clock)
		}
		if len(w.Below) > 0 && (w.Top.PC == w.Top.Reconverge || code[w.Top.PC].Members != nil) {
			b.settle(c, int(m.Warp))
			settled = true
		}
	}
	c.Profile.Add(pc, pc+1, 0, -skipped)
	return !settled && (skipped == 0 || anyTaken == 0)
}

// passesAtOnce reports whether the gang is the whole block, converged, at a barrier that nothing else has reached.
func (b *Block) passesAtOnce(c *exec.Context, in *exec.Inst) bool {
	if !in.Barrier.Plain || in.Guarded || c.N != b.LiveWarps() || b.barriers[0].Arrived != 0 {
		return false
	}
	for i := range c.Active() {
		if len(b.Warps[c.Members[i].Warp].Below) > 0 {
			return false
		}
	}
	return true
}
