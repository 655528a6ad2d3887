package assembler

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/program"
)

const (
	// mostCandidates and mostPassedAccesses keep the time to schedule a region linear.
	mostCandidates, mostPassedAccesses = 128, 64
	// extraRegisters are added to the budget whenever it proves too small. The real assembler has found some way to do with it.
	extraRegisters = 4
	// freeRegisters can be used without lowering any GPU's occupancy, and reservedRegisters are not for values.
	freeRegisters, reservedRegisters = 32, 4
)

// expectedLatency is what the assembler assumes. Like a binary, its schedule does not change with the GPU's latencies.
func expectedLatency(o *operation) int {
	switch o.Class {
	case program.Memory:
		if space := o.access.Access.Space; space == ptx.Shared || space == ptx.Const {
			return 28
		}
		return 300
	case program.IntDiv, program.FloatDiv, program.FloatRoot, program.DoubleDiv, program.DoubleRoot:
		return 100
	case program.Tensor, program.FloatTensor, program.DoubleTensor, program.Shuffle, program.SpecialRegister:
		return 28
	case program.Approximate, program.Convert, program.DoubleConvert, program.NarrowConvert, program.BitCount, program.Guard, program.DoubleCompare:
		return 14
	case program.DoubleAdd, program.DoubleMul, program.DoubleFma, program.DoubleMinMax:
		return 8
	default:
		return 4
	}
}

// schedule reorders each region so that long operations start early, as far as there are registers for their results.
func (k *kernel) schedule(regions [][]operation) {
	live := k.findLiveness(regions)
	for i, operations := range regions {
		if len(operations) > 2 {
			s := scheduler{kernel: k, operations: operations, nodes: make([]node, len(operations))}
			s.link()
			s.countRegisters(live.in[i], live.out[i])
			regions[i] = s.run()
		}
	}
}

// scheduler is a list scheduler for one region.
type scheduler struct {
	*kernel
	operations    []operation
	nodes         []node
	inUse, budget int
	// ready has the operations that wait for no other, in the PTX's order.
	ready []int
	cycle int
	// keepsOrder is for a region with matrix products, among which its author has spread the loads.
	// By height they would all come first and the copies last, and the tensor cores would stand idle during both.
	keepsOrder bool
}

// contents is what a value holds from one write to the next. A loop's sum needs no registers between its first read and its last write.
type contents struct {
	registers int
	// readersLeft counts the operations that have yet to read it, and one more if it outlives the region.
	readersLeft int
	isLive      bool
}

// node is an operation in the graph of dependences.
type node struct {
	successors    []edge
	reads, writes []*contents
	// waitingFor counts its predecessors that have not been placed.
	waitingFor int
	// height is the longest path from it to the end of the region, and readyAt the cycle in which its operands are there.
	height, readyAt int
}

type edge struct{ to, latency int }

func (s *scheduler) order(from, to, latency int) {
	if from != to {
		s.nodes[from].successors = append(s.nodes[from].successors, edge{to, latency})
		s.nodes[to].waitingFor++
	}
}

// link finds what has to come after what, and then each operation's height.
func (s *scheduler) link() {
	writer, readers := map[Value]int{}, map[Value][]int{}
	var accesses []int
	afterBarrier := 0
	for i := range s.operations {
		o := &s.operations[i]
		for _, r := range o.Reads {
			if from, written := writer[r]; written {
				s.order(from, i, expectedLatency(&s.operations[from]))
			}
			readers[r] = append(readers[r], i)
		}
		for _, w := range o.Writes {
			if from, written := writer[w]; written {
				s.order(from, i, 0)
			}
			for _, reader := range readers[w] {
				s.order(reader, i, 0)
			}
			writer[w], readers[w] = i, nil
		}
		if o.access != nil {
			s.linkAccess(accesses, i)
			accesses = append(accesses, i)
		}
		if afterBarrier > 0 {
			s.order(afterBarrier-1, i, 0)
		}
		if o.isBarrier {
			for earlier := afterBarrier; earlier < i; earlier++ {
				s.order(earlier, i, 0)
			}
			afterBarrier, accesses = i+1, nil
		}
	}
	for i, n := range slices.Backward(s.nodes) {
		s.nodes[i].height = expectedLatency(&s.operations[i])
		if o := &s.operations[i]; len(o.Writes) == 0 {
			s.nodes[i].height = 1
		}
		for _, e := range n.successors {
			s.nodes[i].height = max(s.nodes[i].height, e.latency+s.nodes[e.to].height)
		}
	}
}

// linkAccess keeps the loads of a space in order, and its stores, and lets one kind pass the other only where they cannot overlap.
func (s *scheduler) linkAccess(accesses []int, later int) {
	b, followsItsLike := s.operations[later].access, false
	for i, earlier := range slices.Backward(accesses) {
		if len(accesses)-i > mostPassedAccesses {
			s.order(earlier, later, 0)
			return
		}
		a := s.operations[earlier].access
		isLike := a.Access.Kind == b.Access.Kind && a.Access.Space == b.Access.Space
		eitherWrites := a.Access.Kind != exec.Load || b.Access.Kind != exec.Load || a.Async.Copies || b.Async.Copies
		if isLike && !followsItsLike || !isLike && eitherWrites && s.mayOverlap(a, b) {
			s.order(earlier, later, 0)
		}
		followsItsLike = followsItsLike || isLike
	}
}

func (s *scheduler) countRegisters(liveIn, liveOut []Value) {
	current := map[Value]*contents{}
	contentsOf := func(v Value) *contents {
		if current[v] == nil {
			current[v] = &contents{registers: s.registersOf(v)}
		}
		return current[v]
	}
	for _, v := range liveIn {
		contentsOf(v).isLive = true
		s.inUse += s.registersOf(v)
	}
	for i := range s.operations {
		o, n := &s.operations[i], &s.nodes[i]
		for _, r := range o.Reads {
			n.reads = append(n.reads, contentsOf(r))
			contentsOf(r).readersLeft++
		}
		for _, w := range o.Writes {
			if !o.isConditional {
				delete(current, w)
			}
			n.writes = append(n.writes, contentsOf(w))
		}
	}
	for _, v := range liveOut {
		contentsOf(v).readersLeft++
	}
}

func (s *scheduler) run() []operation {
	s.keepsOrder = slices.ContainsFunc(s.operations, func(o operation) bool { return o.Class.IsTensor() })
	s.budget = max(s.options.Registers, freeRegisters) - reservedRegisters
	for i := range s.nodes {
		if s.nodes[i].waitingFor == 0 {
			s.ready = append(s.ready, i)
		}
	}
	scheduled := make([]operation, 0, len(s.operations))
	for len(s.ready) > 0 {
		at := s.choose()
		next := s.ready[at]
		s.ready = slices.Delete(s.ready, at, at+1)
		s.place(next)
		scheduled = append(scheduled, s.operations[next])
	}
	return scheduled
}

// choose picks the ready operation that can start soonest, and among those the highest, if there are registers for it.
// If there are none for any, it falls back on the PTX's order.
func (s *scheduler) choose() (best int) {
	found := false
	for at, i := range s.ready[:min(len(s.ready), mostCandidates)] {
		if found && !s.isBetter(&s.nodes[i], &s.nodes[s.ready[best]]) {
			continue
		}
		if growth := s.nodes[i].growth(); growth <= 0 || s.inUse+growth <= s.budget {
			best, found = at, true
		}
	}
	if !found {
		s.budget = s.inUse + extraRegisters
	}
	return best
}

func (s *scheduler) isBetter(a, b *node) bool {
	aStarts, bStarts := max(a.readyAt, s.cycle), max(b.readyAt, s.cycle)
	return aStarts < bStarts || aStarts == bStarts && !s.keepsOrder && a.height > b.height
}

// growth is how many more registers are in use after an operation than before it.
func (n *node) growth() (growth int) {
	for _, w := range n.writes {
		if !w.isLive {
			growth += w.registers
		}
	}
	for _, r := range n.reads {
		if r.readersLeft == 1 && r.isLive {
			growth -= r.registers
		}
	}
	return growth
}

func (s *scheduler) place(i int) {
	n := &s.nodes[i]
	s.cycle = max(s.cycle, n.readyAt)
	for _, e := range n.successors {
		next := &s.nodes[e.to]
		next.waitingFor--
		next.readyAt = max(next.readyAt, s.cycle+e.latency)
		if next.waitingFor == 0 {
			at, _ := slices.BinarySearch(s.ready, e.to)
			s.ready = slices.Insert(s.ready, at, e.to)
		}
	}
	s.cycle++
	for _, r := range n.reads {
		r.readersLeft--
		if r.readersLeft == 0 && r.isLive {
			r.isLive = false
			s.inUse -= r.registers
		}
	}
	for _, w := range n.writes {
		if w.readersLeft > 0 && !w.isLive {
			w.isLive = true
			s.inUse += w.registers
		}
	}
}
