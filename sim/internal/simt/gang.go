package simt

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/isa"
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
	for b.Ready != 0 && b.budget > 0 && c.Fault == nil && c.Profile.Total.Threads < limit {
		pc, threads := b.gather(c)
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
		b.execute(c, pc, end, threads)
		b.executed += c.Slept
	}
}

// gather makes a gang of the ready warps with the lowest PC. Those that are behind
// catch up with the others that way, which keeps gangs wide.
func (b *Block) gather(c *isa.Context) (pc isa.PC, threads int) {
	if b.Ready&^b.yielded == 0 {
		b.yielded = 0
	}
	pc = math.MaxInt32
	n := 0
	for rest := b.Ready &^ b.yielded; rest != 0; rest &= rest - 1 {
		warp := bits.TrailingZeros32(rest)
		top := &b.Warps[warp].Top
		if top.PC > pc {
			continue
		}
		if top.PC < pc {
			pc, n, threads = top.PC, 0, 0
		}
		c.Members[n&31] = b.launch.Member(warp, top.Mask)
		n, threads = n+1, threads+bits.OnesCount32(top.Mask)
	}
	c.N = n
	return pc, threads
}
