package simt

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// advance moves the context's warps beyond the instruction at pc, whose steps they have run.
// If it reports true, they have all gone to one PC, and nothing else has changed.
func (b *Block) advance(c *exec.Context, pc exec.PC) (together bool) {
	switch in := &b.launch.Program.Code[pc]; {
	case in.Flow == exec.Branch:
		together = b.branch(c, in, pc)
	case in.Flow == exec.Next:
		together = b.fallThrough(c, in, pc)
	case in.Flow == exec.Wait && b.passesAtOnce(c, in):
		for i := range c.Active() {
			b.Warps[c.Members[i].Warp].Top.PC = pc + 1
		}
		together = true
	default:
		for _, m := range c.Active() {
			b.control(c, m, in, pc)
		}
	}
	if b.Ready == 0 {
		b.checkForDeadlock(c)
	}
	return together
}

// fallThrough is advance for an instruction that is no jump.
func (b *Block) fallThrough(c *exec.Context, in *exec.Inst, pc exec.PC) (together bool) {
	together = true
	nextSyncs := b.launch.Program.Code[pc+1].Members != nil
	for i := range c.Active() {
		warp := c.Members[i].Warp
		w := &b.Warps[warp]
		w.Top.PC = pc + 1
		yielded := false
		if in.Polls {
			yielded = b.poll(c, in, warp)
		}
		if yielded || w.diverged() && (nextSyncs || w.Top.Reconverge == pc+1) {
			b.selectPathIfNeeded(c, warp)
			together = false
		}
	}
	return together
}

// control is advance for one warp at a call, a return, an exit, a barrier or the like.
func (b *Block) control(c *exec.Context, m lanes.Member, in *exec.Inst, pc exec.PC) {
	w := &b.Warps[m.Warp]
	if in.Flow == exec.Exit && !in.Guarded && !w.diverged() { // the usual way to end
		w.Top.PC = pc + 1
		w.Top.Mask = 0
		w.Alive = 0
		b.retireWarp(c, int(m.Warp))
		return
	}
	b.transfer(c, m, in, pc)
	b.selectPathIfNeeded(c, m.Warp)
}

func (b *Block) branch(c *exec.Context, in *exec.Inst, pc exec.PC) (together bool) {
	code := b.launch.Program.Code
	threadsNotTaken := 0
	anyTaken := uint32(0)
	switchedPath := false
	warps, members := b.Warps, c.Active()
	for i := range members {
		m := &members[i]
		w := &warps[m.Warp]
		taken := c.Enabled(in, *m)
		anyTaken |= taken
		threadsNotTaken += bits.OnesCount32(m.Mask &^ taken)
		switch taken {
		case 0:
			w.Top.PC = pc + 1
		case m.Mask:
			w.Top.PC = in.Target
		default:
			w.diverge(taken, in.Target, pc+1, in.Reconverge, c.Clock)
		}
		if w.diverged() && (w.Top.PC == w.Top.Reconverge || code[w.Top.PC].Members != nil) {
			b.selectPath(c, int(m.Warp))
			switchedPath = true
		}
	}
	c.Profile.Add(pc, pc+1, 0, -threadsNotTaken)
	return !switchedPath && (threadsNotTaken == 0 || anyTaken == 0)
}

// passesAtOnce reports whether the context's warps are the whole block, converged, at a barrier that nothing else has reached.
func (b *Block) passesAtOnce(c *exec.Context, in *exec.Inst) bool {
	if !in.Barrier.Plain || in.Guarded || c.N != b.LiveWarps() || b.barriers[0].Arrived != 0 {
		return false
	}
	for i := range c.Active() {
		if b.Warps[c.Members[i].Warp].diverged() {
			return false
		}
	}
	return true
}

func (b *Block) selectPathIfNeeded(c *exec.Context, warp uint32) {
	if w := &b.Warps[warp]; w.diverged() || w.Top.Wait != Running || w.Top.Mask == 0 {
		b.selectPath(c, int(warp))
	}
}

// selectPath brings a path that can issue to the top of a warp's stack. If there is none, the warp has exited, or all
// its lanes have reached a barrier.
func (b *Block) selectPath(c *exec.Context, warp int) {
	w := &b.Warps[warp]
	for c.Fault == nil {
		w.pop()
		switch {
		case w.Alive == 0:
			b.retireWarp(c, warp)
			return
		case w.Top.Wait == Running && !b.lacksLanes(c, warp):
			return
		case w.Top.Wait == Running:
			w.wait(ForLanes)
		case !w.diverged() && w.Top.Wait == AtBarrier: // the usual case, with no other path to try
			b.arrive(c, warp)
			return
		default:
			found := b.findOtherPath(c, warp)
			if !found {
				b.arrive(c, warp)
				return
			}
		}
	}
}

// findOtherPath gives a warp whose top path waits something else to do, and reports whether it could.
func (b *Block) findOtherPath(c *exec.Context, warp int) bool {
	found := b.join(c, warp, allLanes)
	if !found {
		found = b.Warps[warp].yield(nearestPath)
	}
	if !found {
		found = b.join(c, warp, whicheverLanes)
	}
	return found
}
