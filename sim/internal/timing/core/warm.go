package core

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Beyond is what lies behind a core's caches while they are warmed.
type Beyond interface {
	Warm(address uint64, written uint32, by *wire.Origin)
}

// Warm passes an access of a functional warp through the tags of an idle core's caches, in no time.
func (c *Core) Warm(k *Kernel, slot int, pc exec.PC, touches []exec.Touch, beyond Beyond) {
	if c.Tenancy.Kernel != k.ID {
		c.repartition(k)
		c.Tenancy.Kernel = k.ID
	}
	spec, co := k.code[pc].Access, &c.chip.coalescer
	by := wire.Origin{PC: pc, Core: uint16(c.id), Warp: uint16(slot), Kind: spec.Kind}
	co.sectors = co.sectors[:0]
	for i := range touches {
		t := &touches[i]
		var addresses exec.AddressView
		var bySpace spaces
		k.context.ViewTouch(t, &addresses)
		bySpace.sort(&addresses, t.Space, t.Mask)
		c.gatherSectors(k, slot, &addresses, &bySpace, spec.Kind == exec.Atomic)
	}
	if len(touches) > 1 && spec.Kind != exec.Atomic {
		co.merge()
	}
	for i := range co.sectors {
		c.warmSector(c.routeOf(spec), &co.sectors[i], &by, beyond)
	}
}

func (c *Core) warmSector(r route, s *sector, by *wire.Origin, beyond Beyond) {
	if r == uncached {
		beyond.Warm(s.Address, s.Bytes, by)
		return
	}
	var uncounted stats.Cache
	through := &c.LoadStore.Caches[r]
	if by.Kind == exec.Store {
		through = &c.LoadStore.Caches[dataCache]
		mode := c.writeMode(s)
		if through.Write(s.Address, s.Bytes, by, mode, &uncounted) == cache.Bypassed || mode&cache.KeepDirty == 0 {
			beyond.Warm(s.Address, s.Bytes, by)
		}
	} else if through.Fetch(s.Address, by, false) != cache.Hit {
		beyond.Warm(s.Address, 0, by)
	}
	for i := range lanes.Each(uint32(through.Evicted.Dirty)) {
		beyond.Warm(through.Evicted.SectorAddress(i), math.MaxUint32, &wire.Origin{PC: by.PC, Core: by.Core, Warp: by.Warp, Kind: exec.Store})
	}
	through.Evicted.Dirty = 0
}

// Forget empties the caches of an idle core.
func (c *Core) Forget() {
	for i := range c.LoadStore.Caches {
		c.LoadStore.Caches[i].Reset(c.LoadStore.Caches[i].Ways)
	}
}
