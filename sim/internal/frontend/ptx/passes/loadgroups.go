package passes

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

const (
	// maxGroupLoads is about how many loads an assembler will keep in flight, given the registers that they take.
	maxGroupLoads = 16
	// maxDependents keeps the search linear.
	maxDependents = 256
)

// loadGroup is a series of loads in straight-line code that an assembler could put one
// after the other, ahead of the instructions between them that use their results.
type loadGroup struct {
	last       exec.PC // its latest load
	loads      int
	dependents []int32     // registers that depend on its loads
	stored     []ptx.Space // by instructions that do
}

func (g *loadGroup) feeds(in *exec.Inst) bool {
	return slices.ContainsFunc(in.Reads, func(r int32) bool { return slices.Contains(g.dependents, r) })
}

func (g *loadGroup) admits(load *exec.Inst) bool {
	aliases := func(space ptx.Space) bool {
		return !load.Access.ReadOnly && (space == load.Access.Space || space == ptx.Generic || load.Access.Space == ptx.Generic)
	}
	return g.loads > 0 && g.loads < maxGroupLoads && !g.feeds(load) && !slices.ContainsFunc(g.stored, aliases)
}

// MarkLoadGroups sets Inst.AmongLoads, for the timing model.
func MarkLoadGroups(p *exec.Program) {
	var g loadGroup
	for pc := range p.End() {
		in := &p.Code[pc]
		switch isMemory := in.Class == exec.Memory; {
		case in.Polls || in.Drains || isMemory && in.Access.Kind == exec.Atomic || len(g.dependents) > maxDependents:
			g = loadGroup{}
		case isMemory && in.Access.Kind == exec.Load:
			if !g.admits(in) {
				g = loadGroup{last: pc}
			}
			for between := g.last + 1; between <= pc; between++ {
				p.Code[between].AmongLoads = true
			}
			g.last = pc
			g.loads++
			g.dependents = append(g.dependents, in.Writes...)
		case g.feeds(in):
			g.dependents = append(g.dependents, in.Writes...)
			if isMemory {
				g.stored = append(g.stored, in.Access.Space)
			}
		}
		if in.RunEnd == pc+1 {
			g = loadGroup{}
		}
	}
}
