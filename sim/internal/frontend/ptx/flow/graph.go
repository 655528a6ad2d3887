// Package flow analyses the control flow of one function: where divergent paths
// meet again, and which registers are live.
package flow

// None stands for no instruction.
const None = -1

// Node is what the analyses need to know of an instruction.
type Node struct {
	Targets   []int // of a branch
	Continues bool  // may go on to the next instruction
	Leaves    bool  // returns or exits for certain
	// Kills are the registers that it overwrites for certain; a guarded instruction has none.
	Reads, Kills []int32
}

type block struct {
	first, end   int
	successors   []int
	predecessors []int
}

// Graph is a function's basic blocks. A last, empty block stands for leaving it.
type Graph struct {
	nodes   []Node
	blocks  []block
	blockOf []int
}

// New builds the graph. The last node must not continue.
func New(nodes []Node) *Graph {
	starts := make([]bool, len(nodes)+1)
	starts[0] = true
	for i, n := range nodes {
		for _, target := range n.Targets {
			starts[target] = true
		}
		if len(n.Targets) > 0 || !n.Continues {
			starts[i+1] = true
		}
	}
	g := &Graph{nodes: nodes, blockOf: make([]int, len(nodes))}
	for i := range nodes {
		if starts[i] {
			g.blocks = append(g.blocks, block{first: i})
		}
		g.blockOf[i] = len(g.blocks) - 1
		g.blocks[g.blockOf[i]].end = i + 1
	}
	exit := len(g.blocks)
	g.blocks = append(g.blocks, block{first: None})
	for b := range exit {
		last := nodes[g.blocks[b].end-1]
		for _, target := range last.Targets {
			g.connect(b, g.blockOf[target])
		}
		if last.Continues {
			g.connect(b, b+1)
		}
		if last.Leaves {
			g.connect(b, exit)
		}
	}
	return g
}

func (g *Graph) connect(from, to int) {
	g.blocks[from].successors = append(g.blocks[from].successors, to)
	g.blocks[to].predecessors = append(g.blocks[to].predecessors, from)
}
