package simt

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
)

// transfer applies a control instruction other than a branch to a warp's stack.
func (b *Block) transfer(c *isa.Context, m lanes.Member, in *isa.Inst, pc isa.PC) {
	w, enabled := &b.Warps[m.Warp], c.Enabled(in, m)
	if enabled != m.Mask {
		c.Profile.Add(pc, pc+1, 0, -bits.OnesCount32(m.Mask&^enabled))
	}
	if w.Top.PC = pc + 1; enabled == 0 {
		return
	}
	switch in.Flow {
	case isa.Switch:
		b.switchByIndex(c, m, enabled, pc)
	case isa.Call:
		m.Mask = enabled
		b.call(c, m, in, pc)
	case isa.Return:
		if m.Mask = enabled; b.launch.Program.PlansCalls {
			b.leave(c, m, pc)
		}
		w.remove(enabled, w.Top.Depth)
	case isa.Exit:
		w.remove(enabled, 0)
		w.Alive &^= enabled
	case isa.Wait:
		if w.Top.PC = pc; enabled != m.Mask {
			w.diverge(enabled, pc, pc+1, pc+1, c.Clock)
		}
		w.wait(AtBarrier)
	case isa.Trap:
		b.trap(c, isa.Site{PC: pc, Warp: int(m.Warp), Lane: bits.TrailingZeros32(enabled)})
	case isa.Next, isa.Branch:
	}
}

func (b *Block) trap(c *isa.Context, at isa.Site) {
	if problem, found := b.launch.Program.Unsupported[at.PC]; found {
		c.Fail(isa.ErrBadPTX, at, "%s", problem)
	} else {
		c.Fail(isa.ErrTrap, at, "the thread executed a trap")
	}
}

// sortLanes makes a path for each PC that some lanes go to, with the highest PC first.
func sortLanes(paths []isa.Path, mask uint32, destination func(lane int) isa.PC) []isa.Path {
	for lane := range lanes.Each(mask) {
		pc := destination(lane)
		i, found := slices.BinarySearchFunc(paths, pc, func(e isa.Path, pc isa.PC) int { return cmp.Compare(pc, e.PC) })
		if !found {
			paths = slices.Insert(paths, i, isa.Path{PC: pc})
		}
		paths[i].Mask |= 1 << lane
	}
	return paths
}

func (b *Block) switchByIndex(c *isa.Context, m lanes.Member, enabled uint32, pc isa.PC) {
	var room [lanes.WarpSize]isa.Path
	w, in := &b.Warps[m.Warp], &b.launch.Program.Code[pc]
	paths := sortLanes(room[:0], m.Mask, func(lane int) isa.PC {
		switch index := c.Words(&in.Table.Index, m)[lane]; {
		case enabled>>lane&1 == 0:
		case int(index) < len(in.Table.Targets):
			return in.Table.Targets[index]
		default:
			c.Fail(isa.ErrIllegalInstruction, isa.Site{PC: pc, Warp: int(m.Warp), Lane: lane}, "the index %d is beyond the %d targets", index, len(in.Table.Targets))
		}
		return pc + 1
	})
	if w.Top.PC = paths[0].PC; len(paths) > 1 {
		w.fork(paths, in.Reconverge, c.Clock)
	}
}

func (b *Block) call(c *isa.Context, m lanes.Member, in *isa.Inst, pc isa.PC) {
	w, p := &b.Warps[m.Warp], b.launch.Program
	callee := Entry{Mask: m.Mask, PC: in.Target, Reconverge: isa.NoPC, Depth: w.Top.Depth + 1, Kind: Call, DivergedAt: c.Clock}
	if in.Plan == nil {
		w.push(callee)
		c.Begin(p.FunctionAt(in.Target), m)
		return
	}
	var room [lanes.WarpSize]isa.Path
	paths := sortLanes(room[:0], m.Mask, func(lane int) isa.PC { return cmp.Or(c.Callee(pc, m, lane), &p.Functions[0]).Start })
	for i := 0; i < len(paths) && c.Fault == nil; i++ {
		callee.Mask, callee.PC, m.Mask = paths[i].Mask, paths[i].PC, paths[i].Mask
		w.push(callee)
		c.Enter(pc, p.FunctionAt(callee.PC), m)
	}
}

// leave ends the calls of some lanes, each of which stands just after its own in the entry that it goes back to.
func (b *Block) leave(c *isa.Context, m lanes.Member, pc isa.PC) {
	w, p, rest := &b.Warps[m.Warp], b.launch.Program, m.Mask
	for i := len(w.Below) - 1; i >= 0 && rest != 0; i-- {
		if e := &w.Below[i]; e.Depth < w.Top.Depth && e.Mask&rest != 0 {
			if m.Mask, rest = e.Mask&rest, rest&^e.Mask; p.Code[e.PC-1].Plan != nil {
				c.Leave(e.PC-1, p.FunctionAt(pc), m)
			}
		}
	}
}
