package flow

import (
	"maps"
	"slices"
)

// Liveness knows which registers a thread may yet read.
type Liveness struct {
	graph           *Graph
	liveIn, liveOut [][]int32 // by block
}

// Liveness walks back from each register's uses, so its cost follows the size of
// the answer, not registers times blocks.
func (g *Graph) Liveness(registers int) *Liveness {
	exposedIn := make([][]int, registers)
	killedIn := make([][]int, registers)
	latest := func(blocks []int, b int) bool { return len(blocks) > 0 && blocks[len(blocks)-1] == b }
	for i, n := range g.nodes {
		b := g.blockOf[i]
		for _, r := range n.Reads {
			if !latest(killedIn[r], b) && !latest(exposedIn[r], b) {
				exposedIn[r] = append(exposedIn[r], b)
			}
		}
		for _, r := range n.Kills {
			killedIn[r] = append(killedIn[r], b)
		}
	}

	l := &Liveness{graph: g, liveIn: make([][]int32, len(g.blocks)), liveOut: make([][]int32, len(g.blocks))}
	kills := slices.Repeat([]int32{None}, len(g.blocks))
	for r := range int32(registers) {
		// Registers are added in order, so a list that has this one ends with it.
		has := func(list []int32) bool { return len(list) > 0 && list[len(list)-1] == r }
		for _, b := range killedIn[r] {
			kills[b] = r
		}
		for work := exposedIn[r]; len(work) > 0; {
			b := work[len(work)-1]
			work = work[:len(work)-1]
			if has(l.liveIn[b]) {
				continue
			}
			l.liveIn[b] = append(l.liveIn[b], r)
			for _, p := range g.blocks[b].predecessors {
				if has(l.liveOut[p]) {
					continue
				}
				l.liveOut[p] = append(l.liveOut[p], r)
				if kills[p] != r {
					work = append(work, p)
				}
			}
		}
	}
	return l
}

// Before lists, in order, the registers that are live just before an instruction.
func (l *Liveness) Before(instruction int) []int32 {
	b := l.graph.blockOf[instruction]
	live := map[int32]bool{}
	for _, r := range l.liveOut[b] {
		live[r] = true
	}
	for _, n := range slices.Backward(l.graph.nodes[instruction:l.graph.blocks[b].end]) {
		for _, r := range n.Kills {
			delete(live, r)
		}
		for _, r := range n.Reads {
			live[r] = true
		}
	}
	return slices.Sorted(maps.Keys(live))
}

// EachBoundary visits the first and last instruction of each block with every
// register that is live across that edge of it.
func (l *Liveness) EachBoundary(visit func(register int32, instruction int)) {
	for b, block := range l.graph.blocks {
		for _, r := range l.liveIn[b] {
			visit(r, block.first)
		}
		for _, r := range l.liveOut[b] {
			visit(r, block.end-1)
		}
	}
}
