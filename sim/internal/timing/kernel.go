package timing

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/core"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// NotYet is the FirstBlockAt of a kernel that has none.
const NotYet = -1

// Kernel is a launch that is being timed.
type Kernel struct {
	core.Kernel
	StartedAt, ReadyAt, FirstBlockAt int64
	// EarlierInsts are the thread instructions that it ran before this engine took it over.
	EarlierInsts int64
	// Waiting are the indices of blocks that were in flight then, and are not on a core yet.
	Waiting []int64

	waiting []*simt.Block
}

type dispatcher struct {
	NextAt   int64
	NextCore int
}

// HasRoom reports whether another kernel may start.
func (e *Engine) HasRoom() bool { return len(e.Kernels) < len(e.Counters) }

// Start begins to time a grid. If the grid has already begun, it has no launch latency to wait for.
func (e *Engine) Start(grid *simt.Grid, f config.Footprint) *Kernel {
	k := &Kernel{
		Kernel:    core.Kernel{ID: grid.Launch.ID, Footprint: f},
		StartedAt: e.Cycle, ReadyAt: e.Cycle, FirstBlockAt: NotYet,
		EarlierInsts: grid.Total().Threads,
	}
	if grid.Next == 0 {
		k.ReadyAt += e.LaunchLatency(grid)
	}
	for slices.ContainsFunc(e.Kernels, func(other *Kernel) bool { return other.Slot == k.Slot }) {
		k.Slot++
	}
	k.Bind(&e.chip, grid)
	e.releaseStores(wire.Never)
	e.Kernels = append(e.Kernels, k)
	e.Dispatcher.NextAt, e.cold = min(e.Dispatcher.NextAt, k.ReadyAt), false
	for _, b := range grid.TakeBlocks() {
		e.Seat(k, b, int(b.Index%int64(len(e.Cores)))) // where it has warmed the cache
	}
	return k
}

// LaunchLatency is the cycles from a grid's start to its first block's dispatch.
func (e *Engine) LaunchLatency(grid *simt.Grid) int64 {
	return int64(e.gpu.Launch.Latency) + int64(e.gpu.Launch.LatencyPerBlock)*min(grid.Blocks, math.MaxInt32)
}

func (k *Kernel) hasBlocks() bool { return len(k.waiting) > 0 || k.Grid().Next < k.Grid().Blocks }

func (k *Kernel) nextBlock() *simt.Block {
	if len(k.waiting) == 0 {
		return k.Grid().StartBlock()
	}
	b := k.waiting[0]
	k.waiting = k.waiting[1:]
	return b
}

// dispatch deals out blocks round-robin, at most one to a core, older kernels first.
// It reports whether a kernel got its first.
func (e *Engine) dispatch(now int64) (began bool) {
	d := &e.Dispatcher
	d.NextAt = wire.Never
	var few [4]*Kernel
	ready := few[:0]
	for _, k := range e.Kernels {
		if k.ReadyAt > now {
			d.NextAt = min(d.NextAt, k.ReadyAt)
		} else if k.hasBlocks() {
			ready = append(ready, k)
		}
	}
	for visited, left, at := 0, e.gpu.Launch.BlocksPerCycle, d.NextCore; len(ready) > 0 && left > 0 && visited < len(e.Cores); visited++ {
		c := e.Cores[at]
		if at++; at == len(e.Cores) {
			at = 0
		}
		i := slices.IndexFunc(ready, func(k *Kernel) bool { return c.Fits(&k.Kernel) })
		if i < 0 {
			continue
		}
		k := ready[i]
		if c.Admit(&k.Kernel, k.nextBlock(), now); !k.hasBlocks() {
			ready = slices.Delete(ready, i, i+1)
		}
		if k.FirstBlockAt == NotYet {
			k.FirstBlockAt, began = now, true
		}
		d.NextAt, d.NextCore, left = now+1, at, left-1
	}
	return began
}

func (e *Engine) anyFinished() bool {
	return slices.ContainsFunc(e.Kernels, func(k *Kernel) bool { return k.Grid().Finished() })
}

// Measure returns a kernel's statistics so far.
func (e *Engine) Measure(k *Kernel) *stats.Timed {
	first := k.FirstBlockAt
	if first == NotYet {
		first = e.Cycle
	}
	// Adding makes a copy that shares nothing with the live counters.
	var w stats.Work
	w.Add(&stats.Work{Timed: &stats.Timed{
		Cycles: e.Cycle - first, LaunchCycles: first - k.StartedAt,
		TimedThreadInsts: k.Grid().Total().Threads - k.EarlierInsts, Counters: e.Counters[k.Slot],
	}})
	if !k.Grid().Finished() {
		for _, c := range e.Cores {
			warpCycles, coreCycles := c.Unbooked(&k.Kernel, e.Cycle)
			w.WarpCycles, w.CoreCycles = w.WarpCycles+warpCycles, w.CoreCycles+coreCycles
		}
	}
	return w.Timed
}

// Collect is Measure for a kernel whose timing ends. Policies do not know
// about kernels, so what they have counted goes to whichever ends next.
func (e *Engine) Collect(k *Kernel) *stats.Timed {
	timed := e.Measure(k)
	timed.Policies = map[string]int64{}
	for name, counter := range e.policies {
		timed.Policies[name], *counter = *counter, 0
	}
	return timed
}

// Retire removes a finished kernel.
func (e *Engine) Retire(k *Kernel) {
	e.Counters[k.Slot] = stats.Counters{}
	e.Kernels = slices.DeleteFunc(e.Kernels, func(other *Kernel) bool { return other == k })
}
