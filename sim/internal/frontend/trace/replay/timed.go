package replay

import (
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// These methods are the rest of program.Block and program.AsyncBlock. A trace writes no memory,
// so its SMs have nothing to publish at the end of an epoch, and it needs no program.FrontEnd.

// Start is part of program.Block.
func (b *Block) Start(sm int) {
	b.sm, b.at = sm, &b.grid.places[sm]
	b.load()
}

// CatchUp is part of program.Block.
func (b *Block) CatchUp(warp int, pc program.PC) {
	s := &b.streams.Warps[warp]
	for !b.failed {
		behind := pc - b.code.pcOf[s.ID]
		switch {
		case behind == 0:
			return
		case behind < 0 || int64(behind) >= s.Left:
			b.check(s.Malformed())
		default:
			b.advance(s, min(behind, s.InRun))
		}
	}
}

// Issue is part of program.Block.
func (b *Block) Issue(warp int, pc program.PC, _ uint64, sink program.AddressSink) (o program.Outcome) {
	in := &b.code.steps[pc]
	b.CatchUp(warp, pc)
	if in.signal == sass.Waits && !b.failed && b.mustWait(warp, in) {
		return program.Outcome{Event: program.Suspended}
	}
	if b.failed {
		b.live &^= 1 << warp
	} else {
		b.execute(warp, in, sink)
	}
	o.Next = b.Next(warp)
	o.Live, o.Ready = b.Warps()
	if b.code.chargesJumps && !b.code.steps[o.Next].follows(in) {
		o.Event = program.Jumped
	}
	return o
}

// Lanes is part of program.Block.
func (b *Block) Lanes(warp int, pc program.PC) uint32 {
	b.CatchUp(warp, pc)
	return b.streams.Warps[warp].Mask
}

// Release is part of program.Block.
func (*Block) Release() {}

// Retire is part of program.Block.
func (b *Block) Retire() {
	g := b.grid
	delete(g.inFlight, b.index)
	g.spare = append(g.spare, b)
	g.Done++
}

// TakeEffects is part of program.AsyncBlock.
func (b *Block) TakeEffects() program.Effects {
	ticket := b.mbarriers.latest
	b.mbarriers.latest = 0
	return program.Effects{Ticket: ticket}
}

// Deliver is part of program.AsyncBlock.
func (b *Block) Deliver(ticket program.Ticket) (ranks uint32) {
	b.mbarriers.deliver(ticket)
	return 1
}

// Resumable is part of program.AsyncBlock.
func (b *Block) Resumable(warps uint32) uint32 { return warps &^ b.mbarriers.Polling }

// SMOf is part of program.AsyncBlock.
func (b *Block) SMOf(int) (sm int, resident bool) { return b.sm, true }
