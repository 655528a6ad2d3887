package core

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/scheduler"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// subCore is a warp scheduler with its own warps, register banks and collectors.
// Warp i of a core belongs to sub-core i modulo their number.
type subCore struct {
	// Wanted has a bit for each pipeline that some ready warp needs.
	Wanted       uint8
	index, count uint8 // in its core
	id           uint16
	// CollectorAt is when the next collector is free, which is entry First of the ring Collectors. That is in order of time.
	First       uint8
	CollectorAt int64
	deferring   scheduler.Set
	core        *Core
	chip        *Chip
	warps       []warp // the core's, from its own first

	Policy scheduler.Policy
	View   scheduler.Warps

	Collectors []int64
	Banks      []wire.Time
	// These hold those two where they fit, beside the rest.
	fewCollectors [4]int64
	fewBanks      [4]wire.Time

	Pipelines      [pipelineCount]port
	QueuedAccesses int                   // its instructions in the load/store unit
	sharers        [pipelineCount]uint16 // the other sub-cores that use the same unit
}

// port is a sub-core's way into a pipeline.
type port struct {
	_     struct{}      `cbor:",toarray"`
	Ready scheduler.Set // the warps that wait for it
	Unit  unit
}

func (c *Core) buildSubCores(b *policy.Builder) {
	g, n := c.chip.GPU, len(c.SubCores)
	slots := (len(c.Warps) + n - 1) / n
	for i := range c.SubCores {
		s := &c.SubCores[i]
		*s = subCore{
			Policy: policy.Build(b, scheduler.Policies, "core.scheduler", g.Core.Scheduler, g.Core.SchedulerOptions, slots),
			View:   scheduler.Warps{Parked: ^scheduler.Set(0), Born: make([]int64, slots)},
			index:  uint8(i), count: uint8(n), id: uint16(c.id*n + i), core: c, chip: c.chip, warps: c.Warps[min(i, len(c.Warps)):],
		}
		s.Collectors, s.Banks = append(s.fewCollectors[:0], make([]int64, g.Core.Collectors)...), append(s.fewBanks[:0], make([]wire.Time, g.Core.RegisterBanks)...)
	}
	// With fewer units than sub-cores, neighbours share one.
	for p, name := range pipelineNames() {
		units := max(min(g.Pipelines.Units(name), n), 1)
		for i := range n {
			for other := range n {
				if other != i && other*units/n == i*units/n {
					c.SubCores[i].sharers[p] |= 1 << other
				}
			}
		}
	}
	for i := range c.Warps {
		w := &c.Warps[i]
		w.index, w.subCore, w.slot, w.firstBank = uint16(i), &c.SubCores[i%n], uint8(i/n), uint8(i/n%g.Core.RegisterBanks)
	}
}

func (s *subCore) warpAt(slot int) *warp { return &s.warps[slot*int(s.count)] }

// stand makes a warp ready.
func (s *subCore) stand(slot uint8, p pipeline) {
	bit := scheduler.Set(1) << (slot & 63)
	s.Pipelines[p%pipelineCount].Ready |= bit
	s.Wanted |= 1 << (p % pipelineCount)
	s.View.Parked &^= bit
}

// schedule issues from one warp, if one can, and returns when to look again if no warp wakes before.
func (s *subCore) schedule(now int64) int64 {
	var candidates scheduler.Set
	for rest := s.Wanted; rest != 0; rest &= rest - 1 {
		p := &s.Pipelines[bits.TrailingZeros8(rest)%pipelineCount]
		ready := p.Ready
		if p.Unit.AcceptAt > now {
			ready = 0
		}
		candidates |= ready
	}
	if candidates != 0 && s.CollectorAt <= now {
		if slot := s.Policy.Pick(candidates, &s.View); slot != scheduler.None {
			s.issueFrom(s.warpAt(slot), now)
		}
	}
	next := int64(wire.Never)
	for rest := s.Wanted; rest != 0; rest &= rest - 1 {
		next = min(next, s.Pipelines[bits.TrailingZeros8(rest)%pipelineCount].Unit.AcceptAt)
	}
	return max(next, s.CollectorAt, now+1)
}
