package timed

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Issue is part of program.Block.
func (b *block) Issue(warp int, op program.PC, clock uint64, sink program.AddressSink) program.Outcome {
	p, c := &b.launch.code.plans[op], b.attach()
	if len(b.Ahead) > 0 {
		if touches, executed := b.Ahead[warp]; executed {
			delete(b.Ahead, warp)
			tellTouches(sink, &b.sm.addresses, c.Launch.Program.Routines, touches)
			return b.leaveRegion(warp, op)
		}
	}
	c.Clock = clock
	if p.spillBytes != 0 {
		b.CatchUp(warp, op)
		b.tellSpill(warp, p, sink)
	}

	progress := b.executeThrough(c, p, warp, sink)
	if progress.event < 0 {
		return program.Outcome{Event: progress.event}
	}
	if p.accesses && !progress.toldAddresses {
		b.tellKept(warp, p.pc, sink)
	}
	outcome := program.Outcome{Next: op + 1, Live: b.state.Live, Ready: b.state.Ready}
	if p.isLast || progress.turnedAside {
		outcome = b.leaveRegion(warp, op)
	}
	if progress.event > 0 {
		outcome.Event = progress.event
	}
	return outcome
}

// progress is what has come of executing the instructions that an operation needs.
type progress struct {
	event program.Event
	// toldAddresses says that the operation's own access was the last of them, and has gone straight to the SM.
	toldAddresses bool
	// turnedAside says that the warp has to wait, or has gone to another of its paths, before its region's end.
	turnedAside bool
}

func (b *block) executeThrough(c *exec.Context, p *plan, warp int, sink program.AddressSink) (made progress) {
	self, all := uint32(1)<<(warp%program.WarpSize), b.launch.code.traits
	for at := b.pcOf(warp); at < p.through && b.Finished&self == 0; {
		pc := min(all[at].nextStop, p.through-1)
		t, to := &all[pc], sink
		made.toldAddresses = pc == p.pc && pc+1 == p.through
		if t.isMemory && !made.toldAddresses {
			to = b.keeperOf(warp, pc)
		}
		if t.isAsync {
			made.event = b.executeAsync(c, t, warp, pc, to)
		} else {
			made.event = b.execute(c, t, warp, pc, to)
		}
		if made.event < 0 {
			return made
		}

		at = b.pcOf(warp)
		switch {
		case b.state.Ready&self == 0:
			made.turnedAside = true
			return made
		case pc+1 == p.regionEnd || t.skipsTo == p.regionEnd && at != pc+1:
			b.Finished |= self
		case at != pc+1 && at != t.skipsTo:
			made.turnedAside = true
			return made
		}
	}
	return made
}

// leaveRegion sends a warp to the operation for wherever its PTX now stands.
func (b *block) leaveRegion(warp int, op program.PC) program.Outcome {
	b.Finished &^= 1 << warp
	b.forgetKept(warp)
	o := program.Outcome{Next: b.Next(warp), Live: b.state.Live, Ready: b.state.Ready}
	// A warp at a barrier still stands at it, and goes straight on from there.
	pc := b.launch.code.plans[op].pc
	switch waits := b.launch.code.table.Ops[op].Barrier; {
	case waits && b.pcOf(warp) == pc:
		o.Next = op
	case !waits && o.Next != op+1:
		o.Event = program.Jumped
	}
	return o
}

// tellSpill gives the addresses of a spill or a reload, which lie after the kernel's own local memory.
func (b *block) tellSpill(warp int, p *plan, sink program.AddressSink) {
	start := uint64(b.launch.shape.LocalBytes - b.launch.code.spillBytes)
	b.sm.addresses = program.Addresses{
		Space: program.Local, Size: p.spillBytes, Lanes: b.state.Member(warp).Mask, Repeats: ^uint32(1),
		Narrow: &b.sm.zeros, Offset: start + p.spillOffset,
	}
	tell(sink, &b.sm.addresses)
}
