package simt

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// transfer applies a control instruction other than a branch to a warp's stack.
func (b *Block) transfer(c *exec.Context, m lanes.Member, in *exec.Inst, pc exec.PC) {
	w := &b.Warps[m.Warp]
	enabled := c.Enabled(in, m)
	if enabled != m.Mask {
		c.Profile.Add(pc, pc+1, 0, -bits.OnesCount32(m.Mask&^enabled))
	}
	w.Top.PC = pc + 1
	if enabled == 0 {
		return
	}
	switch in.Flow {
	case exec.Switch:
		b.switchByIndex(c, m, enabled, pc)
	case exec.Call:
		m.Mask = enabled
		b.call(c, m, in, pc)
	case exec.Return:
		m.Mask = enabled
		if b.launch.Program.PlansCalls {
			b.leave(c, m, pc)
		}
		w.remove(enabled, w.Top.Depth)
	case exec.Exit:
		w.remove(enabled, 0)
		w.Alive &^= enabled
	case exec.Wait:
		w.Top.PC = pc
		if enabled != m.Mask {
			w.diverge(enabled, pc, pc+1, pc+1, c.Clock)
		}
		w.wait(AtBarrier)
	case exec.Trap:
		b.trap(c, exec.Site{PC: pc, Warp: int(m.Warp), Lane: bits.TrailingZeros32(enabled)})
	case exec.Next, exec.Branch:
	}
}

func (b *Block) trap(c *exec.Context, at exec.Site) {
	if problem, found := b.launch.Program.Unsupported[at.PC]; found {
		c.Fail(exec.ErrBadPTX, at, "%s", problem)
	} else {
		c.Fail(exec.ErrTrap, at, "the thread executed a trap")
	}
}

// sortLanes makes a path for each PC that some lanes go to, with the highest PC first.
func sortLanes(paths []exec.Path, mask uint32, destination func(lane int) exec.PC) []exec.Path {
	for lane := range lanes.Each(mask) {
		pc := destination(lane)
		i, found := slices.BinarySearchFunc(paths, pc, func(e exec.Path, pc exec.PC) int { return cmp.Compare(pc, e.PC) })
		if !found {
			paths = slices.Insert(paths, i, exec.Path{PC: pc})
		}
		paths[i].Mask |= 1 << lane
	}
	return paths
}

func (b *Block) switchByIndex(c *exec.Context, m lanes.Member, enabled uint32, pc exec.PC) {
	var room [lanes.WarpSize]exec.Path
	w := &b.Warps[m.Warp]
	in := &b.launch.Program.Code[pc]
	paths := sortLanes(room[:0], m.Mask, func(lane int) exec.PC {
		switch index := c.Words(&in.Table.Index, m)[lane]; {
		case enabled>>lane&1 == 0:
		case int(index) < len(in.Table.Targets):
			return in.Table.Targets[index]
		default:
			c.Fail(exec.ErrIllegalInstruction, exec.Site{PC: pc, Warp: int(m.Warp), Lane: lane}, "the index %d is beyond the %d targets", index, len(in.Table.Targets))
		}
		return pc + 1
	})
	w.Top.PC = paths[0].PC
	if len(paths) > 1 {
		w.fork(paths, in.Reconverge, c.Clock)
	}
}

func (b *Block) call(c *exec.Context, m lanes.Member, in *exec.Inst, pc exec.PC) {
	w := &b.Warps[m.Warp]
	p := b.launch.Program
	callee := Entry{Mask: m.Mask, PC: in.Target, Reconverge: exec.NoPC, Depth: w.Top.Depth + 1, Kind: Call, DivergedAt: c.Clock}
	if in.Plan == nil {
		w.push(callee)
		c.Begin(p.FunctionAt(in.Target), m)
		return
	}
	var room [lanes.WarpSize]exec.Path
	paths := sortLanes(room[:0], m.Mask, func(lane int) exec.PC { return cmp.Or(c.Callee(pc, m, lane), &p.Functions[0]).Start })
	for i := 0; i < len(paths) && c.Fault == nil; i++ {
		callee.Mask, callee.PC, m.Mask = paths[i].Mask, paths[i].PC, paths[i].Mask
		w.push(callee)
		c.Enter(pc, p.FunctionAt(callee.PC), m)
	}
}

// leave ends the calls of some lanes, each of which stands just after its own in the entry that it goes back to.
func (b *Block) leave(c *exec.Context, m lanes.Member, pc exec.PC) {
	w := &b.Warps[m.Warp]
	p := b.launch.Program
	rest := m.Mask
	for i := len(w.Below) - 1; i >= 0 && rest != 0; i-- {
		if e := &w.Below[i]; e.Depth < w.Top.Depth && e.Mask&rest != 0 {
			m.Mask = e.Mask & rest
			rest &^= e.Mask
			if p.Code[e.PC-1].Plan != nil {
				c.Leave(e.PC-1, p.FunctionAt(pc), m)
			}
		}
	}
}
