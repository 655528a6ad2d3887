package scheduler

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

func init() { Policies.Register("gto", func(*policy.Setup, int) Policy { return &greedyThenOldest{} }) }

// greedyThenOldest stays with one warp until it stalls, and then takes the oldest.
type greedyThenOldest struct{ Last int }

func (p *greedyThenOldest) Pick(ready Set, warps *Warps) int {
	if !ready.Has(p.Last) {
		p.Last = warps.Oldest(ready)
	}
	return p.Last
}
