package timing

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing/core"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Warmer passes a launch's functional accesses through the caches of an engine that times nothing. It needs one host thread.
type Warmer struct {
	// Core says where a block runs. If nil, blocks are dealt out by their index.
	Core func(*simt.Block) int

	engine              *Engine
	kernel              core.Kernel
	core                *core.Core
	resident, firstSlot int // blocks on a core, and the first warp slot of the one that runs
	storeLag            int64
}

// Warmer returns a watcher for a grid.
func (e *Engine) Warmer(grid *simt.Grid, f config.Footprint) *Warmer {
	w := &Warmer{engine: e, kernel: core.Kernel{ID: grid.Launch.ID, Footprint: f}}
	w.kernel.Attach(grid)
	w.resident, _ = e.gpu.BlocksPerCore(f)
	w.storeLag = min(grid.Blocks, int64(w.resident*len(e.Cores))) * int64(f.Warps) * config.LineBytes / config.SectorBytes
	if e.LateStores.Kernel != w.kernel.ID {
		e.releaseStores(wire.Never)
		e.LateStores.Kernel = w.kernel.ID
	}
	return w
}

// Watch is part of simt.Watcher.
func (w *Warmer) Watch(b *simt.Block) simt.Witness {
	e := w.engine
	cores := int64(len(e.Cores))
	if w.core = e.Cores[b.Index%cores]; w.Core != nil {
		w.core = e.Cores[w.Core(b)]
	}
	w.firstSlot, e.cold = int(b.Index/cores%int64(w.resident))*len(b.Warps), false
	return w
}

// Access is part of simt.Witness.
func (w *Warmer) Access(warp int, pc exec.PC, touches []exec.Touch) {
	w.core.Warm(&w.kernel, w.firstSlot+warp, pc, touches, w)
}

// Done is part of simt.Witness.
func (*Warmer) Done() {}

// Warm is part of core.Beyond.
func (w *Warmer) Warm(address uint64, written uint32, by *wire.Origin) {
	e, late := w.engine, &w.engine.LateStores
	if late.Now++; by.Kind == exec.Store {
		*late.Queue.Push() = lateStore{ReadyAt: late.Now + w.storeLag, Body: wire.Request{Address: address, Bytes: written, Origin: *by}}
	} else {
		e.warmL2(address, written, by)
	}
	e.releaseStores(late.Now)
}

// lateStores holds back a launch's stores while it warms the caches. When it is timed, a store follows the loads that it
// depends on by a trip to memory, in which each other warp starts a load. That leaves L2 dirtier at the launch's end.
type lateStores struct {
	Kernel int
	Now    int64 // in sectors that have gone to L2
	Queue  wire.Queue[lateStore]
}

type lateStore = wire.Packet[wire.Request]

func (e *Engine) releaseStores(upTo int64) {
	for q := &e.LateStores.Queue; q.Len() > 0 && q.Front().ReadyAt <= upTo; q.Pop() {
		p := &q.Front().Body
		e.warmL2(p.Address, p.Bytes, &p.Origin)
	}
}

func (e *Engine) warmL2(address uint64, written uint32, by *wire.Origin) {
	slice, within, _ := e.Addresses.Route(address, int(by.Core), by.Kind == exec.Load)
	e.Slices[slice].Warm(within, written, by)
}

// Forget empties the caches of an engine that times nothing, because work has passed them by.
func (e *Engine) Forget() {
	if e.cold {
		return
	}
	for _, c := range e.Cores {
		c.Forget()
	}
	for _, s := range e.Slices {
		s.Cache.Reset(s.Cache.Ways)
	}
	e.cold, e.LateStores.Queue = true, wire.Queue[lateStore]{}
}

// Copied tells the model that the host has written a range of memory.
func (e *Engine) Copied(address, size uint64) {
	if !e.gpu.L2.FilledByCopies {
		return
	}
	e.releaseStores(wire.Never)
	e.cold = false
	host := wire.Origin{Kind: exec.Store}
	for at, end := address&^(config.SectorBytes-1), address+size; at < end; {
		next := min(at&^(config.LineBytes-1)+config.LineBytes, end)
		slice, within := e.Addresses.Locate(at)
		into := &e.Slices[slice].Cache
		into.Install(within, int(next-at+config.SectorBytes-1)/config.SectorBytes, &host)
		into.Evicted.Dirty = 0 // copies take no time, and so neither do their write-backs
		at = next
	}
}
