package sample

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim"
)

// Profile is a run's launches, and which parts of them are to be estimated.
type Profile struct {
	Basis Basis
	// Obstacle says why the run cannot be sampled, if it cannot.
	Obstacle string

	choice     sim.Options // what a run with the same options would time
	all        []Unit      // whole, in order
	chosen     []bool
	launches   map[string]int // so far, by name
	overlapsTo int
	positions  map[sim.Point]int64 // of the points inside launches
}

// NewProfile returns an empty profile. The choice must have no point in cycles.
func NewProfile(b Basis, choice *sim.Options) *Profile {
	return &Profile{Basis: b, choice: *choice, launches: map[string]int{}, positions: map[sim.Point]int64{}}
}

func (p *Profile) end() int64 {
	if len(p.all) == 0 {
		return 0
	}
	return p.all[len(p.all)-1].End
}

// Add takes the next launch, in the order in which they ran.
func (p *Profile) Add(k *sim.KernelStats) {
	switch {
	case k.Profile == nil:
		p.Obstacle = fmt.Sprintf("launch %d was not profiled", k.ID)
		return
	case k.Parent != 0:
		p.Obstacle = "its kernels launch others"
	}
	p.launches[k.Name]++
	nth, start := p.launches[k.Name], p.end()
	for _, r := range p.choice.Regions {
		p.place(r.From, k, nth, start)
		p.place(r.To, k, nth, start)
	}
	chosen := p.choice.Kernels.Includes(k.ID, k.Name, nth) && p.choice.Ranges.IncludesAny(k.Profile.Ranges)
	if u, last := p.Basis.describe(k, start, nth == 1), len(p.all)-1; k.ID <= p.overlapsTo && chosen == p.chosen[last] {
		p.all[last].join(&u)
	} else {
		p.all, p.chosen = append(p.all, u), append(p.chosen, chosen)
	}
	p.overlapsTo = max(p.overlapsTo, k.Profile.OverlapsUpTo)
}

// place notes where a point is, if it is in a launch. Blocks are taken to be alike.
func (p *Profile) place(point sim.Point, k *sim.KernelStats, nth int, start int64) {
	if point.ID != k.ID && (point.Nth != nth || !sim.NewNamePattern(point.Name).Matches(k.Name)) {
		return
	}
	if _, placed := p.positions[point]; placed {
		return // a pattern stands for the first launch that it matches
	}
	offset := float64(point.Count)
	if point.Unit == sim.Blocks {
		offset *= float64(k.ThreadInsts) / (float64(k.Grid[0]) * float64(k.Grid[1]) * float64(k.Grid[2]))
	}
	p.positions[point] = start + int64(min(offset, float64(k.ThreadInsts)))
}

// position is a point's, in thread instructions. One that was never reached is beyond the end.
func (p *Profile) position(point sim.Point, otherwise int64) int64 {
	switch at, found := p.positions[point]; {
	case point == sim.Point{}:
		return otherwise
	case found:
		return at
	case point.ID == 0 && point.Name == "":
		return point.Count
	default:
		return math.MaxInt64
	}
}

// units returns those to be estimated. A launch is cut where a region ends inside it; overlapping ones go by their middle.
func (p *Profile) units() (units []*Unit) {
	regions := p.choice.Regions
	if len(regions) == 0 {
		regions = []sim.Region{{}}
	}
	done := int64(0)
	for _, r := range regions {
		from, to := max(p.position(r.From, 0), done), p.position(r.To, math.MaxInt64)
		done = max(from, to)
		for i := range p.all {
			switch u := &p.all[i]; {
			case !p.chosen[i] || u.End <= from || u.Start >= to:
			case u.Start >= from && u.End <= to:
				units = append(units, u)
			case u.First == u.Last:
				units = append(units, p.Basis.cut(*u, from, to))
			case from <= (u.Start+u.End)/2 && (u.Start+u.End)/2 < to:
				units = append(units, u)
			}
		}
	}
	return units
}

func (b *Basis) cut(u Unit, from, to int64) *Unit {
	u.Start, u.End = max(u.Start, from), min(u.End, to)
	u.cost = cmp.Or((u.cost-b.LaunchLatency)*u.part(), 1)
	if u.symbol += fmt.Sprint(" from ", u.Start); u.Start == u.LaunchStart {
		u.cost += b.LaunchLatency
	}
	return &u
}

// index is the place in the run of a unit's launches.
func (p *Profile) index(u *Unit) int {
	i, _ := slices.BinarySearchFunc(p.all, u.First, func(other Unit, first int) int { return other.First - first })
	return i
}

// warmUp is how many thread instructions before a unit should warm a cache: enough to have filled it twice, but at most a limit.
func (p *Profile) warmUp(u *Unit, cacheBytes float64, limit int64) int64 {
	wanted, at := 2*cacheBytes, u.Start
	for i := p.index(u); i >= 0 && wanted > 0 && u.Start-at < limit; i-- {
		perInst := float64(p.all[i].FootprintBytes) / float64(max(p.all[i].insts(), 1))
		taken := min(float64(at-p.all[i].Start), math.Ceil(wanted/max(perInst, 1e-12)))
		wanted, at = wanted-taken*perInst, at-int64(taken)
	}
	return min(u.Start-at, limit)
}
