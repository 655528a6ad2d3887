package core

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// route is the cache that a sector goes through.
type route uint32

const (
	dataCache route = iota
	constantCache
	textureCache
	uncached
	writeBack // of a dirty line: nobody waits for it
)

// loadStore is the core's load/store unit. It takes instructions in order, and a
// cache's latency is added when a sector ends, whether it hit or missed.
type loadStore struct {
	Queue    wire.Queue[queuedAccess]
	Sectors  wire.Queue[sector] // those of the queue's accesses, in the same order
	FreeAt   int64
	Blocked  cache.Blockage
	Accesses []access
	Free     []uint32
	Caches   [uncached]cache.Cache

	latency [uncached + 1]int64
}

func newLoadStore(b *policy.Builder, g *config.GPU) loadStore {
	// An access spends its first cycle getting to the unit.
	after := func(c *config.Cache) int64 { return int64(c.Latency) - 1 }
	return loadStore{
		Caches: [...]cache.Cache{
			dataCache:     cache.New(b, "l1", &g.L1.Cache, g.L1.Size),
			constantCache: cache.New(b, "constant_cache", &g.ConstantCache.Cache, g.ConstantCache.Size),
			textureCache:  cache.New(b, "texture_cache", &g.TextureCache.Cache, g.TextureCache.Size),
		},
		latency: [...]int64{after(&g.L1.Cache), after(&g.ConstantCache.Cache), after(&g.TextureCache.Cache), after(&g.L1.Cache)},
	}
}

func (u *loadStore) newAccess() uint32 {
	if last := len(u.Free) - 1; last >= 0 {
		id := u.Free[last]
		u.Free = u.Free[:last]
		return id
	}
	u.Accesses = append(u.Accesses, access{})
	return uint32(len(u.Accesses) - 1)
}

func (c *Core) routeOf(a *exec.Access) route {
	switch g := c.chip.GPU; {
	case a.Space == ptx.Const:
		return constantCache
	case a.SkipsL1:
		return uncached
	case a.ReadOnly && g.TextureCache.Size > 0:
		return textureCache
	case a.Space != ptx.Local && !a.ReadOnly && !g.L1.CachesGlobal:
		return uncached
	default:
		return dataCache
	}
}

// runLoadStore works on the first instruction of the queue for a cycle, and returns when there is more to do.
// If the unit is blocked, a reply or room in the crossbar wakes it.
func (c *Core) runLoadStore(now int64) int64 {
	u := &c.LoadStore
	if u.Queue.Len() == 0 {
		return wire.Never
	}
	a := u.Queue.Front()
	switch {
	case now < max(u.FreeAt, a.ReadyAt):
		return max(u.FreeAt, a.ReadyAt)
	case a.Passes > 0:
		u.FreeAt = now + int64(a.Passes)
		a.Passes, u.Accesses[a.ID].EndAt = 0, u.FreeAt+int64(a.Latency)-2
	default:
		if c.sendSectors(a, now); u.Blocked.Active && u.FreeAt <= now {
			return wire.Never
		}
	}
	if a.Unsent == 0 {
		s := &c.chip.subCores[a.SubCore]
		if s.QueuedAccesses == c.chip.config.LoadStoreQueue {
			s.Pipelines[loadStorePipeline].Unit.AcceptAt = now
			c.chip.Agenda.SubCores.Wake(int(s.id), now)
		}
		s.QueuedAccesses--
		c.advance(a.ID, now, 0)
		if u.Queue.Pop(); u.Queue.Len() == 0 {
			return wire.Never
		}
	}
	return max(now+1, u.FreeAt, u.Queue.Front().ReadyAt)
}

// sendSectors looks up sectors in order until two need the same bank.
func (c *Core) sendSectors(a *queuedAccess, now int64) {
	u, bankMask, counters := &c.LoadStore, uint64(c.chip.GPU.L1.Banks-1), c.countersOf(a)
	for busy := uint64(0); a.Unsent > 0; a.Unsent-- {
		s := u.Sectors.Front()
		bank := uint64(1) << (s.Address / config.SectorBytes & bankMask & 63)
		if busy&bank != 0 {
			return
		}
		if !c.lookUp(a, s, counters, now) {
			u.Blocked.Begin(now)
			return
		}
		u.Blocked.End(now, counters)
		u.Sectors.Pop()
		busy, u.FreeAt = busy|bank, now+1
	}
}

func (c *Core) countersOf(a *queuedAccess) *stats.Cache {
	switch counters := &c.chip.Counters[a.Origin.Kernel]; a.Route {
	case constantCache:
		return &counters.Constant
	case textureCache:
		return &counters.Texture
	default:
		return &counters.L1
	}
}

// lookUp starts one sector, and reports whether it could.
func (c *Core) lookUp(a *queuedAccess, s *sector, counters *stats.Cache, now int64) bool {
	hasRoom := c.chip.Requests.HasRoom(c.id)
	if a.Route == uncached {
		if hasRoom {
			c.request(s.Address, s.Bytes, &a.Origin, uncached, a.ID)
		}
		return hasRoom
	}
	if a.Origin.Kind == exec.Store {
		return hasRoom && c.write(a, s, counters, now)
	}
	through := &c.LoadStore.Caches[a.Route]
	switch outcome, mshr := through.Read(s.Address, &a.Origin, wire.Ticket(a.ID), hasRoom, false, counters); outcome {
	case cache.Blocked:
		return false
	case cache.Hit:
		c.advance(a.ID, now, c.LoadStore.latency[a.Route])
	case cache.Miss, cache.Bypassed:
		c.request(s.Address, 0, &a.Origin, a.Route, mshr)
		if through.Evicted.Dirty != 0 {
			c.writeBackEvicted(through, &a.Origin)
		}
	case cache.Pending:
	}
	return true
}

func (c *Core) writeMode(s *sector) cache.WriteMode {
	switch l1 := &c.chip.GPU.L1; {
	case s.Local && l1.LocalWriteBack:
		return cache.Allocate | cache.KeepDirty
	case l1.WritePolicy == config.WriteEvict:
		return cache.Invalidate
	case l1.WriteAllocate:
		return cache.Allocate
	default:
		return 0
	}
}

func (c *Core) write(a *queuedAccess, s *sector, counters *stats.Cache, now int64) bool {
	through, mode := &c.LoadStore.Caches[dataCache], c.writeMode(s)
	switch outcome := through.Write(s.Address, s.Bytes, &a.Origin, mode, counters); {
	case outcome == cache.Blocked:
		return false
	case mode&cache.KeepDirty != 0 && outcome != cache.Bypassed:
		c.advance(a.ID, now, c.LoadStore.latency[dataCache])
	default:
		c.request(s.Address, s.Bytes, &a.Origin, uncached, a.ID)
	}
	if through.Evicted.Dirty != 0 {
		c.writeBackEvicted(through, &a.Origin)
	}
	return true
}

// writeBackEvicted may overfill the crossbar's input by one line, rather than leave an eviction half done.
func (c *Core) writeBackEvicted(from *cache.Cache, cause *wire.Origin) {
	by := *cause
	by.Kind = exec.Store
	for i := range lanes.Each(uint32(from.Evicted.Dirty)) {
		c.request(from.Evicted.SectorAddress(i), math.MaxUint32, &by, writeBack, 0)
	}
	from.Evicted.Dirty = 0
}
