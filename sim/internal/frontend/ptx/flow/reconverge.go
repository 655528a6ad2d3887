package flow

import "slices"

// Reconvergence gives, for each instruction, the first instruction of its block's
// immediate post-dominator: where the paths from a branch meet again. It is None
// where they meet only by leaving the function. Paths that never leave, such as
// those to a trap, do not hold the others back.
//
// This is the iteration of Cooper, Harvey and Kennedy, on the reversed graph.
func (g *Graph) Reconvergence() []int {
	order := g.postorderFromExit()
	rank, dominator := make([]int, len(g.blocks)), slices.Repeat([]int{None}, len(g.blocks))
	for i, b := range order {
		rank[b] = i
	}
	exit := len(g.blocks) - 1
	dominator[exit] = exit
	common := func(a, b int) int {
		for a != b {
			if rank[a] < rank[b] {
				a = dominator[a]
			} else {
				b = dominator[b]
			}
		}
		return a
	}
	for changed := true; changed; {
		changed = false
		for _, b := range slices.Backward(order[:len(order)-1]) {
			nearest := None
			for _, s := range g.blocks[b].successors {
				switch {
				case dominator[s] == None:
				case nearest == None:
					nearest = s
				default:
					nearest = common(nearest, s)
				}
			}
			changed = changed || dominator[b] != nearest
			dominator[b] = nearest
		}
	}
	meets := slices.Repeat([]int{None}, len(g.nodes))
	for i, b := range g.blockOf {
		if dominator[b] != None {
			meets[i] = g.blocks[dominator[b]].first
		}
	}
	return meets
}

func (g *Graph) postorderFromExit() []int {
	type visit struct{ block, next int }
	var order []int
	seen := make([]bool, len(g.blocks))
	for stack := []visit{{block: len(g.blocks) - 1}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		predecessors := g.blocks[top.block].predecessors
		if top.next == len(predecessors) {
			order, stack = append(order, top.block), stack[:len(stack)-1]
			continue
		}
		p := predecessors[top.next]
		top.next++
		if !seen[p] {
			seen[p] = true
			stack = append(stack, visit{block: p})
		}
	}
	return order
}
