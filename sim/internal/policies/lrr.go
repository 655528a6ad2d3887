package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterWarpScheduler("lrr", func(model.Setup, model.SubCoreShape) model.WarpScheduler {
		return &looseRoundRobin{last: -1}
	})
}

// looseRoundRobin takes the warps in turn, skipping those that are not ready.
type looseRoundRobin struct{ last int }

func (p *looseRoundRobin) Pick(ready model.WarpSet, _ model.Warps) int {
	p.last = ready.After(p.last)
	return p.last
}
