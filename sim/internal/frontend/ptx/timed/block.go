package timed

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// block is a thread block as a program.Block.
type block struct {
	launch *launch
	index  int64
	state  *simt.Block // nil until it is first needed
	sm     *smState

	// All the block's atomics that have not been performed lie from atomicsLow up to atomicsHigh.
	atomicsLow, atomicsHigh uint64
	// awaiting has a bit for each warp that is owed the result of one.
	awaiting uint32
	holds

	// cluster has the blocks of its cluster by rank, or is nil.
	cluster []*block
	// copiesData says that its latest signals come with data from its own shared memory.
	copiesData bool
}

// holds is what a block remembers of operations that have had to wait for the end of an epoch.
type holds struct {
	// Excused has a bit for each warp whose next operation has waited, and so comes after all that it has to.
	Excused uint32 `cbor:"excused"`
	// Ahead has the warps whose next operation has been executed between epochs, and what that touched.
	Ahead map[int][]exec.Touch `cbor:"ahead,omitempty"`
	// Signals are those of its asynchronous operations in flight.
	Signals map[program.Ticket][]exec.Signal `cbor:"signals,omitempty"`
	// Departed says that it has left its SM, while others of its cluster have not.
	Departed bool `cbor:"departed,omitempty"`
}

func (b *block) Index() int64 { return b.index }

func (b *block) Start(sm int) {
	b.sm = &b.launch.front.sms[sm]
	if b.state == nil {
		b.state = b.launch.grid.NewBlock(b.context(), b.index, b.sm.takeSpare())
	}
}

// architectural returns the block's state, while no SM runs.
func (b *block) architectural() *simt.Block {
	if b.state == nil {
		b.state = b.launch.grid.NewBlock(b.launch.grid.Context(), b.index, nil)
	}
	return b.state
}

func (b *block) Warps() (live, ready uint32) { return b.state.Live, b.state.Ready }

func (b *block) Next(warp int) program.PC { return b.state.Warps[warp].Top.PC }

func (b *block) context() *exec.Context { return b.launch.grid.ContextOf(b.sm.worker) }

// attach points the context of the SM's host thread at the block.
func (b *block) attach() *exec.Context {
	c := b.context()
	b.state.Attach(c)
	c.Core = b.sm.id
	return c
}

func (b *block) CatchUp(warp int, pc program.PC) { b.catchUp(b.attach(), warp, pc) }

func (b *block) catchUp(c *exec.Context, warp int, pc program.PC) {
	if b.Next(warp) != pc {
		b.state.StepTo(c, warp, pc)
	}
}

func (b *block) Lanes(warp int, pc program.PC) uint32 {
	if _, executed := b.Ahead[warp]; executed {
		return b.state.Member(warp).Mask
	}
	c := b.attach()
	b.catchUp(c, warp, pc)
	return c.Enabled(b.launch.code.traits[pc].inst, b.state.Member(warp))
}

func (b *block) Release() {
	if b.cluster != nil {
		b.Departed = true
		return
	}
	b.sm.spare = append(b.sm.spare, b.state)
	b.state = nil
}

func (b *block) Retire() {
	if b.cluster != nil {
		b.retireCluster()
		return
	}
	delete(b.launch.inFlight, b.index)
	b.launch.grid.Done++
}
