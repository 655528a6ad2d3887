package timing

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/dispatch"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Limit is where Run must stop.
type Limit struct {
	Cycle       int64 // when Engine.Cycle reaches it
	ThreadInsts int64 // after the cycle in which this call has executed so many
	Blocks      int64 // after the cycle in which so many have left their SMs in this call
	Ticks       int   // after about so much work
}

// NoLimit lets Run go on until a kernel begins, ends or faults.
func NoLimit() Limit {
	return Limit{Cycle: math.MaxInt64, ThreadInsts: math.MaxInt64, Blocks: math.MaxInt64, Ticks: math.MaxInt}
}

// livenessInterval is the cycles between two lines of the liveness trace.
const livenessInterval = 1000

// Run simulates whole cycles until the limit, or until a kernel gets its first block, ends or faults.
// Where it stops has no effect on what is simulated. clockOffset is added to the cycle for programs that read the clock.
func (e *Engine) Run(limit Limit, clockOffset uint64) error {
	if slices.ContainsFunc(e.Dispatcher.Kernels, func(k *dispatch.Kernel) bool { return k.Ended }) {
		return nil
	}
	e.clockOffset, e.provided = clockOffset, 0
	counts := newCountdown(e, limit)
	for ticks := 0; ticks < limit.Ticks && e.Cycle < limit.Cycle && !counts.over(); {
		start := e.nextActivity()
		if start == wire.Never {
			return e.deadlock()
		}
		bound := min(limit.Cycle, e.nextLiveness())
		e.Cycle = min(start, bound)
		var r report
		if e.Cycle < bound {
			r = e.step(min(bound, e.EpochEnd(e.Cycle), counts.horizon()))
		}
		e.traceLiveness()
		if r.pause {
			break
		}
		if r.executed {
			counts.recount()
		}
		ticks += r.ticks + 1
	}
	e.catchUp()
	return nil
}

// countdown finds the very cycle in which a limit on instructions or blocks is reached. No SM knows what the others
// have done, so it keeps each step so short that the limit could be reached in its last cycle at the earliest.
type countdown struct {
	engine *Engine
	limit  Limit
	// firstInsts and firstBlocks are the counts at the start.
	firstInsts, firstBlocks int64
	// instsLeft was exact when last counted. Before the cycle countAt it cannot have reached zero.
	instsLeft, countAt int64
}

func newCountdown(e *Engine, limit Limit) countdown {
	c := countdown{engine: e, limit: limit, firstInsts: e.threadInsts(), instsLeft: limit.ThreadInsts}
	_, c.firstBlocks = e.blockCounts()
	return c
}

func (c *countdown) limitsInsts() bool { return c.limit.ThreadInsts != math.MaxInt64 }

// over reports whether a limit has been reached.
func (c *countdown) over() bool {
	if c.countAt != 0 && c.engine.Cycle >= c.countAt {
		c.recount()
	}
	return c.instsLeft <= 0 || c.limit.Blocks != math.MaxInt64 && c.blocksLeft() <= 0
}

func (c *countdown) recount() {
	if c.limitsInsts() {
		c.engine.catchUp()
		c.instsLeft, c.countAt = c.limit.ThreadInsts-(c.engine.threadInsts()-c.firstInsts), 0
	}
}

func (c *countdown) blocksLeft() int64 {
	_, retired := c.engine.blockCounts()
	return c.limit.Blocks - (retired - c.firstBlocks)
}

// horizon is the cycle at which the next step must end at the latest.
func (c *countdown) horizon() int64 {
	e := c.engine
	if c.limit.Blocks != math.MaxInt64 && c.blocksLeft() <= e.mostBlocksInEpoch() {
		return e.Cycle + 1
	}
	if !c.limitsInsts() {
		return wire.Never
	}
	if c.countAt <= e.Cycle {
		c.countAt = e.Cycle + min((c.instsLeft-1)/e.mostInstsInCycle()+1, math.MaxInt32)
	}
	return c.countAt
}

func (e *Engine) threadInsts() (total int64) {
	for _, k := range e.Dispatcher.Kernels {
		total += k.Launch().ThreadInsts()
	}
	return total
}

func (e *Engine) blockCounts() (taken, retired int64) {
	for _, k := range e.Dispatcher.Kernels {
		kernelTaken, kernelRetired := k.Launch().Progress()
		taken += kernelTaken
		retired += kernelRetired
	}
	return taken, retired
}

// mostBlocksInEpoch bounds those that can leave in what is left of an epoch.
func (e *Engine) mostBlocksInEpoch() int64 {
	taken, retired := e.blockCounts()
	room := int64(0)
	for _, k := range e.Dispatcher.Kernels {
		if k.HasBlocks() {
			each, _ := e.gpu.BlocksPerCore(k.Footprint)
			room += int64(each * len(e.SMs))
		}
	}
	return taken - retired + room
}

// mostInstsInCycle bounds the thread instructions of any later cycle, for as long as no kernel starts.
func (e *Engine) mostInstsInCycle() int64 {
	warps, perOp := int64(0), 1
	for _, k := range e.Dispatcher.Kernels {
		_, retired := k.Launch().Progress()
		blocks := min(k.Launch().Shape().Blocks-retired, math.MaxInt32)
		warps += blocks * int64(k.Footprint.Warps)
		perOp = max(perOp, k.Launch().Program().MostInstructionsPerOp)
	}
	issuing := max(min(warps, int64(len(e.SMs)*e.gpu.Core.SubCores)), 1)
	return issuing * int64(e.gpu.Core.IssueWidth*perOp*program.WarpSize)
}

func (e *Engine) nextLiveness() int64 {
	if !e.log.On(trace.Liveness) {
		return math.MaxInt64
	}
	return (e.Cycle/livenessInterval + 1) * livenessInterval
}

// traceLiveness is called whenever the cycle has moved on.
func (e *Engine) traceLiveness() {
	if !e.log.On(trace.Liveness) || e.Cycle%livenessInterval != 0 {
		return
	}
	e.catchUp()
	for _, k := range e.Dispatcher.Kernels {
		_, retired := k.Launch().Progress()
		e.log.Printf(trace.Liveness, e.Cycle, trace.AllCores, "kernel %d has run %d thread instructions, and finished %d of %d blocks",
			k.ID, k.Launch().ThreadInsts(), retired, k.Launch().Shape().Blocks)
	}
	e.tracer.Flush()
}

func (e *Engine) deadlock() error {
	var report strings.Builder
	for _, s := range e.SMs {
		s.DescribeWaits(&report)
	}
	return errors.New("deadlock in the timing model, which is a bug in warpsim or in a mechanism added to it:" + report.String())
}
