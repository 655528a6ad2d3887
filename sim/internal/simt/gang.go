package simt

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
)

// run executes a block functionally until it ends, faults or spends its budget,
// or the context has counted limit thread instructions. Unless it is the block's
// turn, it also stops before an ordered instruction.
//
// The next gang is a function of the block's state alone, so stopping changes nothing.
func (g *Grid) run(b *Block, c *isa.Context, itsTurn bool, limit int64) {
	if g.Watcher != nil {
		if b.witness = g.Watcher.Watch(b); b.witness != nil {
			defer func() {
				b.witness.Done()
				b.witness = nil
			}()
		}
	}
	b.Attach(c)
	c.Core = int(b.Index % int64(b.launch.Cores))
	code := b.launch.Program.Code
	pc, others, threads := isa.PC(0), isa.PC(0), 0
	for b.Ready != 0 && b.budget > 0 && c.Fault == nil && c.Profile.Total.Threads < limit {
		if pc >= others {
			pc, others, threads = b.gather(c)
		}
		in := &code[pc]
		if in.Ordered && !itsTurn {
			return
		}
		end := in.RunEnd
		if g.exact {
			end = b.exactEnd(pc, end, c.N)
		}
		cost := int64(c.N) * int64(end-pc)
		c.Clock = g.StartClock + uint64(b.executed)
		b.budget, b.executed = b.budget-cost, b.executed+cost
		// A gang that stays together, behind all the others, is what gather would find again.
		if b.execute(c, pc, end, threads) {
			pc = b.Warps[c.Members[0].Warp].Top.PC
		} else {
			pc = others
		}
		b.executed += c.Slept
	}
}

// gather makes a gang of the ready warps with the lowest PC. Those that are behind
// catch up with the others that way, which keeps gangs wide. It also returns the lowest PC of the others.
func (b *Block) gather(c *isa.Context) (pc, others isa.PC, threads int) {
	if b.Ready&^b.yielded == 0 {
		b.yielded = 0
	}
	pc, others = math.MaxInt32, math.MaxInt32
	n, warps, stride := 0, b.Warps, b.launch.Member(1, 0).Offset
	for rest := b.Ready &^ b.yielded; rest != 0; rest &= rest - 1 {
		warp := bits.TrailingZeros32(rest)
		top := &warps[warp].Top
		if top.PC > pc {
			others = min(others, top.PC)
			continue
		}
		if top.PC < pc {
			pc, others, n, threads = top.PC, pc, 0, 0
		}
		c.Members[n&31] = lanes.Member{Offset: uint32(warp) * stride, Mask: top.Mask, Warp: uint32(warp)}
		n, threads = n+1, threads+bits.OnesCount32(top.Mask)
	}
	c.N = n
	return pc, others, threads
}
