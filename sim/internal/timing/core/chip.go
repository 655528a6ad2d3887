package core

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Chip is the cores of a GPU, and what they share.
type Chip struct {
	*wire.Common
	GPU       *config.GPU
	Requests  *interconnect.Crossbar[wire.Request]
	Replies   *interconnect.Crossbar[wire.Reply]
	Addresses *interconnect.AddressMap
	// ClockOffset is added to the cycle to make the clock that programs read.
	ClockOffset uint64

	// The cores report through these.
	Retired     bool // a block has left a core
	Faulted     bool
	ThreadInsts int64

	tracesIssue, tracesScoreboard bool
	config                        config.Core
	fetchTime, portTime           wire.Time
	cores                         []Core
	subCores                      []subCore
	sleepers                      [sleepCycles][]sleeper
	classes                       [exec.ClassCount]class
	ops                           map[*exec.Program][]op
	coalescer                     coalescer
}

// Build makes the cores of a chip whose other exported fields are set.
func (chip *Chip) Build(b *policy.Builder) []*Core {
	g := chip.GPU
	chip.config, chip.classes, chip.ops = g.Core, classesOf(g), map[*exec.Program][]op{}
	chip.fetchTime, chip.portTime = wire.At(1)/wire.Time(g.Core.FetchesPerCycle), wire.At(1)/wire.Time(g.Core.RegisterBankPorts)
	chip.tracesIssue = chip.Trace.On(trace.WarpScheduler) || chip.Trace.On(trace.Instructions)
	chip.tracesScoreboard = chip.Trace.On(trace.Scoreboard)

	// One allocation for each kind keeps them aligned with the lines of the host's cache.
	chip.cores, chip.subCores = make([]Core, g.Core.Count), make([]subCore, g.Core.Count*g.Core.SubCores)
	warps, cores := make([]warp, g.Core.Count*g.WarpsPerCore()), make([]*Core, g.Core.Count)
	for id := range cores {
		cores[id] = &chip.cores[id]
		*cores[id] = Core{
			Warps: portion(warps, id, g.WarpsPerCore()), SubCores: portion(chip.subCores, id, g.Core.SubCores),
			Blocks: make([]block, g.Core.MaxBlocks), LoadStore: newLoadStore(b, g),
			chip: chip, id: id, inbox: chip.Replies.Delivered(id),
		}
		cores[id].buildSubCores(b)
	}
	return cores
}

func portion[T any](all []T, index, each int) []T { return all[index*each:][:each:each] }

// Tick gives each stage of the cores its turn in a cycle, after the crossbars. It returns how many had work.
func (chip *Chip) Tick(now int64) (ticks int) {
	a := chip.Agenda
	for id := range a.Inboxes.Due {
		chip.cores[id].receiveReplies(now)
		ticks++
	}
	for id := range a.LoadStores.Due {
		a.LoadStores.WakeIfEver(id, chip.cores[id].runLoadStore(now))
		ticks++
	}
	chip.wakeSleepers(now)
	for id := range a.SubCores.Due {
		a.SubCores.WakeIfEver(id, chip.subCores[id].schedule(now))
		ticks++
	}
	for id := range a.Retirements.Due {
		chip.cores[id].retire(now)
	}
	return ticks
}
