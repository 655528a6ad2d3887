package timing

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/l2"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// warming is the state of the engine while functional work goes through its caches.
//
// A launch's stores are held back. When it is timed, a store follows the loads that it depends on by a trip to memory,
// in which each other warp starts a load. That leaves L2 dirtier at the launch's end.
type warming struct {
	Kernel int
	Wave   wave
	// StoreLag is by how many sectors the launch's stores are held back, and Now counts the sectors that have gone to L2.
	StoreLag, Now int64
	Stores        wire.Queue[lateStore]

	active bool // the slices are connected for warming
	cold   bool // the caches are known to be empty
}

type lateStore struct {
	_       struct{} `cbor:",toarray"`
	At      int64
	Request wire.Request
}

// Warmer passes the accesses of a launch that runs functionally through the caches of an idle engine. It needs one host thread.
type Warmer struct {
	engine   *Engine
	kernel   sm.Kernel
	resident int // blocks on an SM
	// mostRequests bounds a wave's memory. Its blocks are then so long that only their ends stay in L2.
	mostRequests int

	sm        *sm.SM
	firstSlot int // of the warps of the block that runs
}

// NewWarmer returns the warmer of a launch.
func (e *Engine) NewWarmer(launch program.Launch, f config.Footprint) *Warmer {
	w := &Warmer{engine: e, kernel: sm.Kernel{ID: launch.Shape().ID, Footprint: f}}
	w.kernel.Bind(launch, e.codeOf(launch))
	w.resident, _ = e.gpu.BlocksPerCore(f)
	residentWarps := min(launch.Shape().Blocks, int64(w.resident*len(e.SMs))) * int64(f.Warps)
	const fills = 4
	w.mostRequests = fills * int(e.gpu.L2.Size) / config.LineBytes
	if e.Warming.Kernel != w.kernel.ID {
		e.serveAll()
		e.Warming.Kernel = w.kernel.ID
		e.Warming.StoreLag = residentWarps * int64(wire.WholeLine.Count())
	}
	return w
}

// BeginBlock says whose accesses come next: those of the block with an index, on an SM.
func (w *Warmer) BeginBlock(index int64, on int) {
	e := w.engine
	w.sm = e.SMs[on]
	w.firstSlot = int(index/int64(len(e.SMs))%int64(w.resident)) * w.kernel.Footprint.Warps
	e.Warming.cold = false
	if wave := &e.Warming.Wave; !wave.continues(index) {
		if wave.Blocks >= w.resident*len(e.SMs) || len(wave.Requests) >= w.mostRequests {
			wave.drain(e.serve)
		}
		wave.begin(index)
	}
}

// BeginAccess starts an access of one of that block's warps. The caller tells the sink its addresses, and then calls EndAccess.
func (w *Warmer) BeginAccess(warp int, pc program.PC) program.AddressSink {
	return w.sm.BeginWarming(&w.kernel, w.firstSlot+warp, pc)
}

// EndAccess passes that access through the caches.
func (w *Warmer) EndAccess(pc program.PC) {
	w.sm.Warm(pc, w.engine.Cycle, w)
	w.engine.Warming.Wave.Turns++
}

// Warm is sm.Beyond.
func (w *Warmer) Warm(r *wire.Request) { w.engine.Warming.Wave.add(r) }

// serve takes a request to L2, unless it is a store, which has to wait.
func (e *Engine) serve(r *wire.Request) {
	state := &e.Warming
	e.connectForWarming(true)
	state.Now += int64(r.Access.Sectors.Count())
	if r.Access.Kind == model.Store {
		*state.Stores.Push() = lateStore{At: state.Now + state.StoreLag, Request: *r}
	} else {
		e.slice(int(r.Slice)).Warm(r)
	}
	e.releaseStores(state.Now)
}

func (e *Engine) releaseStores(upTo int64) {
	for stores := &e.Warming.Stores; stores.Len() > 0 && stores.Front().At <= upTo; stores.Pop() {
		e.connectForWarming(true)
		r := &stores.Front().Request
		e.slice(int(r.Slice)).Warm(r)
	}
}

// serveAll takes all the requests that wait to L2.
func (e *Engine) serveAll() {
	e.Warming.Wave.drain(e.serve)
	e.releaseStores(wire.Never)
}

// stopWarming readies the caches for timing.
func (e *Engine) stopWarming() {
	e.serveAll()
	e.connectForWarming(false)
	e.Warming.cold = false
}

func (e *Engine) connectForWarming(active bool) {
	if e.Warming.active == active {
		return
	}
	e.Warming.active = active
	for id := range e.gpu.Slices() {
		e.slice(id).SetWarming(active)
	}
}

func (e *Engine) slice(id int) *l2.Slice { return e.Partitions[e.Network.PartitionOf(id)].Slice(id) }

// Forget empties the caches of an idle engine, because work has passed them by.
func (e *Engine) Forget() {
	if e.Warming.cold {
		return
	}
	for _, s := range e.SMs {
		s.Forget()
	}
	for id := range e.gpu.Slices() {
		c := &e.slice(id).Cache
		c.Reset(c.Ways)
	}
	e.Warming.Wave.clear()
	e.Warming.Stores.Clear()
	e.Warming.cold = true
}

// Copied tells the model that the host has written a range of memory.
func (e *Engine) Copied(address, size uint64) {
	if !e.gpu.L2.FilledByCopies {
		return
	}
	e.stopWarming()
	addresses := e.Partitions[0].Addresses()
	access := model.Access{Cycle: e.Cycle, Kind: model.Store}
	for line, end := address&^(config.LineBytes-1), address+size; line < end; line += config.LineBytes {
		written := wire.BytesBetween(max(address, line)-line, min(end-line, config.LineBytes))
		access.Address, access.Sectors = line, written.Touched()
		slice, inSlice := addresses.Home(line)
		e.slice(slice).Install(inSlice, &access, 0)
	}
}
