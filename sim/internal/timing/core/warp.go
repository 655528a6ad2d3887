package core

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// warp is a hardware warp slot. Its times say when each obstacle to its next instruction goes.
// It fills three lines of the host's cache, and arithmetic needs only the first two.
type warp struct {
	_        struct{} `cbor:",toarray"`
	Pipeline pipeline
	Buffered uint8 // instructions
	// AwaitsMemory says that it cannot be put to sleep, because it waits for an access whose end is not known yet.
	AwaitsMemory bool
	// SensitiveTo says which instructions must consult Pending, besides those that mention a Watched register.
	SensitiveTo              disturbance
	slot, threads, firstBank uint8
	InBlock                  uint8 // its index in its block
	pc                       exec.PC
	Watched                  uint32 // a bit for each register of Pending, modulo 32

	Since      int64 // the cycle after its last issue
	BarrierAt  int64
	FetchedAt  int64
	LoadedAt   int64
	ComputedAt int64
	kernel     *Kernel

	// Its scoreboard is in two parts: Results has most of the arithmetic, and Pending everything else.
	Results [resultPlaces]result
	Pending []pendingWrite

	subCore    *subCore
	block      *simt.Block
	AccessedAt int64   // when its memory instructions that are no longer in flight have all ended
	Accesses   int32   // those that are
	executed   exec.PC // the next instruction to execute, as pc is the next to issue
	index      uint16
	Block      uint8 // the slot of its block
	InUse      bool
}

// readyAt is when the warp can issue, unless it awaits memory.
func (w *warp) readyAt() int64 { return max(w.BarrierAt, w.FetchedAt, w.LoadedAt, w.ComputedAt) }

// resume puts a warp that has stopped waiting for an event back on the clock.
func (w *warp) resume(now int64) {
	if w.prepare(now) {
		w.subCore.sleep(w, max(w.readyAt(), now+1), now)
	}
}
