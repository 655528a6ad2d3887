// Package simt runs warps and blocks: SIMT stacks, barriers, and the functional
// engine. The timing engine steps the same blocks, one instruction at a time.
package simt

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
)

// EntryKind says what pushed a stack entry.
type EntryKind uint8

// The kinds of entry.
const (
	Normal EntryKind = iota
	Call
	// Joined holds lanes from several paths for the one .sync instruction at which they met.
	Joined
)

// Wait is why a path cannot go on.
type Wait uint8

// The reasons to wait. A waiting entry's PC stays at the instruction that it waits at.
const (
	Running Wait = iota
	AtBarrier
	ForLanes // at a .sync instruction whose other lanes are elsewhere
)

// Entry is one level of a SIMT stack.
type Entry struct {
	Mask           uint32
	PC, Reconverge exec.PC
	Depth          uint16 // of calls
	Kind           EntryKind
	Wait           Wait
	DivergedAt     uint64 // the clock when it was pushed
}

func (e *Entry) site(warp int) exec.Site {
	return exec.Site{PC: e.PC, Warp: warp, Lane: bits.TrailingZeros32(e.Mask)}
}

// Warp is a SIMT stack. A lane is at the PC of the highest entry that holds it,
// and the lower ones that hold it are where it goes on. Only that order matters,
// so any path can be brought to the top when the top one has to wait.
type Warp struct {
	Top   Entry
	Below []Entry
	Alive uint32 // lanes that have not exited
	// PollScore grows as the warp polls memory, until it yields to others.
	PollScore uint16
}

// reset starts some lanes at the kernel's first instruction.
func (w *Warp) reset(lanes uint32) {
	w.Alive = lanes
	w.Top = Entry{}
	w.Top.Mask = lanes
	w.Top.Reconverge = exec.NoPC
	w.Below = w.Below[:0]
	w.makeRoomToDiverge()
	w.PollScore = 0
}

// diverged reports whether the stack has more than one entry, as it also does within a call.
func (w *Warp) diverged() bool { return len(w.Below) > 0 }

// EntriesOfBranch is the most entries that a divergent branch pushes.
const EntriesOfBranch = 2

// makeRoomToDiverge is for the compiled scheduler, which cannot allocate.
func (w *Warp) makeRoomToDiverge() {
	if cap(w.Below)-len(w.Below) < EntriesOfBranch {
		w.Below = slices.Grow(w.Below, EntriesOfBranch)
	}
}

func (w *Warp) push(e Entry) {
	w.Below = append(w.Below, w.Top)
	w.Top = e
}

// pop drops the top entries that are empty or have reached their reconvergence point.
func (w *Warp) pop() {
	for len(w.Below) > 0 && (w.Top.Mask == 0 || w.Top.PC == w.Top.Reconverge) {
		w.Top = w.Below[len(w.Below)-1]
		w.Below = w.Below[:len(w.Below)-1]
	}
}

// diverge sends some lanes to target and the rest to next. The lower address runs first.
func (w *Warp) diverge(taken uint32, target, next, reconverge exec.PC, clock uint64) {
	takenPlace := 1
	if next < target {
		takenPlace = 0
	}
	var paths [2]exec.Path
	paths[takenPlace].Mask = taken
	paths[takenPlace].PC = target
	paths[1-takenPlace].Mask = w.Top.Mask &^ taken
	paths[1-takenPlace].PC = next
	w.fork(paths[:], reconverge, clock)
}

// fork divides the top entry among paths. The last runs first.
func (w *Warp) fork(paths []exec.Path, reconverge exec.PC, clock uint64) {
	top := &w.Top
	kind := Normal
	if reconverge == exec.NoPC || reconverge == top.Reconverge {
		// The top entry would have nothing to do on their return. Replacing it keeps a loop from growing the stack.
		reconverge = top.Reconverge
		kind = top.Kind
		top.Mask = 0
	}
	top.PC = reconverge
	for _, path := range paths {
		if path.PC != reconverge {
			if top.Mask != 0 {
				w.pushCopyOfTop()
			}
			top.Mask = path.Mask
			top.PC = path.PC
			top.Reconverge = reconverge
			top.Kind = kind
			top.DivergedAt = clock
		}
		kind = Normal
	}
}

// pushCopyOfTop copies field by field, because the host stalls on reading whole what it has just written in parts.
func (w *Warp) pushCopyOfTop() {
	w.Below = append(w.Below, Entry{})
	e := &w.Below[len(w.Below)-1]
	e.Mask = w.Top.Mask
	e.PC = w.Top.PC
	e.Reconverge = w.Top.Reconverge
	e.Depth = w.Top.Depth
	e.Kind = w.Top.Kind
	e.Wait = w.Top.Wait
	e.DivergedAt = w.Top.DivergedAt
}

// remove takes lanes out of every entry at or beyond a call depth.
func (w *Warp) remove(lanes uint32, depth uint16) {
	w.Top.Mask &^= lanes
	if len(w.Below) == 0 {
		return
	}
	for i := range w.Below {
		if w.Below[i].Depth >= depth {
			w.Below[i].Mask &^= lanes
		}
	}
	w.dropEmpty()
}

func (w *Warp) dropEmpty() {
	w.Below = slices.DeleteFunc(w.Below, func(e Entry) bool { return e.Mask == 0 })
}

// pathChoice says which path a warp prefers when it yields.
type pathChoice uint8

const (
	nearestPath  pathChoice = iota // to the top of the stack, which disturbs reconvergence least
	farthestPath                   // which has waited longest
)

// yield brings another path that can run to the top, and reports whether there was one.
// Lanes that are waiting to reconverge count: they go on without the others.
func (w *Warp) yield(choice pathChoice) bool {
	chosen := -1
	lanes := uint32(0)
	above := w.Top.Mask
	for i, e := range slices.Backward(w.Below) {
		if free := e.Mask &^ above; free != 0 && e.Wait == Running && (chosen < 0 || choice == farthestPath) {
			chosen = i
			lanes = free
		}
		above |= e.Mask
	}
	if chosen < 0 {
		return false
	}
	path := w.Below[chosen]
	path.Mask = lanes
	w.Below[chosen].Mask &^= lanes
	w.dropEmpty()
	w.push(path)
	return true
}

// wait stops the top path, and merges it with any other that already waits there.
func (w *Warp) wait(reason Wait) {
	w.Top.Wait = reason
	for i := range w.Below {
		if e := &w.Below[i]; e.Wait == reason && e.PC == w.Top.PC && e.Reconverge == w.Top.Reconverge && e.Depth == w.Top.Depth {
			w.Top.Mask |= e.Mask
			e.Mask = 0
		}
	}
	w.dropEmpty()
}

// waiting yields the entries that wait for a reason, from the top down.
func (w *Warp) waiting(reason Wait) func(yield func(*Entry) bool) {
	return func(yield func(*Entry) bool) {
		if w.Top.Wait == reason && !yield(&w.Top) {
			return
		}
		for i := range slices.Backward(w.Below) {
			if w.Below[i].Wait == reason && !yield(&w.Below[i]) {
				return
			}
		}
	}
}
