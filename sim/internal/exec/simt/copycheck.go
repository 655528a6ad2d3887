package simt

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/unwaited"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// beginCopyCheck gives the context a check of a block's asynchronous copies, if the grid asks for one.
// The check is not saved, so it knows nothing of the copies before a checkpoint.
func (g *Grid) beginCopyCheck(b *Block, c *exec.Context) {
	if g.ReportUnwaited == nil {
		return
	}
	if b.copyCheck == nil {
		check := &exec.CopyCheck{Report: g.ReportUnwaited}
		for range g.Launch.ClusterBlocks() {
			check.Trackers = append(check.Trackers, unwaited.New(len(b.shared)))
		}
		b.copyCheck = check
		for _, other := range b.Cluster() {
			other.copyCheck = check
		}
	}
	c.CopyCheck = b.copyCheck
}

// checkBefore tells the context's check what its warps are about to do. Composite accesses are left to checkTouches.
func checkBefore(c *exec.Context, pc exec.PC) {
	in := &c.Launch.Program.Code[pc]
	tracker := c.CopyCheck.Trackers[c.Rank()]
	for _, m := range c.Active() {
		warp := int(m.Warp)
		switch enabled := c.Enabled(in, m); {
		case enabled == 0 || in.Composite || in.Async.Kind != exec.ThreadCopy:
		case in.Mbarrier != exec.NoMbarrier:
			checkMbarrier(c, in, m, tracker)
		case in.Class == exec.Memory && in.Access.Kind != exec.Store:
			touch := exec.Touch{Space: in.Access.Space, Size: in.Access.Size, Mask: enabled}
			c.Addresses(in.Access, m, &touch.Addresses)
			checkRead(c, pc, warp, &touch)
		case in.Class == exec.Control && in.Drains:
			tracker.WaitForGroups(warp, int(in.Async.Age))
		case in.Async.Commits:
			tracker.Commit(warp)
		}
	}
}

func checkMbarrier(c *exec.Context, in *exec.Inst, m lanes.Member, tracker *unwaited.Tracker) {
	for lane := range lanes.Each(c.Enabled(in, m)) {
		switch state, offset, found := c.OwnMbarrier(in.Access, m, lane); {
		case found && in.Mbarrier == exec.TestsMbarrier:
			tracker.Test(offset, state.Phase())
		case found && in.Mbarrier == exec.ArrivesAfterCopies:
			tracker.TieGroups(int(m.Warp), offset, state.Phase())
		}
	}
}

// checkTouches is told what a warp's composite instruction has touched.
func checkTouches(c *exec.Context, pc exec.PC, warp int) {
	in := &c.Launch.Program.Code[pc]
	if in.Access.Kind != exec.Load || in.Async.Kind != exec.ThreadCopy || len(c.Touches) == 0 {
		return
	}
	if !in.Async.Copies {
		for i := range c.Touches {
			checkRead(c, pc, warp, &c.Touches[i])
		}
		return
	}
	tracker := c.CopyCheck.Trackers[c.Rank()]
	started := &unwaited.Copy{PC: pc}
	tracker.AddToGroup(started, warp)
	destination := &c.Touches[0]
	for lane := range lanes.Each(destination.Mask) {
		tracker.Write(started, destination.Addresses[lane], destination.Size)
	}
}

func checkRead(c *exec.Context, pc exec.PC, warp int, t *exec.Touch) {
	for lane := range lanes.Each(t.Mask) {
		space, address := t.Space, t.Addresses[lane]
		if space == ptx.Generic {
			space, address = exec.ResolveGeneric(address)
		}
		if space == ptx.Shared {
			c.CheckRead(exec.Site{PC: pc, Warp: warp, Lane: lane}, address, t.Size)
		}
	}
}
