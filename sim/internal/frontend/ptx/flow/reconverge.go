package flow

import (
	dominance "gonum.org/v1/gonum/graph/flow"
	"gonum.org/v1/gonum/graph/simple"
)

// Reconvergence gives, for each instruction, the first instruction of its block's
// immediate post-dominator: where the paths from a branch meet again. It is None
// where they meet only by leaving the function. Paths that never leave, such as
// those to a trap, do not hold the others back.
func (g *Graph) Reconvergence() []int {
	// A post-dominator is a dominator in the graph with every edge reversed.
	exit := simple.Node(len(g.blocks) - 1)
	reversed := simple.NewDirectedGraph()
	reversed.AddNode(exit)
	for from := range g.blocks {
		for _, to := range g.blocks[from].successors {
			if to != from {
				reversed.SetEdge(simple.Edge{F: simple.Node(to), T: simple.Node(from)})
			}
		}
	}
	tree := dominance.Dominators(exit, reversed)
	meets := make([]int, len(g.nodes))
	for i, b := range g.blockOf {
		meets[i] = None
		if dominator := tree.DominatorOf(int64(b)); dominator != nil {
			meets[i] = g.blocks[dominator.ID()].first
		}
	}
	return meets
}
