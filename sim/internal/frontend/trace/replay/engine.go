package replay

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// StartTiming hands the grid to a timing engine. Its blocks in flight go to the SMs whose caches they have warmed.
// When the engine withdraws they simply stay with the grid, and make up its next round.
func (g *Grid) StartTiming(e *timing.Engine, terms *timing.Terms) *timing.Kernel {
	g.round = round{}
	k := e.Start(g, terms)
	for _, b := range g.InFlight() {
		b.mbarriers.deliverAll()
		e.Dispatcher.Place(k, b, int(b.index%int64(len(e.SMs))), e.Cycle)
	}
	return k
}

// Observer is told of the accesses that one SM makes, on that SM's host thread.
type Observer interface {
	Accessed(pc program.PC, addresses *program.Addresses)
}

// Observe gives an SM an observer, or none if that is nil.
func (g *Grid) Observe(sm int, o Observer) { g.places[sm].observer = o }

// Warmer is a Watcher that passes a grid's accesses through the caches of an idle engine.
type Warmer struct {
	// SM says where a block runs. At first, blocks are dealt out by their index.
	SM func(*Block) int

	caches *timing.Warmer
}

// NewWarmer returns the warmer of a grid.
func NewWarmer(e *timing.Engine, g *Grid, f config.Footprint) *Warmer {
	return &Warmer{
		SM:     func(b *Block) int { return int(b.index % int64(len(e.SMs))) },
		caches: e.NewWarmer(g, f),
	}
}

// BeginTurn is part of Watcher.
func (w *Warmer) BeginTurn(b *Block) { w.caches.BeginBlock(b.index, w.SM(b)) }

// Access is part of Watcher.
func (w *Warmer) Access(warp int, pc program.PC, addresses *program.Addresses) {
	if addresses.Space != program.Shared {
		w.caches.BeginAccess(warp, pc).Add(addresses)
		w.caches.EndAccess(pc)
	}
}

// Executed is part of Watcher.
func (*Warmer) Executed(int, pack.ID, int32, uint32) {}

// EndTurn is part of Watcher.
func (*Warmer) EndTurn(*Block) {}
