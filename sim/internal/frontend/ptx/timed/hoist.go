package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// PTX often uses each load's result at once, where an assembler would issue all the loads first. The SM gets the same
// effect from the dependences alone: between the loads of a group, no instruction waits for their results, and the one
// after the last load waits for all that were used. Those are the same instructions and the same wait, in another order.

const (
	// maxGroupLoads is about how many loads an assembler will keep in flight, given the registers that they take.
	maxGroupLoads = 16
	// maxDependents keeps the search linear.
	maxDependents = 256
)

// loadGroup is a series of loads in straight-line code that an assembler could put one
// after the other, ahead of the instructions between them that use their results.
type loadGroup struct {
	loads      []exec.PC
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
	return len(g.loads) < maxGroupLoads && !g.feeds(load) && !slices.ContainsFunc(g.stored, aliases)
}

// hoistLoads moves the waits for each group's loads. waits has, for each instruction, the registers that it waits to read.
func hoistLoads(p *exec.Program, waits [][]int32) {
	var g loadGroup
	endGroup := func() {
		g.moveWaits(p, waits)
		g = loadGroup{}
	}
	for pc := range p.End() {
		in := &p.Code[pc]
		switch isMemory := in.Class == exec.Memory; {
		case in.Polls || in.Drains || isMemory && in.Access.Kind == exec.Atomic || len(g.dependents) > maxDependents:
			endGroup()
		case isMemory && in.Access.Kind == exec.Load:
			if !g.admits(in) {
				endGroup()
			}
			g.loads = append(g.loads, pc)
			g.dependents = append(g.dependents, in.Writes...)
		case g.feeds(in):
			g.dependents = append(g.dependents, in.Writes...)
			if isMemory {
				g.stored = append(g.stored, in.Access.Space)
			}
		}
		if in.RunEnd == pc+1 {
			endGroup()
		}
	}
}

func (g *loadGroup) moveWaits(p *exec.Program, waits [][]int32) {
	if len(g.loads) < 2 {
		return
	}
	after := g.loads[len(g.loads)-1] + 1
	var loaded []int32
	for pc := g.loads[0]; pc < after; pc++ {
		var kept []int32
		for _, r := range waits[pc] {
			if slices.Contains(loaded, r) {
				waits[after] = append(slices.Clip(waits[after]), r)
			} else {
				kept = append(kept, r)
			}
		}
		waits[pc] = kept
		written := p.Code[pc].Writes
		if slices.Contains(g.loads, pc) {
			loaded = append(loaded, written...)
		} else {
			loaded = slices.DeleteFunc(loaded, func(r int32) bool { return slices.Contains(written, r) })
		}
	}
}
