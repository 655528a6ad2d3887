package timed

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// viewAccess points a at the addresses of a warp that has not yet made an access.
func viewAccess(a *program.Addresses, c *exec.Context, t *traits, m lanes.Member) {
	access, vector := t.inst.Access, c.Launch.Program.Routines
	a.Space, a.Size, a.Offset, a.Lanes = t.space, t.size, t.offset, c.Enabled(t.inst, m)
	if access.Address.Width == lanes.Word {
		a.Narrow, a.Wide = c.Words(&access.Address, m), nil
		a.Follows, a.Repeats = vector.Steps32(a.Narrow, uint32(a.Size))
	} else {
		a.Narrow, a.Wide = nil, c.Doubles(&access.Address, m)
		a.Follows, a.Repeats = vector.Steps64(a.Wide, a.Size)
	}
}

// tellTouches tells a sink of addresses that have been recorded. It uses a as scratch space.
func tellTouches(sink program.AddressSink, a *program.Addresses, vector *lanes.Set, touches []exec.Touch) {
	for i := range touches {
		t := &touches[i]
		a.Space, a.Size, a.Offset, a.Lanes = spaceOf(t.Space), t.Size, 0, t.Mask
		a.Narrow, a.Wide = nil, &t.Addresses
		a.Follows, a.Repeats = vector.Steps64(a.Wide, a.Size)
		tell(sink, a)
	}
}

// tell gives a sink some addresses, and divides generic ones by the space that they point into.
func tell(sink program.AddressSink, a *program.Addresses) {
	if a.Lanes == 0 {
		return
	}
	if a.Space != program.Generic {
		sink.Add(a)
		return
	}
	var bySpace [program.Param + 1]uint32
	for rest := a.Lanes; rest != 0; {
		first, _, run := program.FirstRun(rest, a.Follows|a.Repeats)
		rest &^= run
		space, _ := exec.ResolveGeneric(a.At(first))
		bySpace[spaceOf(space)] |= run
	}
	for space, inSpace := range bySpace {
		if inSpace != 0 {
			a.Space, a.Lanes = program.Space(space), inSpace
			sink.Add(a)
		}
	}
}

// anyRange reports whether any unbroken range of the addresses' bytes meets a condition.
func anyRange(a *program.Addresses, condition func(address, end uint64) bool) bool {
	for rest := a.Lanes; rest != 0; {
		first, last, run := program.FirstRun(rest, a.Follows|a.Repeats)
		rest &^= run
		if condition(a.At(first), a.At(last)+a.Size) {
			return true
		}
	}
	return false
}
