package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterWarpScheduler("two_level", func(s model.Setup, _ model.SubCoreShape) model.WarpScheduler {
		return &twoLevel{
			last:       -1,
			promoted:   -1,
			size:       s.Int("active_warps", 6, 1, 64),
			timeSlice:  s.Int("time_slice", 4096, 1, 1<<30),
			promotions: s.Counter("promotions"),
		}
	})
}

// twoLevel issues round-robin from a small active set (Gebhart et al., ISCA 2011). A warp
// leaves the set when it starts a long wait, and a ready one takes its place.
type twoLevel struct {
	active         model.WarpSet
	last, promoted int
	picks          int

	size, timeSlice int
	promotions      *model.Counter
}

func (p *twoLevel) Pick(ready model.WarpSet, warps model.Warps) int {
	p.active &^= warps.Parked()

	// Without a time slice, warps that spin on a flag could keep out the one that would set it.
	p.picks++
	if p.picks >= p.timeSlice {
		p.active = 0
		p.picks = 0
	}

	for p.active.Count() < p.size && ready&^p.active != 0 {
		p.promoted = (ready &^ p.active).After(p.promoted)
		p.active |= 1 << p.promoted
		p.promotions.Add(1)
	}
	if ready&p.active == 0 {
		return model.None
	}
	p.last = (ready & p.active).After(p.last)
	return p.last
}
