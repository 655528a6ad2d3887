package scheduler

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/timing/policy"
)

func init() {
	Policies.Register("two_level", func(setup *policy.Setup, _ int) Policy {
		return &twoLevel{
			Last:       -1,
			Promoted:   -1,
			size:       setup.Int("active_warps", 6, 1, 64),
			timeSlice:  setup.Int("time_slice", 4096, 1, 1<<30),
			promotions: setup.Counter("promotions"),
		}
	})
}

// twoLevel issues round-robin from a small active set (Gebhart et al., ISCA 2011). A warp
// leaves the set when it starts a long wait, and a ready one takes its place.
type twoLevel struct {
	Active         Set
	Last, Promoted int
	Picks          int

	size, timeSlice int
	promotions      *int64
}

func (p *twoLevel) Pick(ready Set, warps *Warps) int {
	p.Active &^= warps.Parked
	// Without a time slice, warps that spin on a flag could keep out the one that would set it.
	if p.Picks++; p.Picks >= p.timeSlice {
		p.Active, p.Picks = 0, 0
	}
	for bits.OnesCount64(uint64(p.Active)) < p.size && ready&^p.Active != 0 {
		p.Promoted = (ready &^ p.Active).After(p.Promoted)
		p.Active |= 1 << p.Promoted
		*p.promotions++
	}
	if ready&p.Active == 0 {
		return None
	}
	p.Last = (ready & p.Active).After(p.Last)
	return p.Last
}
