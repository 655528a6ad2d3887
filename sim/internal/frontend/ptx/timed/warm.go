package timed

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// Warmer passes a grid's functional accesses through the caches of an idle engine. It needs one host thread.
type Warmer struct {
	// SM says where a block runs. At first, blocks are dealt out by their index.
	SM func(*simt.Block) int

	caches    *timing.Warmer
	traits    []traits
	vector    *lanes.Set
	addresses program.Addresses
}

// Warmer returns a watcher for a grid.
func (e *Engine) Warmer(grid *simt.Grid, f config.Footprint) *Warmer {
	l := e.front.describe(grid)
	return &Warmer{
		SM:     func(b *simt.Block) int { return int(b.Index % int64(len(e.SMs))) },
		caches: e.NewWarmer(l, f),
		traits: l.code.traits,
		vector: grid.Launch.Program.Routines,
	}
}

// Watch is part of simt.Watcher.
func (w *Warmer) Watch(b *simt.Block) simt.Observer {
	w.caches.BeginBlock(b.Index, w.SM(b))
	return w
}

// Access is part of simt.Observer.
func (w *Warmer) Access(warp int, pc exec.PC, touches []exec.Touch) {
	if op := w.traits[pc].principal; op != noOp {
		tellTouches(w.caches.BeginAccess(warp, op), &w.addresses, w.vector, touches)
		w.caches.EndAccess(op)
	}
}

// Done is part of simt.Observer.
func (*Warmer) Done() {}
