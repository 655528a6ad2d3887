package core

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/scheduler"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

const wheelCycles = 64

// subCore is a warp scheduler with its own warps, register banks and collectors.
// Warp i of a core belongs to sub-core i modulo their number.
type subCore struct {
	// Wanted has a bit for each pipeline that some ready warp needs, and Ready has those warps.
	Wanted uint8
	index  uint8
	units  [pipelineCount]uint16
	Ready  [pipelineCount]scheduler.Set
	// Sleepers is a timing wheel of the warps that wake in each cycle; Sleeping marks its entries that are in use.
	Sleeping  uint64
	deferring scheduler.Set

	Collectors []int64 // when each is free, earliest first
	Banks      []wire.Time
	// These hold those two where they fit, beside the rest.
	fewCollectors  [4]int64
	fewBanks       [2]wire.Time
	portTime       wire.Time
	QueuedAccesses int   // its instructions in the load/store unit
	AccessRoomAt   int64 // when that queue last stopped being full

	Policy   scheduler.Policy
	View     scheduler.Warps
	Sleepers [wheelCycles]scheduler.Set
}

func (c *Core) buildSubCores(b *policy.Builder) {
	n := c.config.SubCores
	slots := (len(c.Warps) + n - 1) / n
	c.SubCores, c.IssueAt = make([]subCore, n), append(c.fewIssueAt[:0], slices.Repeat([]int64{wire.Never}, n)...)
	for i := range c.SubCores {
		c.SubCores[i] = subCore{
			Policy:   policy.Build(b, scheduler.Policies, "core.scheduler", c.config.Scheduler, c.config.SchedulerOptions, slots),
			View:     scheduler.Warps{Parked: ^scheduler.Set(0), Born: make([]int64, slots)},
			index:    uint8(i),
			portTime: wire.At(1) / wire.Time(c.config.RegisterBankPorts),
		}
		s := &c.SubCores[i]
		s.Collectors, s.Banks = append(s.fewCollectors[:0], make([]int64, c.config.Collectors)...), append(s.fewBanks[:0], make([]wire.Time, c.config.RegisterBanks)...)
	}
	// With fewer units than sub-cores, neighbours share one.
	for p, name := range pipelineNames() {
		units := max(min(c.chip.GPU.Pipelines.Units(name), n), 1)
		for i := range c.SubCores {
			c.SubCores[i].units[p] = uint16(len(c.Units) + i*units/n)
		}
		c.Units = append(c.Units, make([]unit, units)...)
	}
	for i := range c.Warps {
		w := &c.Warps[i]
		w.index, w.subCore, w.slot = uint16(i), &c.SubCores[i%n], uint8(i/n)
	}
}

func (c *Core) warpAt(s *subCore, slot int) *warp { return &c.Warps[slot*len(c.SubCores)+int(s.index)] }

// sleep makes a warp ready at its ReadyAt, which is after now.
func (c *Core) sleep(w *warp, now int64) {
	s, at := w.subCore, min(w.ReadyAt, now+wheelCycles-1)
	s.Sleepers[at&(wheelCycles-1)] |= 1 << (w.slot & 63)
	s.Sleeping |= 1 << (at & (wheelCycles - 1))
	c.IssueAt[s.index] = min(c.IssueAt[s.index], at)
}

// stand makes a warp ready.
func (w *warp) stand() {
	s, bit := w.subCore, scheduler.Set(1)<<(w.slot&63)
	s.Ready[w.Pipeline] |= bit
	s.Wanted |= 1 << w.Pipeline
	s.View.Parked &^= bit
}

func (c *Core) wake(s *subCore, now int64) {
	woken := s.Sleepers[now&(wheelCycles-1)]
	s.Sleepers[now&(wheelCycles-1)] = 0
	s.Sleeping &^= 1 << (now & (wheelCycles - 1))
	for ; woken != 0; woken &= woken - 1 {
		if w := c.warpAt(s, bits.TrailingZeros64(uint64(woken))); w.ReadyAt > now {
			c.sleep(w, now)
		} else {
			w.stand()
		}
	}
}

// schedule issues from one warp, if one can, and works out when to look again.
func (c *Core) schedule(s *subCore, now int64) {
	if s.Sleeping>>(now&(wheelCycles-1))&1 != 0 {
		c.wake(s, now)
	}
	var candidates scheduler.Set
	for rest := s.Wanted; rest != 0; rest &= rest - 1 {
		if p := pipeline(bits.TrailingZeros8(rest)); c.acceptsAt(s, p) <= now {
			candidates |= s.Ready[p]
		}
	}
	if candidates != 0 {
		if slot := s.Policy.Pick(candidates, &s.View); slot != scheduler.None {
			w := c.warpAt(s, slot)
			if s.Ready[w.Pipeline] &^= 1 << (slot & 63); s.Ready[w.Pipeline] == 0 {
				s.Wanted &^= 1 << w.Pipeline
			}
			c.issueFrom(w, now)
		}
	}

	next := int64(wire.Never)
	if s.Sleeping != 0 {
		next = now + 1 + int64(bits.TrailingZeros64(bits.RotateLeft64(s.Sleeping, -int((now+1)&(wheelCycles-1)))))
	}
	for rest := s.Wanted; rest != 0 && next > now+1; rest &= rest - 1 {
		next = min(next, c.acceptsAt(s, pipeline(bits.TrailingZeros8(rest))))
	}
	c.IssueAt[s.index] = max(next, now+1)
}
