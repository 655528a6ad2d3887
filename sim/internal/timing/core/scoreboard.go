package core

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

const (
	resultPlaces = 8
	tagBits      = 16
	mostTagged   = math.MaxUint16
)

// result is the cycle in which a register is ready, above the register's tag.
type result int64

// operand finds a register among a warp's Results. Its tag is one more than its number, or zero for none.
type operand struct {
	tag   uint16
	place uint8
}

func (w *warp) resultOf(o operand) result {
	r := w.Results[o.place%resultPlaces]
	if uint16(r) != o.tag {
		r = 0
	}
	return r
}

func (r result) readyAt() int64 { return int64(r >> tagBits) }

// pendingWrite is a result that is not among a warp's Results.
type pendingWrite struct {
	_          struct{} `cbor:",toarray"`
	ReadyAt    int64    // Never while the load/store unit does not know
	Register   int32
	FromMemory bool
	// InWindow marks a load of the window that the warp is in, and Owed one whose user was let through.
	InWindow, Owed bool
	Age            uint8 // of an asynchronous copy: the commits since it began
}

// disturbance is a set of reasons for an instruction to consult a warp's pending writes, whatever its registers.
type disturbance uint8

const (
	anyInstruction disturbance = 1 << iota
	leavesWindow
	unusual // it drains, or has many operands
)

func disturbanceOf(o *op) disturbance {
	d := anyInstruction
	if !o.AmongLoads {
		d |= leavesWindow
	}
	if o.Drains || len(o.moreOperands) > 0 {
		d |= unusual
	}
	return d
}

// prepare consults the scoreboard for a warp's next instruction. It reports whether the time at which that can issue is known.
func (w *warp) prepare(now int64) bool {
	o := &w.kernel.ops[w.pc]
	latest := max(w.resultOf(o.operands[0]), w.resultOf(o.operands[1]), w.resultOf(o.operands[2]), w.resultOf(o.operands[3]))
	computed := latest.readyAt()
	if computed <= now {
		computed = 0
	}
	w.LoadedAt, w.ComputedAt, w.Pipeline = 0, computed, o.pipeline
	return o.watches&w.Watched == 0 && o.disturbs&w.SensitiveTo == 0 || w.consultPending(o, now)
}

// consultPending is the rest of prepare.
//
// PTX often uses each load's result at once, where the assembler would issue all the
// loads first. So within a window the users are let through, and the warp waits for
// what they owe after the last load: the same instructions and the same wait, in another order.
func (w *warp) consultPending(o *op, now int64) bool {
	for _, more := range o.moreOperands {
		if at := w.resultOf(more).readyAt(); at > now {
			w.ComputedAt = max(w.ComputedAt, at)
		}
	}
	kept, inWindow := 0, o.disturbs&leavesWindow == 0
	w.Watched, w.SensitiveTo = 0, unusual
	for i := range w.Pending {
		p := &w.Pending[i]
		if p.ReadyAt <= now {
			continue
		}
		needed := o.Mentions>>(p.Register&63)&1 != 0 && (slices.Contains(o.Reads, p.Register) || slices.Contains(o.Writes, p.Register))
		switch p.InWindow = p.InWindow && inWindow; {
		case p.InWindow:
			p.Owed = p.Owed || needed
			w.SensitiveTo |= leavesWindow
		case p.Owed:
			w.LoadedAt = max(w.LoadedAt, p.ReadyAt)
			w.SensitiveTo |= anyInstruction
		case needed && p.FromMemory:
			w.LoadedAt = max(w.LoadedAt, p.ReadyAt)
		case needed:
			w.ComputedAt = max(w.ComputedAt, p.ReadyAt)
		}
		if w.Watched |= 1 << (p.Register & 31); kept != i {
			w.Pending[kept] = *p
		}
		kept++
	}
	if w.Pending = w.Pending[:kept]; o.Drains {
		w.LoadedAt = max(w.LoadedAt, w.drainedAt(o.Inst))
	}
	w.AwaitsMemory = w.LoadedAt == wire.Never
	return !w.AwaitsMemory
}

// reserve enters the results of arithmetic in the scoreboard.
func (w *warp) reserve(o *op, readyAt, now int64) {
	if o.result.tag != 0 {
		place := &w.Results[o.result.place%resultPlaces]
		if place.readyAt() > now {
			w.await(int32(uint16(*place))-1, place.readyAt())
		}
		*place = result(readyAt)<<tagBits | result(o.result.tag)
	}
	for _, r := range o.moreResults {
		w.await(r, readyAt)
	}
}

// reserveLoad enters the results of a memory instruction.
func (w *warp) reserveLoad(in *exec.Inst, hoisted bool) {
	for _, r := range in.Writes {
		p := w.await(r, wire.Never)
		if p.FromMemory, p.InWindow = true, hoisted; hoisted {
			w.SensitiveTo |= leavesWindow
		}
	}
}

func (w *warp) await(register int32, readyAt int64) *pendingWrite {
	// Filling it in place is much faster than copying in one that has just been written field by field.
	w.Pending = append(w.Pending, pendingWrite{})
	p := &w.Pending[len(w.Pending)-1]
	p.ReadyAt, p.Register = readyAt, register
	w.Watched |= 1 << (register & 31)
	return p
}

// release gives the results of a memory instruction the time at which they are ready.
func (w *warp) release(in *exec.Inst, readyAt int64) {
	for _, r := range in.Writes {
		for i := range w.Pending {
			if p := &w.Pending[i]; p.Register == r && p.ReadyAt == wire.Never {
				p.ReadyAt = readyAt
			}
		}
	}
}

// writtenAt is when the last of the warp's results whose times are known is ready.
func (w *warp) writtenAt() int64 {
	at := slices.Max(w.Results[:]).readyAt()
	for i := range w.Pending {
		if p := &w.Pending[i]; p.ReadyAt != wire.Never {
			at = max(at, p.ReadyAt)
		}
	}
	return at
}
