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

// holds is what a block remembers of instructions that are not executed just when their operations issue.
type holds struct {
	// Excused has a bit for each warp whose next operation has waited, and so comes after all that it has to.
	Excused uint32 `cbor:"excused"`
	// Ahead has the warps whose next operation has been executed between epochs, and what that touched.
	Ahead map[int][]exec.Touch `cbor:"ahead,omitempty"`
	// Finished has a bit for each warp that has executed all its region's instructions, but has operations left.
	Finished uint32 `cbor:"finished,omitempty"`
	// Kept has, by warp, the addresses of the accesses that have been executed before their operations.
	Kept [][]keptAccess `cbor:"kept,omitempty"`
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

func (b *block) Next(warp int) program.PC { return b.launch.code.traits[b.pcOf(warp)].entry }

// pcOf is the instruction that a warp executes next.
func (b *block) pcOf(warp int) exec.PC { return b.state.Warps[warp].Top.PC }

func (b *block) context() *exec.Context { return b.launch.grid.ContextOf(b.sm.worker) }

// attach points the context of the SM's host thread at the block.
func (b *block) attach() *exec.Context {
	c := b.context()
	b.state.Attach(c)
	c.Core = b.sm.id
	return c
}

// CatchUp executes nothing that another warp could notice, so a run's results do not depend on where it pauses.
func (b *block) CatchUp(warp int, op program.PC) {
	code := b.launch.code
	if b.Finished>>warp&1 == 0 {
		b.catchUp(b.attach(), warp, min(code.plans[op].settled, code.traits[b.pcOf(warp)].nextVisible))
	}
}

func (b *block) catchUp(c *exec.Context, warp int, pc exec.PC) {
	if b.pcOf(warp) < pc {
		b.state.StepTo(c, warp, pc)
	}
}

// Lanes allows for an operation's guard only where the warp has come to its very instruction.
func (b *block) Lanes(warp int, op program.PC) uint32 {
	if _, executed := b.Ahead[warp]; executed {
		return b.state.Member(warp).Mask
	}
	b.CatchUp(warp, op)
	pc := b.launch.code.plans[op].pc
	if b.pcOf(warp) != pc {
		return b.state.Member(warp).Mask
	}
	return b.attach().Enabled(b.launch.code.traits[pc].inst, b.state.Member(warp))
}

func (b *block) Release() {
	if b.Kept != nil {
		b.sm.spareKept = append(b.sm.spareKept, b.Kept)
		b.Kept = nil
	}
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
