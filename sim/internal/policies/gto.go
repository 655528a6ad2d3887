package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterWarpScheduler("gto", func(model.Setup, model.SubCoreShape) model.WarpScheduler {
		return &greedyThenOldest{}
	})
}

// greedyThenOldest stays with one warp until it stalls, and then takes the oldest.
type greedyThenOldest struct{ last int }

func (p *greedyThenOldest) Pick(ready model.WarpSet, warps model.Warps) int {
	if !ready.Has(p.last) {
		p.last = warps.Oldest(ready)
	}
	return p.last
}
