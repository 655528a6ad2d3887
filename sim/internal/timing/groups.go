package timing

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/timing/dispatch"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// The blocks of a cluster reach into each other's shared memory sooner than an epoch ends. So while any kernel has
// clusters, what a host thread takes is a whole group of SMs, which it runs a cycle at a time, in order of their numbers.
// That order too is the same on any number of threads, and wherever a step ends.

// formGroups lists the SMs of each group, and introduces them to each other.
func (e *Engine) formGroups() {
	e.groups = make([][]int, max(e.gpu.Cluster.Groups, 1))
	for id, s := range e.SMs {
		group := e.gpu.GroupOf(id)
		e.groups[group] = append(e.groups[group], id)
		s.SetNeighbours(e.SMs)
	}
}

func (e *Engine) hasClusters() bool {
	return slices.ContainsFunc(e.Dispatcher.Kernels, func(k *dispatch.Kernel) bool { return k.Clustered() })
}

// runGroups is runSMs while there are clusters.
func (e *Engine) runGroups(step sm.Step, end int64, whileOccupied bool) (ticks int) {
	p := &e.smPhase
	p.due = p.due[:0]
	var due [][]int
	for _, group := range e.groups {
		if slices.ContainsFunc(group, func(id int) bool { return p.nextAt[id] < end || p.hasMail[id] }) {
			due = append(due, group)
			p.due = append(p.due, group...)
		}
	}
	e.pool.Run(e.threadsFor(p.lastTicks), len(due), func(worker, task int) {
		own := step
		own.Worker = worker
		e.runGroup(due[task], own, end, whileOccupied)
	})
	return p.sumTicks()
}

func (e *Engine) runGroup(group []int, step sm.Step, end int64, whileOccupied bool) {
	stops := func(s *sm.SM) bool { return whileOccupied && !s.Occupied() }
	reached := make([]int64, len(group))
	for i, id := range group {
		e.enterSM(id, step.Worker)
		e.smPhase.ticks[id] = 0
		reached[i] = e.Cycle
	}

	for faulted := false; !faulted; {
		now := int64(wire.Never)
		for _, id := range group {
			if s := e.SMs[id]; !stops(s) {
				now = min(now, s.NextAt())
			}
		}
		if now >= end {
			break
		}
		for i, id := range group {
			if s := e.SMs[id]; !stops(s) && s.NextAt() == now {
				s.Run(step, now+1)
				reached[i] = now + 1
				e.smPhase.ticks[id]++
				faulted = faulted || s.News.Faulted
			}
		}
	}

	for i, id := range group {
		if !stops(e.SMs[id]) {
			reached[i] = end
		}
		e.leaveSM(id, reached[i])
	}
}
