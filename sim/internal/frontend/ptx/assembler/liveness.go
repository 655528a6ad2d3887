package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/flow"
)

// liveness has, for each region, the values that may yet be read when it is entered and when it is left.
type liveness struct{ in, out [][]Value }

func (k *kernel) findLiveness(regions [][]operation) liveness {
	nodes := make([]flow.Node, len(regions))
	for i, operations := range regions {
		nodes[i] = k.nodeOf(i, operations)
	}
	found := flow.New(nodes).Liveness(len(k.values))
	live := liveness{in: make([][]Value, len(regions)), out: make([][]Value, len(regions))}
	for i := range nodes {
		live.in[i] = found.Before(i)
	}
	for i := range nodes {
		for _, next := range nodes[i].Targets {
			live.out[i] = append(live.out[i], live.in[next]...)
		}
		slices.Sort(live.out[i])
		live.out[i] = slices.Compact(live.out[i])
	}
	return live
}

// nodeOf describes a region as if it were one instruction, which jumps to wherever it leads.
func (k *kernel) nodeOf(region int, operations []operation) (node flow.Node) {
	killed := map[Value]bool{}
	for i := range operations {
		o := &operations[i]
		for _, r := range o.Reads {
			if !killed[r] {
				node.Reads = append(node.Reads, r)
			}
		}
		for _, w := range o.Writes {
			if !killed[w] && (!o.isConditional || len(k.values[w].writers) <= 1) {
				killed[w] = true
				node.Kills = append(node.Kills, w)
			}
		}
	}

	last := &k.code[k.regions[region].End-1]
	for _, target := range last.Targets() {
		node.Targets = append(node.Targets, k.code[target].region)
	}
	goesOn := last.Guarded || last.Flow == exec.Next || last.Flow == exec.Wait || last.Flow == exec.Call
	if goesOn && region+1 < len(k.regions) {
		node.Targets = append(node.Targets, region+1)
	}
	node.Leaves = len(node.Targets) == 0
	return node
}

// registersOf is how many of a thread's registers a value takes.
func (k *kernel) registersOf(v Value) int {
	if k.options.UniformDatapath && k.values[v].uniform {
		return 0
	}
	return k.values[v].words
}
