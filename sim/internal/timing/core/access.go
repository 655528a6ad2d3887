package core

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// localBase is where local memory lies among the addresses that the caches see.
const localBase = 1 << 40

// access is a memory instruction in flight.
type access struct {
	_      struct{} `cbor:",toarray"`
	Origin wire.Origin
	Route  route
	// Passes is the cycles that it holds the unit without using a cache, and Latency what it takes after them.
	Passes, Latency int32
	Unsent          int32 // sectors
	// Pending counts its sectors that have not ended, and one more until it leaves the unit's queue.
	Pending int32
	ReadyAt int64
	EndAt   int64
}

// enqueue hands an instruction to the load/store unit, and returns its access. Only a composite one has executed yet.
func (c *Core) enqueue(w *warp, pc isa.PC, readyAt int64) uint32 {
	u, in := &c.LoadStore, &w.kernel.code[pc]
	id := u.newAccess()
	a := &u.Accesses[id]
	*a = access{}
	a.Origin.Tag, a.Origin.PC, a.Origin.Core, a.Origin.Warp, a.Origin.Kernel = id, pc, uint16(c.id), w.index, w.kernel.Slot
	a.Pending, a.ReadyAt = 1, readyAt
	if cl := &c.chip.classes[in.Class]; in.Class != isa.Memory {
		a.Passes, a.Latency = int32(cl.interval.Cycle()), int32(cl.latency)
	} else {
		c.split(w, in, a)
	}
	*u.Queue.Push() = id
	w.subCore.QueuedAccesses++
	w.Accesses++
	c.Blocks[w.Block].Pending++
	c.reserve(w, in, wire.Never, true)
	return id
}

// split works out the passes and the sectors of a load, a store or an atomic.
func (c *Core) split(w *warp, in *isa.Inst, a *access) {
	co, context, spec := &c.chip.coalescer, w.kernel.context, in.Access
	a.Origin.Kind, a.Route, co.sectors = spec.Kind, c.routeOf(spec), co.sectors[:0]
	usesGlobal := false
	if in.Composite {
		for i := range context.Touches {
			t := &context.Touches[i]
			co.addresses = t.Addresses
			usesGlobal = c.coalesce(w, a, t.Space, t.Size, t.Mask) || usesGlobal
		}
		if spec.Kind != isa.Atomic {
			co.merge()
		}
	} else {
		member := w.block.Member(int(w.InBlock))
		context.Addresses(spec, member, &co.addresses)
		usesGlobal = c.coalesce(w, a, spec.Space, spec.Size, context.Enabled(in, member))
	}

	global := 0
	for _, s := range co.sectors {
		if *c.LoadStore.Sectors.Push() = s; !s.Local {
			global++
		}
	}
	counters := &c.chip.Counters[w.kernel.Slot]
	switch {
	case !usesGlobal:
	case spec.Kind == isa.Load:
		counters.GlobalLoads.Add(global, 1)
	case spec.Kind == isa.Store:
		counters.GlobalStores.Add(global, 1)
	}
	a.Unsent = int32(len(co.sectors))
	a.Pending += a.Unsent
	if accesses := int(max(a.Unsent, a.Passes)); accesses > 0 {
		counters.AllAccesses.Add(accesses, 1)
	}
}

// coalesce adds the passes and sectors for some lanes of the coalescer's addresses. It reports whether any is global.
func (c *Core) coalesce(w *warp, a *access, space ptx.Space, size uint64, enabled uint32) bool {
	g, co := c.chip.GPU, &c.chip.coalescer
	bySpace, atomic := co.sort(space, enabled), a.Origin.Kind == isa.Atomic
	if mask := bySpace[ptx.Shared]; mask != 0 {
		passes := co.passes(mask, size, g.Shared.Banks, atomic)
		if atomic {
			passes *= g.Shared.AtomicPasses
		}
		a.Passes, a.Latency = a.Passes+int32(passes), int32(g.Shared.Latency)
		c.chip.Counters[w.kernel.Slot].SharedPasses.Add(passes, 1)
	}
	if mask := bySpace[ptx.Const] | bySpace[ptx.Param]; mask != 0 {
		// The constant cache serves one address in a cycle.
		a.Passes, a.Latency = a.Passes+int32(co.distinct(mask)), int32(g.ConstantCache.Latency)
	}
	c.gatherSectors(w.kernel, int(w.index), &bySpace, size, atomic)
	return bySpace[ptx.Global] != 0
}

// gatherSectors adds those of the coalescer's addresses that go through a cache, for the warp in a slot.
func (c *Core) gatherSectors(k *Kernel, slot int, bySpace *[ptx.Param + 1]uint32, size uint64, atomic bool) {
	co := &c.chip.coalescer
	if mask := bySpace[ptx.Global]; mask != 0 {
		co.gather(mask, size, 0, atomic, false)
	}
	if mask := bySpace[ptx.Local]; mask != 0 {
		warpBytes := uint64(k.context.Launch.MostLocalBytes()) * lanes.WarpSize
		co.gatherLocal(mask, size, localBase+uint64(c.id*len(c.Warps)+slot)*warpBytes)
	}
	if mask := bySpace[ptx.Const]; mask != 0 && c.chip.GPU.ConstantCache.Size > 0 {
		co.gather(mask, size, 0, false, false)
	}
}

// sort divides lanes by the space that their addresses are in, and makes generic ones relative to it.
func (co *coalescer) sort(space ptx.Space, mask uint32) (bySpace [ptx.Param + 1]uint32) {
	if space != ptx.Generic {
		bySpace[space] = mask
		return bySpace
	}
	for lane := range lanes.Each(mask) {
		space, co.addresses[lane] = isa.ResolveGeneric(co.addresses[lane])
		bySpace[space] |= 1 << lane
	}
	return bySpace
}

// distinct counts the different addresses of some lanes.
func (co *coalescer) distinct(mask uint32) (n int) {
	for ; mask != 0; n++ {
		address := co.addresses[bits.TrailingZeros32(mask)&31]
		for lane := range lanes.Each(mask) {
			if co.addresses[lane] == address {
				mask &^= 1 << lane
			}
		}
	}
	return n
}

// advance notes that a part of an access ends after a delay, and completes the access if that was the last.
func (c *Core) advance(id uint32, now, delay int64) {
	u := &c.LoadStore
	a := &u.Accesses[id]
	a.EndAt = max(a.EndAt, now+delay)
	if a.Pending--; a.Pending > 0 {
		return
	}
	w, end := &c.Warps[a.Origin.Warp], max(a.EndAt, now+1)+int64(c.config.PipelineOverhead)
	in := &w.kernel.code[a.Origin.PC]
	if c.release(w, in, end); in.Async.Copies {
		w.endCopy(id, end)
	}
	u.Free = append(u.Free, id)
	w.Accesses, w.AccessedAt = w.Accesses-1, max(w.AccessedAt, end)
	c.settle(&c.Blocks[w.Block], end)
	if w.AwaitsMemory {
		c.resume(w, now)
	}
}
