// Package dataflow is the compiler's analysis. It cuts a run into segments, turns a segment's steps into a graph of
// values, and finds which of those are uniform or strided across a warp, and so how each access can be made.
// It knows nothing of the host's instructions.
package dataflow

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// Kind says where a node's value comes from.
type Kind uint8

// The kinds of node.
const (
	Row         Kind = iota // what Ref holds when the segment begins
	Constant                // Bits
	ActiveLanes             // the warp's mask, as a predicate
	Computed                // Operation of Args
	Logical                 // Truth of Args, which are predicates
	Permuted                // what Args[0] has in the lane that Args[1] names, or zero if that lane is not among Args[2]
	Accessing               // Access, which has no value itself
	Loaded                  // word Part of what Args[0] loads, extended with zeros; or all 64 bits, if it is that wide
)

// Node is a value in each lane of a warp. It is computed in every lane, but means nothing in those that are not active.
type Node struct {
	ID        int // its index in Graph.Nodes
	Kind      Kind
	Width     lanes.Width
	Operation lanes.Operation
	Truth     exec.TruthTable
	Args      []*Node
	Bits      uint64
	Part      int
	Ref       lanes.Ref
	Access    *Access
}

// Access is a load, a store or an atomic.
type Access struct {
	*exec.Access
	Step    int   // its index in the segment
	Range   int32 // its known range
	Address *Node
	Enabled *Node // its lanes, or nil for all that are active
	// Data is what a store writes, in the form in which a load would give it; or an atomic's operands.
	Data []*Node
	// Result is the row that an atomic writes, after all of the graph's Writes.
	Result lanes.Ref
}

// DataBytes is the size of a lane's Data.
func (a *Access) DataBytes() int {
	if a.Kind == exec.Atomic {
		return 4 * len(a.Data)
	}
	return int(a.Size)
}

// IsDouble reports whether each lane moves one 64-bit value, rather than some words or a part of one.
func (a *Access) IsDouble() bool { return a.Size == 8 && a.Element.Bytes() == 8 }

// Write gives a row its last value, in the active lanes.
type Write struct {
	Ref   lanes.Ref
	Value *Node
	// Old is what the row held before, if the segment uses that.
	Old *Node
}

// Guard is a guarded instruction, whose disabled lanes must be taken out of the counts.
type Guard struct {
	PC      exec.PC
	Enabled *Node
}

// Graph is what a segment does to one warp.
type Graph struct {
	Nodes  []*Node // in the program's order, and only those that are needed
	Writes []Write // only of the rows that are read later
	Guards []Guard
	// NeedsAllLanes says that a warp in which some are not active faults.
	NeedsAllLanes bool
}

// prune drops the nodes that have no effect, and numbers the rest.
func (g *Graph) prune() {
	needed := make([]bool, len(g.Nodes))
	need := func(nodes ...*Node) {
		for _, n := range nodes {
			if n != nil {
				needed[n.ID] = true
			}
		}
	}
	for _, w := range g.Writes {
		need(w.Value)
	}
	for _, guard := range g.Guards {
		need(guard.Enabled)
	}
	for _, n := range slices.Backward(g.Nodes) {
		if n.Kind == Accessing { // even a load that is not used can fault
			need(n, n.Access.Address, n.Access.Enabled)
			need(n.Access.Data...)
		}
		if needed[n.ID] {
			need(n.Args...)
		}
	}
	for i, w := range g.Writes {
		if w.Old != nil && !needed[w.Old.ID] {
			g.Writes[i].Old = nil
		}
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *Node) bool { return !needed[n.ID] })
	for id, n := range g.Nodes {
		n.ID = id
	}
}
