// Package timed runs PTX on the timing model. It gives the SMs a kernel as a table of operations, computes their values
// when they issue, and keeps each SM's writes to global memory from the others until the end of an epoch.
package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/assembler"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Engine is the timing model with PTX as its front end. Its own methods take and give grids and their blocks.
type Engine struct {
	*timing.Engine
	front *frontEnd
	// formerSMs says where blocks were when another version of the model saved them.
	formerSMs map[blockID]int
}

// New builds an idle engine for a GPU and its memory.
func New(g *config.GPU, arena *memory.Arena, tracer trace.Tracer, threads int) (*Engine, error) {
	front := newFrontEnd(arena, g.Core.Count, assembler.OptionsOf(g))
	engine, err := timing.New(g, front, tracer, threads)
	if err != nil {
		return nil, err
	}
	return &Engine{Engine: engine, front: front}, nil
}

func launchOf(k *timing.Kernel) *launch { return k.Launch().(*launch) }

// Start begins to time a grid. Its blocks in flight go to the SMs whose caches they have warmed.
func (e *Engine) Start(grid *simt.Grid, terms *timing.Terms) *timing.Kernel {
	l := e.front.takeOver(grid)
	k := e.Engine.Start(l, terms)
	for _, b := range l.blocks() {
		sm, known := e.formerSMs[b.id()]
		if !known {
			sm = int(b.index % int64(len(e.SMs)))
		}
		delete(e.formerSMs, b.id())
		e.Dispatcher.Place(k, b, sm, e.Cycle)
	}
	return k
}

// Place puts a block of a kernel that has begun on an SM at once, if it fits there, and otherwise in line for any SM.
func (e *Engine) Place(k *timing.Kernel, b *simt.Block, sm int) {
	e.Dispatcher.Place(k, launchOf(k).adopt(b), sm, e.Cycle)
}

// Retire removes a kernel that has ended.
func (e *Engine) Retire(k *timing.Kernel) {
	e.Engine.Retire(k)
	e.front.remove(launchOf(k))
}

// Withdraw stops timing. What is in flight in the memory system drains, and the blocks go back to their grids.
func (e *Engine) Withdraw() {
	e.Engine.Withdraw()
	e.front.giveBack()
}

// Blocks lists a kernel's blocks in flight, by index.
func (e *Engine) Blocks(k *timing.Kernel) []*simt.Block { return launchOf(k).states() }

// BlocksOn lists those that an SM holds or has been assigned.
func (e *Engine) BlocksOn(k *timing.Kernel, sm int) (list []*simt.Block) {
	for _, b := range e.SMs[sm].Blocks(&k.Kernel, nil) {
		list = append(list, b.(*block).architectural())
	}
	return list
}

// FindSpin reports the first kernel and where it loops, if all the blocks in flight will do so for ever.
// It can tell only at the start of an epoch, when all writes have reached memory.
func (e *Engine) FindSpin() (*timing.Kernel, *exec.Fault) {
	var blocks []*simt.Block
	var first *timing.Kernel
	for _, k := range e.Dispatcher.Kernels {
		if k.ReadyAt >= e.Cycle {
			return nil, nil
		}
		if len(blocks) == 0 {
			first = k
		}
		if slices.ContainsFunc(launchOf(k).blocks(), func(b *block) bool { return len(b.Signals) > 0 }) {
			return nil, nil
		}
		blocks = append(blocks, e.Blocks(k)...)
	}
	if e.front.Unpublished() {
		return nil, nil
	}
	return first, simt.FindSpin(blocks)
}

// Save encodes the timing model's state, and what is pending in the present epoch. The blocks are saved with their grids.
func (e *Engine) Save() (state, epoch []byte, err error) {
	state, err = e.Engine.Save()
	if err != nil {
		return nil, nil, err
	}
	epoch, err = e.front.save()
	return state, epoch, err
}

// Restore puts a new engine, of the same config, into a saved state. The grids are those that were being timed.
func (e *Engine) Restore(state, epoch []byte, grids []*simt.Grid) error {
	launches := map[int]program.Launch{}
	for _, grid := range grids {
		launches[grid.Launch.ID] = e.front.takeOver(grid)
	}
	err := e.front.restore(epoch)
	if err != nil {
		return err
	}
	return e.Engine.Restore(state, func(id int) program.Launch { return launches[id] })
}

// RestoreCaches fills the caches of a new engine from the state that another version of the model has saved for the same GPU.
func (e *Engine) RestoreCaches(version int, state []byte) (err error) {
	e.formerSMs, err = e.Engine.RestoreCaches(version, state)
	return err
}
