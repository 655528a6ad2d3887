package scheduler

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

func init() {
	Policies.Register("lrr", func(*policy.Setup, int) Policy { return &looseRoundRobin{Last: -1} })
}

// looseRoundRobin takes the warps in turn, skipping those that are not ready.
type looseRoundRobin struct{ Last int }

func (p *looseRoundRobin) Pick(ready Set, _ *Warps) int {
	p.Last = ready.After(p.Last)
	return p.Last
}
