package core

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// localBase is where local memory lies among the addresses that the caches see.
const localBase = 1 << 40

// access is a memory instruction in flight.
type access struct {
	_     struct{} `cbor:",toarray"`
	EndAt int64
	PC    exec.PC
	Warp  uint16
	// Pending counts its sectors that have not ended, and one more until it leaves the unit's queue.
	Pending uint16
}

// queuedAccess is what else is known of one until then.
type queuedAccess struct {
	_       struct{} `cbor:",toarray"`
	ReadyAt int64
	Origin  wire.Origin
	ID      uint32
	// Passes is the cycles that it holds the unit without using a cache, and Latency what it takes after them.
	Passes, Latency int32
	Unsent          uint16 // sectors
	SubCore         uint16 // in the chip
	Route           route
}

// enqueue hands an instruction to the load/store unit, and returns its access. Only a composite one has executed yet.
func (c *Core) enqueue(w *warp, pc exec.PC, readyAt int64) uint32 {
	u, s, in := &c.LoadStore, w.subCore, &w.kernel.code[pc]
	if u.Queue.MakeRoom(); u.Queue.Len() == 0 {
		c.chip.Agenda.LoadStores.Wake(c.id, max(readyAt, u.FreeAt))
	}
	a := u.Queue.PushInRoom()
	*a = queuedAccess{}
	a.Origin.PC, a.Origin.Core, a.Origin.Warp, a.Origin.Kernel = pc, uint16(c.id), w.index, w.kernel.Slot
	a.ID, a.SubCore, a.ReadyAt = u.newAccess(), s.id, readyAt
	if cl := &c.chip.classes[in.Class]; in.Class != exec.Memory {
		a.Passes, a.Latency = int32(cl.interval.Cycle()), cl.latency
	} else {
		c.split(w, in, a)
	}
	flying := &u.Accesses[a.ID]
	flying.EndAt, flying.PC, flying.Warp, flying.Pending = 0, pc, w.index, a.Unsent+1
	if s.QueuedAccesses++; s.QueuedAccesses >= c.chip.config.LoadStoreQueue {
		s.Pipelines[loadStorePipeline].Unit.AcceptAt = wire.Never
	}
	w.Accesses++
	c.Blocks[w.Block].Pending++
	if w.reserveLoad(in, c.chip.config.HoistsLoads); c.chip.tracesScoreboard {
		c.traceScoreboard(w, in, "reserves", wire.Never)
	}
	return a.ID
}

// split works out the passes and the sectors of a load, a store or an atomic.
func (c *Core) split(w *warp, in *exec.Inst, a *queuedAccess) {
	co, context, spec := &c.chip.coalescer, w.kernel.context, in.Access
	a.Origin.Kind, a.Route, co.sectors = spec.Kind, c.routeOf(spec), co.sectors[:0]
	var addresses exec.AddressView
	var touched spaces
	if in.Composite {
		for i := range context.Touches {
			t := &context.Touches[i]
			context.ViewTouch(t, &addresses)
			c.coalesce(w, a, t.Space, &addresses, t.Mask, &touched)
		}
		if spec.Kind != exec.Atomic {
			co.merge()
		}
	} else {
		c.catchUp(w)
		member := w.block.Member(int(w.InBlock))
		context.ViewAccess(spec, member, &addresses)
		c.coalesce(w, a, spec.Space, &addresses, context.Enabled(in, member), &touched)
	}

	global := 0
	for i := range co.sectors {
		c.LoadStore.Sectors.MakeRoom()
		s, queued := &co.sectors[i], c.LoadStore.Sectors.PushInRoom()
		if queued.Address, queued.Bytes, queued.Local = s.Address, s.Bytes, s.Local; !s.Local {
			global++
		}
	}
	counters := w.kernel.counters
	switch {
	case touched[ptx.Global] == 0:
	case spec.Kind == exec.Load:
		counters.GlobalLoads.Add(global, 1)
	case spec.Kind == exec.Store:
		counters.GlobalStores.Add(global, 1)
	}
	a.Unsent = uint16(len(co.sectors))
	if accesses := max(len(co.sectors), int(a.Passes)); accesses > 0 {
		counters.AllAccesses.Add(accesses, 1)
		counters.ThreadAccesses.WarpInsts++
	}
	countThreadAccesses(&counters.ThreadAccesses, in, &touched)
}

// coalesce adds the passes and sectors for some lanes. It also adds each lane to the space that it touches.
func (c *Core) coalesce(w *warp, a *queuedAccess, space ptx.Space, addresses *exec.AddressView, enabled uint32, touched *spaces) {
	g, atomic := c.chip.GPU, a.Origin.Kind == exec.Atomic
	var bySpace spaces
	bySpace.sort(addresses, space, enabled)
	for space, mask := range bySpace {
		touched[space] |= mask
	}
	if mask := bySpace[ptx.Shared]; mask != 0 {
		passes := sharedPasses(addresses, mask, g.Shared.Banks, atomic)
		if atomic {
			passes *= g.Shared.AtomicPasses
		}
		a.Passes, a.Latency = a.Passes+int32(passes), int32(g.Shared.Latency)
		w.kernel.counters.SharedPasses.Add(passes, 1)
		if mask == enabled {
			return
		}
	}
	if mask := bySpace[ptx.Const] | bySpace[ptx.Param]; mask != 0 {
		// The constant cache serves one address in a cycle.
		a.Passes, a.Latency = a.Passes+int32(distinct(addresses, mask)), int32(g.ConstantCache.Latency)
	}
	c.gatherSectors(w.kernel, int(w.index), addresses, &bySpace, atomic)
}

// gatherSectors adds the addresses that go through a cache, for the warp in a slot.
func (c *Core) gatherSectors(k *Kernel, slot int, addresses *exec.AddressView, bySpace *spaces, atomic bool) {
	co := &c.chip.coalescer
	if mask := bySpace[ptx.Global]; mask != 0 {
		co.gather(addresses, mask, atomic)
	}
	if mask := bySpace[ptx.Local]; mask != 0 {
		warpBytes := uint64(k.context.Launch.MostLocalBytes()) * lanes.WarpSize
		co.gatherLocal(addresses, mask, localBase+uint64(c.id*len(c.Warps)+slot)*warpBytes)
	}
	if mask := bySpace[ptx.Const]; mask != 0 && c.chip.GPU.ConstantCache.Size > 0 {
		co.gather(addresses, mask, false)
	}
}

// advance notes that a part of an access ends after a delay, and completes the access if that was the last.
func (c *Core) advance(id uint32, now, delay int64) {
	a := &c.LoadStore.Accesses[id]
	a.EndAt = max(a.EndAt, now+delay)
	if a.Pending--; a.Pending == 0 {
		c.complete(id, a, now)
	}
}

func (c *Core) complete(id uint32, a *access, now int64) {
	w, end := &c.Warps[a.Warp], max(a.EndAt, now+1)+int64(c.chip.config.PipelineOverhead)
	in := &w.kernel.code[a.PC]
	if w.release(in, end); in.Async.Copies {
		w.endCopy(id, end)
	}
	if c.chip.tracesScoreboard {
		c.traceScoreboard(w, in, "releases", end)
	}
	c.LoadStore.Free = append(c.LoadStore.Free, id)
	w.Accesses, w.AccessedAt = w.Accesses-1, max(w.AccessedAt, end)
	c.settle(&c.Blocks[w.Block], end)
	if w.AwaitsMemory {
		w.resume(now)
	}
}
