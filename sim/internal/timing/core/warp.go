package core

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/simt"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// pendingWrite is an entry of a warp's scoreboard.
type pendingWrite struct {
	_          struct{} `cbor:",toarray"`
	ReadyAt    int64    // Never while the load/store unit does not know
	Register   int32
	FromMemory bool
	// InWindow marks a load of the window that the warp is in, and Owed one whose user was let through.
	InWindow, Owed bool
	Age            uint8 // of an asynchronous copy: the commits since it began
}

// warp is a hardware warp slot. Its times say when each obstacle to its next instruction goes.
type warp struct {
	_       struct{} `cbor:",toarray"`
	InUse   bool
	Block   uint8 // the slot of its block
	InBlock uint8 // its index there
	// AwaitsMemory says that it cannot be put to sleep, because it waits for an access whose end is not known yet.
	AwaitsMemory  bool
	Pipeline      pipeline
	Buffered      uint8 // instructions
	slot, threads uint8
	// pc is its next instruction to issue, and executed the next to execute.
	pc, executed isa.PC

	Since      int64 // the cycle after its last issue
	BarrierAt  int64
	FetchedAt  int64
	LoadedAt   int64
	ComputedAt int64
	ReadyAt    int64

	Scoreboard []pendingWrite
	subCore    *subCore
	kernel     *Kernel
	block      *simt.Block
	AccessedAt int64 // when its memory instructions that are no longer in flight have all ended
	Accesses   int32 // those that are
	index      uint16
	// few holds the Scoreboard while that is short. It makes a warp three of the host's cache lines.
	few [4]pendingWrite
}

// prepare consults the scoreboard for a warp's next instruction. It reports whether
// the time at which that can issue is known, and if so sets ReadyAt.
//
// PTX often uses each load's result at once, where the assembler would issue all the
// loads first. So within a window the users are let through, and the warp waits for
// what they owe after the last load: the same instructions and the same wait, in another order.
func (c *Core) prepare(w *warp, now int64) bool {
	in := &w.kernel.ops[w.pc]
	loaded, computed, pending := int64(0), int64(0), w.Scoreboard
	for i := len(pending); i > 0; {
		i--
		p := &pending[i]
		if p.ReadyAt <= now {
			if last := len(pending) - 1; i != last {
				*p = pending[last]
			}
			pending = pending[:len(pending)-1]
			continue
		}
		needed := in.Mentions>>(p.Register&63)&1 != 0 && (slices.Contains(in.Reads, p.Register) || slices.Contains(in.Writes, p.Register))
		if p.InWindow && !in.AmongLoads {
			p.InWindow = false
		}
		switch {
		case p.InWindow && needed:
			p.Owed = true
		case p.InWindow:
		case p.Owed, needed && p.FromMemory:
			loaded = max(loaded, p.ReadyAt)
		case needed:
			computed = max(computed, p.ReadyAt)
		}
	}
	w.Scoreboard = w.Scoreboard[:len(pending)]
	if in.Drains {
		loaded = max(loaded, w.drainedAt(in.Inst))
	}
	if w.AwaitsMemory = loaded == wire.Never; w.AwaitsMemory {
		return false
	}
	w.LoadedAt, w.ComputedAt, w.Pipeline = loaded, computed, in.pipeline
	w.ReadyAt = max(w.BarrierAt, w.FetchedAt, loaded, computed)
	return true
}

// resume puts a warp that has stopped waiting for an event back on the clock.
func (c *Core) resume(w *warp, now int64) {
	if c.prepare(w, now) {
		w.ReadyAt = max(w.ReadyAt, now+1)
		c.sleep(w, now)
	}
}

// reserve enters an instruction's results in the scoreboard.
func (c *Core) reserve(w *warp, in *isa.Inst, readyAt int64, fromMemory bool) {
	for _, r := range in.Writes {
		// Filling it in place is much faster than copying in one that has just been written field by field.
		w.Scoreboard = append(w.Scoreboard, pendingWrite{})
		p := &w.Scoreboard[len(w.Scoreboard)-1]
		p.ReadyAt, p.Register, p.FromMemory, p.InWindow = readyAt, r, fromMemory, fromMemory && c.config.HoistsLoads
	}
	if c.chip.tracesScoreboard {
		c.traceScoreboard(w, in, "reserves", readyAt)
	}
}

// release gives the results of a memory instruction the time at which they are ready.
func (c *Core) release(w *warp, in *isa.Inst, readyAt int64) {
	for i := range w.Scoreboard {
		if p := &w.Scoreboard[i]; p.ReadyAt == wire.Never && slices.Contains(in.Writes, p.Register) {
			p.ReadyAt = readyAt
		}
	}
	if c.chip.tracesScoreboard {
		c.traceScoreboard(w, in, "releases", readyAt)
	}
}
