package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// execute executes an instruction and the arithmetic before it, unless it has to wait. It tells sink the addresses first.
func (b *block) execute(c *exec.Context, t *traits, warp int, pc exec.PC, sink program.AddressSink) program.Event {
	if t.inst.Exclusive || t.result != nil && b.mayMeetAfter(warp, pc) {
		b.catchUp(c, warp, pc)
		b.sm.Exclusive = append(b.sm.Exclusive, exclusive{Warp: warp, Clock: c.Clock, block: b})
		return program.Held
	}

	var executed bool
	if t.isMemory {
		b.catchUp(c, warp, pc)
		executed = c.Fault != nil || b.access(c, t, warp, pc, sink)
	} else {
		executed = b.compute(c, t, warp, pc)
	}
	switch {
	case c.Fault != nil:
		b.sm.noteFault(b.launch, c)
		return program.Faulted
	case !executed:
		b.Excused |= 1 << warp
		return program.Held
	}
	b.Excused &^= 1 << warp
	return program.Event(c.Slept)
}

// An operation has to wait for the end of the epoch if it must come after something that takes effect only then.
// It waits once: whatever is pending when it is tried again was issued after it, so a warp that spins cannot starve it.
func (b *block) mayHold(warp int) bool { return b.Excused>>warp&1 == 0 }

// compute executes an instruction that has no addresses, unless it has to wait.
func (b *block) compute(c *exec.Context, t *traits, warp int, pc exec.PC) (executed bool) {
	if t.isFence && b.sm.hasWrites() && b.mayHold(warp) || b.needsResults(t, warp, pc) {
		b.catchUp(c, warp, pc)
		return false
	}
	b.state.StepTo(c, warp, pc+1)
	return true
}

// needsResults reports whether a warp must have the results of its atomics before it executes an instruction.
// On another path their registers' storage may hold other values, and lanes that meet read theirs unseen by the scoreboard.
func (b *block) needsResults(t *traits, warp int, pc exec.PC) bool {
	return b.awaiting>>warp&1 != 0 && (t.leavesPath || t.inst.RunEnd == pc+1 && b.mayMeetAfter(warp, pc))
}

// mayMeetAfter reports whether the instruction after pc is a .sync one, while other lanes of the warp stand at another.
// They may then exchange values as soon as the one at pc has been executed.
func (b *block) mayMeetAfter(warp int, pc exec.PC) bool {
	code := b.launch.grid.Launch.Program.Code
	standsAtOther := func(e simt.Entry) bool { return e.PC != pc+1 && code[e.PC].Members != nil }
	return code[pc+1].Members != nil && slices.ContainsFunc(b.state.Warps[warp].Below, standsAtOther)
}

// access executes a memory instruction and tells the sink its addresses, unless it has to wait.
func (b *block) access(c *exec.Context, t *traits, warp int, pc exec.PC, sink program.AddressSink) (executed bool) {
	sm := b.sm
	if t.releases && len(sm.Atomics) > 0 && b.mayHold(warp) || b.needsResults(t, warp, pc) {
		return false
	}
	if t.inst.Composite {
		return b.accessComposite(c, t, warp, pc, sink)
	}
	addresses, kind := &sm.addresses, t.inst.Access.Kind
	viewAccess(addresses, c, t, b.state.Member(warp))
	if t.mayBeGlobal {
		// Atomics are performed in order, but after the stores of their epoch.
		if kind != exec.Atomic && b.atomicsHigh != 0 && b.mayHold(warp) && anyRange(addresses, b.hasAtomicIn) {
			return false
		}
		stores := &sm.Buffers.Stores
		if kind != exec.Load || !stores.Empty() && anyRange(addresses, stores.Overlaps) {
			c.Buffers = &sm.Buffers
		}
	}
	if sm.observer != nil {
		sm.observer.Issued(pc, addresses)
	}
	// The sink is told first, since the instruction may overwrite its addresses.
	if b.cluster != nil && (t.space == program.Shared || t.space == program.Generic) {
		tellInCluster(sink, addresses)
	} else {
		tell(sink, addresses)
	}
	logged := len(sm.Buffers.Atomics)
	b.state.StepTo(c, warp, pc+1)
	c.Buffers = nil
	if len(sm.Buffers.Atomics) > logged {
		sm.addAtomic(atomic{Warp: warp, PC: pc, Lanes: len(sm.Buffers.Atomics) - logged, block: b, first: logged})
	}
	return true
}

// accessComposite is access for an instruction whose addresses are known only once it has run.
func (b *block) accessComposite(c *exec.Context, t *traits, warp int, pc exec.PC, sink program.AddressSink) (executed bool) {
	if t.mayBeGlobal && b.atomicsHigh != 0 && b.mayHold(warp) {
		return false
	}
	c.Buffers = &b.sm.Buffers
	c.Recording, c.Touches = true, c.Touches[:0]
	b.state.StepTo(c, warp, pc+1)
	c.Buffers, c.Recording = nil, false
	if b.sm.observer != nil {
		b.sm.observer.IssuedComposite(pc, c.Touches)
	}
	tellTouches(sink, &b.sm.addresses, c.Launch.Program.Routines, c.Touches)
	return true
}

// executeAlone executes a warp's next instruction between two epochs, straight on memory.
func (b *block) executeAlone(warp int, clock uint64) {
	c, pc := b.attach(), b.pcOf(warp)
	t := &b.launch.code.traits[pc]
	c.Clock, c.Touches = clock, c.Touches[:0]
	if t.isMemory && !t.inst.Composite {
		access, member := t.inst.Access, b.state.Member(warp)
		touch := exec.Touch{Space: access.Space, Size: access.Size, Mask: c.Enabled(t.inst, member)}
		c.Addresses(access, member, &touch.Addresses)
		c.Touches = append(c.Touches, touch)
	}
	c.Recording = t.inst.Composite
	b.state.StepTo(c, warp, pc+1)
	c.Recording = false
	if b.Ahead == nil {
		b.Ahead = map[int][]exec.Touch{}
	}
	b.Ahead[warp] = append([]exec.Touch(nil), c.Touches...)
}
