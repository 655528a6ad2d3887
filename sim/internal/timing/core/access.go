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

// enqueue hands an instruction that is about to execute to the load/store unit.
func (c *Core) enqueue(w *warp, pc isa.PC, readyAt int64) {
	u, in := &c.LoadStore, &w.kernel.code[pc]
	id := u.newAccess()
	a := &u.Accesses[id]
	*a = access{Origin: wire.Origin{Tag: id, PC: pc, Core: uint16(c.id), Warp: w.index, Kernel: w.kernel.Slot}, Pending: 1, ReadyAt: readyAt}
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
}

// split works out the passes and the sectors of a load, a store or an atomic.
func (c *Core) split(w *warp, in *isa.Inst, a *access) {
	g, co, context := c.chip.GPU, &c.chip.coalescer, w.kernel.context
	counters, spec, member := &c.chip.Counters[w.kernel.Slot], in.Access, w.block.Member(int(w.InBlock))
	a.Origin.Kind, a.Route = spec.Kind, c.routeOf(spec)
	context.Addresses(spec, member, &co.addresses)
	bySpace := co.sort(spec.Space, context.Enabled(in, member))
	atomic := spec.Kind == isa.Atomic

	if mask := bySpace[ptx.Shared]; mask != 0 {
		passes := co.passes(mask, spec.Size, g.Shared.Banks, atomic)
		if atomic {
			passes *= g.Shared.AtomicPasses
		}
		a.Passes, a.Latency = int32(passes), int32(g.Shared.Latency)
		counters.SharedPasses.Add(passes, 1)
	}
	co.sectors = co.sectors[:0]
	if mask := bySpace[ptx.Global]; mask != 0 {
		co.gather(mask, spec.Size, 0, atomic, false)
		switch spec.Kind {
		case isa.Load:
			counters.GlobalLoads.Add(len(co.sectors), 1)
		case isa.Store:
			counters.GlobalStores.Add(len(co.sectors), 1)
		case isa.Atomic:
		}
	}
	if mask := bySpace[ptx.Local]; mask != 0 {
		warpBytes := uint64(context.Launch.Program.LocalBytes) * lanes.WarpSize
		co.gatherLocal(mask, spec.Size, localBase+uint64(c.id*len(c.Warps)+int(w.index))*warpBytes)
	}
	if mask := bySpace[ptx.Const] | bySpace[ptx.Param]; mask != 0 {
		// The constant cache serves one address in a cycle.
		a.Passes, a.Latency = a.Passes+int32(co.distinct(mask)), int32(g.ConstantCache.Latency)
		if g.ConstantCache.Size > 0 {
			co.gather(bySpace[ptx.Const], spec.Size, 0, false, false)
		}
	}

	for _, s := range co.sectors {
		*c.LoadStore.Sectors.Push() = s
	}
	a.Unsent = int32(len(co.sectors))
	a.Pending += a.Unsent
	if accesses := int(max(a.Unsent, a.Passes)); accesses > 0 {
		counters.AllAccesses.Add(accesses, 1)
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
	c.release(w, &w.kernel.code[a.Origin.PC], end)
	u.Free = append(u.Free, id)
	w.Accesses, w.AccessedAt = w.Accesses-1, max(w.AccessedAt, end)
	c.settle(&c.Blocks[w.Block], end)
	if w.AwaitsMemory {
		c.resume(w, now)
	}
}
