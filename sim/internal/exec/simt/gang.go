package simt

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// run executes a block functionally until it ends, faults or spends its budget,
// or the context has counted limit thread instructions. Unless it is the block's
// turn, it also stops before an ordered instruction.
//
// The next gang is a function of the block's state alone, so stopping changes nothing.
func (g *Grid) run(b *Block, c *exec.Context, itsTurn bool, limit int64) {
	if g.Profiler != nil {
		b.probe = g.Profiler.Begin(b, c)
		defer func() {
			b.probe.End()
			b.probe = nil
		}()
	}
	if g.Watcher != nil {
		if b.witness = g.Watcher.Watch(b); b.witness != nil {
			defer func() {
				b.witness.Done()
				b.witness = nil
			}()
		}
	}
	b.Attach(c)
	b.pollCost = g.pollCost()
	c.Core = int(b.Index % int64(b.launch.Cores))
	code := b.launch.Program.Code
	var current gang
	for b.Ready != 0 && b.budget > 0 && c.Fault == nil && c.Profile.Total.Threads < limit {
		// A gang that stays together, behind all the others, is what gather would find again.
		if current.pc >= current.others {
			current.leave(b)
			current.gather(b, c)
		}
		pc := current.pc
		in := &code[pc]
		if in.Ordered && !itsTurn {
			break
		}
		end := in.RunEnd
		if g.exact {
			end = b.exactEnd(pc, end, c.N)
		}
		cost := int64(c.N) * int64(end-pc)
		c.Clock = g.StartClock + uint64(b.executed)
		b.execute(c, pc, end, current.threads)
		b.budget, b.executed = b.budget-cost, b.executed+cost+c.Slept
		if c.Fault != nil {
			current.leave(b)
		} else if !g.exact && current.glide(c, code, end-1) {
			continue
		}
		if current.glided, current.pc = false, current.others; b.advance(c, end-1) {
			current.pc = b.Warps[c.Members[0].Warp].Top.PC
		}
	}
	current.leave(b)
}

// gang is what the engine knows of the warps that are the context's members.
type gang struct {
	pc, others exec.PC // its own, and the lowest of the other ready warps
	warps      uint32
	threads    int
	// meetings has a bit, modulo 64, for each PC at which a member that has diverged reconverges.
	meetings uint64
	// glided says that pc has moved on without the members' stacks being told.
	glided bool
}

// lowestWarps returns the ready warps with the lowest PC among those that have not given way, that PC, and the next lowest.
func (b *Block) lowestWarps() (members uint32, pc, others exec.PC) {
	if b.Ready&^b.yielded == 0 {
		b.yielded = 0
	}
	pc, others = math.MaxInt32, math.MaxInt32
	warps := b.Warps
	for rest := b.Ready &^ b.yielded; rest != 0; rest &= rest - 1 {
		switch at := warps[bits.TrailingZeros32(rest)].Top.PC; {
		case at == pc:
			members |= rest & -rest
		case at < pc:
			pc, others, members = at, pc, rest&-rest
		default:
			others = min(others, at)
		}
	}
	return members, pc, others
}

// gather makes a gang of the ready warps with the lowest PC. Those that are behind
// catch up with the others that way, which keeps gangs wide.
func (g *gang) gather(b *Block, c *exec.Context) {
	g.warps, g.pc, g.others = b.lowestWarps()
	warps, members := b.Warps, g.warps
	n, threads, meetings, stride := 0, 0, uint64(0), b.launch.Member(1, 0).Offset
	for ; members != 0; members &= members - 1 {
		index := uint32(bits.TrailingZeros32(members))
		w, m := &warps[index], &c.Members[n&31]
		m.Offset, m.Mask, m.Warp = index*stride, w.Top.Mask, index
		if n, threads = n+1, threads+bits.OnesCount32(m.Mask); len(w.Below) > 0 {
			meetings |= 1 << (w.Top.Reconverge & 63)
		}
	}
	c.N, g.threads, g.meetings = n, threads, meetings
}

// glide is advance for the usual case, in which all lanes go one way and meet no others there. It reports whether they do.
func (g *gang) glide(c *exec.Context, code []exec.Inst, pc exec.PC) bool {
	in, next, skipped := &code[pc], pc+1, false
	switch {
	case in.Flow == exec.Branch && !in.Guarded:
		next = in.Target
	case in.Flow == exec.Branch:
		taken, untaken, guard := uint32(0), uint32(0), c.Rows(&in.Guard)
		for _, m := range c.Active() {
			yes := *guard.Bits(m) ^ in.GuardFlip
			taken, untaken = taken|m.Mask&yes, untaken|m.Mask&^yes
		}
		if skipped = taken == 0; untaken == 0 {
			next = in.Target
		} else if !skipped {
			return false
		}
	case in.Flow != exec.Next || in.Polls:
		return false
	}
	if g.meetings != 0 && (g.meetings>>(next&63)&1 != 0 || code[next].Members != nil) {
		return false
	}
	if skipped {
		c.Profile.Add(pc, pc+1, 0, -g.threads)
	}
	g.pc, g.glided = next, true
	return true
}

// leave brings the members' stacks up to date.
func (g *gang) leave(b *Block) {
	if g.glided {
		for warp := range lanes.Each(g.warps) {
			b.Warps[warp].Top.PC = g.pc
		}
		g.glided = false
	}
}
