package exec

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// maxWindowLoads is about how many loads an assembler will keep in flight, given the registers that they take.
const maxWindowLoads = 16

// window is a series of loads in straight-line code that an assembler could put one
// after the other, ahead of the instructions between them that use their results.
type window struct {
	last    PC // its latest load
	loads   int
	tainted []int32     // registers that depend on its loads
	stored  []ptx.Space // by instructions that do
}

func (w *window) uses(in *Inst) bool {
	return slices.ContainsFunc(in.Reads, func(r int32) bool { return slices.Contains(w.tainted, r) })
}

func (w *window) admits(load *Inst) bool {
	aliases := func(space ptx.Space) bool {
		return !load.Access.ReadOnly && (space == load.Access.Space || space == ptx.Generic || load.Access.Space == ptx.Generic)
	}
	return w.loads > 0 && w.loads < maxWindowLoads && !w.uses(load) && !slices.ContainsFunc(w.stored, aliases)
}

// markWindows sets Inst.AmongLoads. It changes nothing of what is executed, or in what order.
func (l *lowering) markWindows() {
	const maxTainted = 256 // keeps the search linear
	var w window
	code := l.program.Code
	for pc := range PC(len(l.drafts)) {
		in := &code[pc]
		switch isMemory := in.Class == Memory; {
		case in.Polls || in.Drains || isMemory && in.Access.Kind == Atomic || len(w.tainted) > maxTainted:
			w = window{}
		case isMemory && in.Access.Kind == Load:
			if !w.admits(in) {
				w = window{last: pc}
			}
			for w.loads++; w.last < pc; w.last++ {
				code[w.last+1].AmongLoads = true
			}
			w.tainted = append(w.tainted, in.Writes...)
		case w.uses(in):
			if w.tainted = append(w.tainted, in.Writes...); isMemory {
				w.stored = append(w.stored, in.Access.Space)
			}
		}
		if in.RunEnd == pc+1 {
			w = window{}
		}
	}
}
