// Package core models a streaming multiprocessor.
//
// An instruction is executed when it issues, and the model then only works out when
// its results are ready. For arithmetic that is known at once, from when its register
// banks and its unit are next free; so a warp sleeps until the very cycle in which it
// can issue again, and no pipeline is ever stepped.
package core

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/simt"
	"github.com/warpsim/warpsim/sim/internal/timing/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Kernel is a launch as the cores see it.
type Kernel struct {
	ID        int
	Slot      uint8
	Footprint config.Footprint
	// WarpCycles has, for each instruction, the cycles that warps spent waiting to issue it and issuing it.
	WarpCycles []int64

	grid    *simt.Grid
	context *isa.Context
	code    []isa.Inst
	ops     []op
}

// Attach gives a kernel its grid, which is all that warming needs.
func (k *Kernel) Attach(grid *simt.Grid) {
	k.grid, k.context, k.code = grid, grid.Context(), grid.Launch.Program.Code
}

// Bind readies a new or restored kernel for timing a grid.
func (k *Kernel) Bind(chip *Chip, grid *simt.Grid) {
	k.Attach(grid)
	if k.ops = chip.opsOf(k.code); k.WarpCycles == nil {
		k.WarpCycles = make([]int64, len(k.code)-1)
	}
}

// Grid returns the kernel's grid.
func (k *Kernel) Grid() *simt.Grid { return k.grid }

// Chip is what the cores of a GPU share.
type Chip struct {
	*wire.Common
	GPU               *config.GPU
	Requests, Replies *interconnect.Crossbar
	Addresses         *interconnect.AddressMap
	// ClockOffset is added to the cycle to make the clock that programs read.
	ClockOffset uint64

	// The cores report through these.
	Retired     bool // a block has left a core
	Faulted     bool
	ThreadInsts int64

	tracesIssue, tracesScoreboard bool
	overhead                      int64 // of every pipeline
	classes                       [isa.ClassCount]class
	coalescer                     coalescer
}

// NewChip returns what the cores of a GPU will share.
func NewChip(common *wire.Common, g *config.GPU, requests, replies *interconnect.Crossbar, addresses *interconnect.AddressMap) Chip {
	return Chip{
		Common: common, GPU: g, Requests: requests, Replies: replies, Addresses: addresses, classes: classesOf(g), overhead: int64(g.Core.PipelineOverhead),
		tracesIssue: common.Trace.On(trace.WarpScheduler) || common.Trace.On(trace.Instructions), tracesScoreboard: common.Trace.On(trace.Scoreboard),
	}
}

// Core is one core.
type Core struct {
	// What every tick needs comes first.
	SubCores []subCore
	Warps    []warp
	Units    []unit
	FetchAt  wire.Time
	RetireAt int64 // when the next block that has finished leaves
	// IssueAt is when each sub-core next has something to do.
	IssueAt    []int64
	fewIssueAt [4]int64
	chip       *Chip
	config     *config.Core
	id         int
	part       wire.Part
	inbox      *wire.Queue[wire.Packet]
	fetchTime  wire.Time
	issued     int64

	LoadStore loadStore
	Blocks    []block
	Tenancy   tenancy
}

// New builds core id, which acts after the crossbars in each cycle.
func New(b *policy.Builder, chip *Chip, id int, part wire.Part) *Core {
	g := chip.GPU
	c := &Core{
		Warps: make([]warp, g.WarpsPerCore()), Blocks: make([]block, g.Core.MaxBlocks),
		LoadStore: newLoadStore(b, g), RetireAt: wire.Never,
		chip: chip, config: &g.Core, id: id, part: part, inbox: chip.Replies.Delivered(id),
		fetchTime: wire.At(1) / wire.Time(g.Core.FetchesPerCycle),
	}
	c.buildSubCores(b)
	return c
}

// Tick does this cycle's work, and returns the next cycle in which there is more, unless something wakes it.
func (c *Core) Tick(now int64) int64 {
	next := int64(wire.Never)
	for ; c.inbox.Len() > 0; c.inbox.Pop() {
		p := c.inbox.Front()
		if p.ReadyAt > now {
			next = p.ReadyAt
			break
		}
		c.receive(&p.Origin, now)
	}
	if c.LoadStore.Queue.Len() > 0 {
		c.runLoadStore(now)
	}
	for i := range c.IssueAt {
		if c.IssueAt[i] <= now {
			c.schedule(&c.SubCores[i], now)
		}
	}
	if c.RetireAt <= now {
		c.retire(now)
	}
	for _, at := range c.IssueAt {
		next = min(next, at)
	}
	return min(next, c.RetireAt, c.nextLoadStore(now))
}
