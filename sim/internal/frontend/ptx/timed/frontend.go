package timed

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/assembler"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// frontEnd is PTX as a program.FrontEnd.
type frontEnd struct {
	memory   *memory.Arena
	assembly assembler.Options
	code     map[codeKey]*code
	launches []*launch
	sms      []smState
	// unpublished has the SMs that have left something for the end of this epoch.
	unpublished []*smState
}

// codeKey has a launch's allotment, since the assembler schedules and spills for that.
type codeKey struct {
	program   *exec.Program
	allotment exec.Allotment
}

func newFrontEnd(arena *memory.Arena, sms int, assembly assembler.Options) *frontEnd {
	f := &frontEnd{memory: arena, assembly: assembly, code: map[codeKey]*code{}, sms: make([]smState, sms)}
	for id := range f.sms {
		f.sms[id].id = id
	}
	return f
}

// describe returns a grid as the timing model sees it.
func (f *frontEnd) describe(grid *simt.Grid) *launch {
	l := grid.Launch
	key := codeKey{l.Program, l.Allotment}
	if f.code[key] == nil {
		options := f.assembly
		options.Allotment = l.Allotment
		f.code[key] = compile(l.Program, options)
	}
	code := f.code[key]
	shape := program.Shape{ID: l.ID, Grid: l.Grid, Blocks: grid.Blocks, ClusterBlocks: int(l.ClusterBlocks()), LocalBytes: l.MostLocalBytes() + code.spillBytes}
	return &launch{front: f, grid: grid, code: code, shape: shape}
}

// takeOver takes a grid, and its blocks in flight, from the functional engine.
func (f *frontEnd) takeOver(grid *simt.Grid) *launch {
	l := f.describe(grid)
	l.inFlight = map[int64]*block{}
	for _, state := range grid.TakeBlocks() {
		l.adopt(state)
	}
	f.launches = append(f.launches, l)
	return l
}

// giveBack returns all the grids to the functional engine. Nothing may be unpublished.
func (f *frontEnd) giveBack() {
	f.deliverAll()
	for _, l := range f.launches {
		for _, b := range l.blocks() {
			b.deliverSignals()
		}
		l.grid.GiveBack(l.states())
	}
	f.launches = nil
}

// remove forgets a launch that has finished.
func (f *frontEnd) remove(l *launch) {
	f.launches = slices.DeleteFunc(f.launches, func(other *launch) bool { return other == l })
}

// deliverAll is Enter for every SM, on the calling thread.
func (f *frontEnd) deliverAll() {
	for sm := range f.sms {
		f.Enter(sm, 0)
	}
}

func (f *frontEnd) ProvideWorkers(count int) {
	for _, l := range f.launches {
		l.grid.ProvideContexts(count)
	}
}

func (f *frontEnd) Enter(sm, worker int) {
	s := &f.sms[sm]
	s.worker = worker
	s.deliver()
}

func (f *frontEnd) Unpublished() bool {
	f.unpublished = f.unpublished[:0]
	for i := range f.sms {
		if s := &f.sms[i]; s.isUnpublished() {
			f.unpublished = append(f.unpublished, s)
		}
	}
	return len(f.unpublished) > 0
}

// Publish starts with another SM in each epoch, so that none always wins a contended lock.
func (f *frontEnd) Publish(epoch int64, share, shares int) {
	// Scattering the start keeps it from falling into step with a loop that spins.
	start := int(uint64(epoch) * 0x9e3779b97f4a7c15 >> 33)
	for i := range f.unpublished {
		f.unpublished[(start+i)%len(f.unpublished)].publish(f.memory, share, shares)
	}
}

func (f *frontEnd) EndEpoch() (executed, faulted bool) {
	for _, s := range f.unpublished {
		s.published = true
		if len(s.Exclusive) == 0 {
			continue
		}
		executed = true
		f.Enter(s.id, 0)
		for _, x := range s.Exclusive {
			x.block.executeAlone(x.Warp, x.Clock)
			if x.block.context().Fault != nil {
				return true, true
			}
		}
		s.Exclusive = s.Exclusive[:0]
	}
	return executed, false
}

func (f *frontEnd) Fail(sm int) {
	s := &f.sms[sm]
	s.faulted.grid.Context().Fault = s.fault
}
