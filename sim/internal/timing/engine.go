// Package timing is the cycle-level engine. It wires cores, crossbars, L2 slices and
// DRAM channels together, and ticks each only in the cycles in which it has work.
//
// All state is plain data in exported fields, linked by index; unexported fields are
// wiring, which New builds from the config, or can be worked out again. So a checkpoint
// is the CBOR of the engine, taken between any two cycles with nothing drained.
package timing

import (
	"errors"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/core"
	"github.com/warpsim/warpsim/sim/internal/timing/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/l2"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// ModelVersion changes whenever the model's state or behaviour does. Saved state of
// another version is not restored.
const ModelVersion = 1

// Engine is the timing model of one GPU.
type Engine struct {
	// Cycle is the next to simulate, and so the number that have passed.
	Cycle          int64
	Requests       *interconnect.Crossbar[wire.Request]
	Replies        *interconnect.Crossbar[wire.Reply]
	Addresses      *interconnect.AddressMap
	Channels       []*dram.Channel
	Slices         []*l2.Slice
	Cores          []*core.Core
	Kernels        []*Kernel // in the order in which they were started
	Counters       []stats.Counters
	PolicyCounters map[string]int64 // only while saving and restoring
	Dispatcher     dispatcher
	LateStores     lateStores

	gpu      *config.GPU
	common   wire.Common
	chip     core.Chip
	policies policy.Counters
	cold     bool // the caches are known to be empty
}

// New builds an idle engine, or names the config key of a policy that cannot be built.
func New(g *config.GPU, tracer trace.Tracer) (*Engine, error) {
	e := &Engine{gpu: g, Counters: make([]stats.Counters, g.Launch.ConcurrentKernels), Dispatcher: dispatcher{NextAt: wire.Never}}
	e.common = wire.Common{Trace: tracer, Counters: e.Counters, Agenda: wire.NewAgenda(wire.Parts{
		Crossbars: interconnect.Parts, Channels: g.DRAM.Channels, Slices: g.Slices(), Cores: g.Core.Count, SubCores: g.Core.Count * g.Core.SubCores,
	})}
	b := &policy.Builder{}
	e.Requests, e.Replies = interconnect.NewRequests(g, &e.common), interconnect.NewReplies(g, &e.common)
	e.Addresses = interconnect.NewAddressMap(b, g)
	for i := range g.DRAM.Channels {
		channel := dram.New(b, g, &e.common, i)
		e.Channels = append(e.Channels, channel)
		for port := range channel.Ports {
			e.Slices = append(e.Slices, l2.New(b, g, &e.common, len(e.Slices), e.Requests, e.Replies, &channel.Ports[port]))
		}
	}
	for i := range g.Slices() / 2 * (g.L2.Partitions - 1) {
		l2.Pair(e.Slices[i], e.Slices[i+g.Slices()/2])
	}
	e.chip = core.Chip{Common: &e.common, GPU: g, Requests: e.Requests, Replies: e.Replies, Addresses: e.Addresses}
	e.Cores = e.chip.Build(b)
	e.policies = b.Counters
	return e, b.Err
}

// Limit is where Run must stop.
type Limit struct {
	Cycle       int64 // when Engine.Cycle reaches it
	ThreadInsts int64 // after the cycle in which this call has executed so many
	Ticks       int   // after about so much work
	EveryBlock  bool  // after any cycle in which a block ends
}

// Run simulates whole cycles until the limit, or until a kernel gets its first block, ends or faults.
// Where it stops has no effect on what is simulated. clockOffset is added to the cycle for programs that read the clock.
func (e *Engine) Run(limit Limit, clockOffset uint64) error {
	chip, agenda := &e.chip, e.common.Agenda
	chip.ClockOffset, chip.ThreadInsts = clockOffset, 0
	defer e.settle()
	for ticks, stop := 0, false; !stop && ticks < limit.Ticks && chip.ThreadInsts < limit.ThreadInsts && !chip.Faulted; {
		now := min(agenda.Next(), max(e.Dispatcher.NextAt, e.Cycle))
		if now == wire.Never {
			return e.deadlock()
		}
		if now >= limit.Cycle {
			e.moveTo(limit.Cycle)
			return nil
		}
		if ticks += e.tick(now); chip.Retired {
			chip.Retired, e.Dispatcher.NextAt = false, now
			stop = limit.EveryBlock || e.anyFinished()
		}
		if e.Dispatcher.NextAt <= now {
			stop = e.dispatch(now) || stop
		}
		e.moveTo(now + 1)
	}
	return nil
}

// settle executes what has been issued and deferred.
func (e *Engine) settle() {
	for _, c := range e.Cores {
		c.Settle()
	}
}

// tick gives the parts that are due in a cycle their turns, and counts them.
func (e *Engine) tick(now int64) (ticks int) {
	agenda := e.common.Agenda
	e.common.Now = now
	e.moveTo(now)
	for part := range agenda.Crossbars.Due {
		if part == interconnect.RequestPart {
			agenda.Crossbars.WakeIfEver(part, e.Requests.Tick(now))
		} else {
			agenda.Crossbars.WakeIfEver(part, e.Replies.Tick(now))
		}
	}
	for id := range agenda.Channels.Due {
		agenda.Channels.WakeIfEver(id, e.Channels[id].Tick(now))
		ticks++
	}
	for id := range agenda.Slices.Due {
		agenda.Slices.WakeIfEver(id, e.Slices[id].Tick(now))
		ticks++
	}
	ticks += 1 + e.chip.Tick(now)
	agenda.Done()
	return ticks
}

func (e *Engine) moveTo(cycle int64) {
	if e.common.Trace.On(trace.Liveness) {
		e.traceLiveness(cycle)
	}
	e.Cycle = cycle
	e.common.Agenda.MoveTo(cycle)
}

func (e *Engine) traceLiveness(upTo int64) {
	const interval = 1000
	for cycle := (e.Cycle/interval + 1) * interval; cycle <= upTo; cycle += interval {
		e.settle()
		for _, k := range e.Kernels {
			g := k.Grid()
			e.common.Trace.Printf(trace.Liveness, cycle, trace.AllCores, "kernel %d has run %d thread instructions, and finished %d of %d blocks",
				k.ID, g.Total().Threads, g.Done, g.Blocks)
		}
	}
}

func (e *Engine) deadlock() error {
	var report strings.Builder
	for _, c := range e.Cores {
		c.DescribeWaits(&report)
	}
	return errors.New("deadlock in the timing model, which is a bug in warpsim or in a policy added to it:" + report.String())
}
