package sim

import (
	"fmt"
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// ticksPerAdvance, for each host thread, keeps a call of Advance in timing mode to some tens of milliseconds.
const ticksPerAdvance = 1 << 18

// Advance runs queued work for a moment: until a launch ends, a point is reached, or a
// fraction of a second has gone. It returns the indices of the points that the device
// is at or beyond, and does not go on while there are any.
//
// Where it stops never changes a result. An error is a fault of a kernel, and is final.
func (d *Device) Advance(points []Point) (reached []int, err error) {
	if d.failure != nil {
		return nil, fmt.Errorf("%w: %w", errDeviceFailed, d.failure)
	}
	defer d.distrust(&err)
	d.steer()
	if reached = d.startLaunches(points); len(reached) > 0 || d.Done() {
		return reached, nil
	}
	if reached = d.reached(points); len(reached) > 0 {
		return reached, nil
	}
	for _, l := range d.queue {
		if l.grid != nil {
			l.grid.ForgetAllocations() // the host may have taken a snapshot, or changed memory
		}
	}
	if pauses := slices.Concat(points, d.regionPoints()); d.engine != nil && !d.engine.Idle() {
		d.runTimed(pauses)
	} else {
		d.runFunctional(d.queue[max(d.functionalPlace(), 0)], pauses)
	}
	reached = d.reached(points)
	for _, l := range d.running() {
		d.reportStrays(l)
		if f := l.grid.Fault(); f != nil {
			d.failure = l.failure(f)
		} else if l.hasEnded() {
			d.retire(l)
		}
	}
	if d.failure == nil {
		d.steer()
	}
	return reached, d.failure
}

func (d *Device) runTimed(pauses []Point) {
	cycle, insts := d.engine.Cycle, d.threadInsts()
	d.beginSeries()
	limit := d.timingLimit(pauses)
	limit.Cycle = min(limit.Cycle, d.nextSpinProbe(), d.seriesLimit())
	d.engine.SetTraceOrigin(cycle-d.measuredCycles(), d.history.Regions.Phase != filling)
	d.failure = d.engine.Run(limit, d.history.FunctionalClock)
	d.countFill(d.engine.Cycle-cycle, d.threadInsts()-insts)
	d.extendSeries()
	d.probeTimedSpin()
}

func (d *Device) runFunctional(l *launch, pauses []Point) {
	limit := d.functionalLimit(l, pauses)
	if !d.warms(l) {
		d.giveWay(l, d.runRound(l, max(d.options.Threads, 1), limit))
		if d.engine != nil {
			d.engine.Forget()
		}
		return
	}
	before, watcher := l.grid.Total().Threads, l.grid.Watcher
	l.grid.Watcher = d.engine.Warmer(l.grid, l.footprint)
	d.giveWay(l, d.runRound(l, 1, limit))
	l.grid.Watcher = watcher
	d.history.Regions.WarmUp.FunctionalInsts += l.grid.Total().Threads - before
}

// TakeOutput returns what kernels have printed since it was last called.
func (d *Device) TakeOutput() []byte {
	output := d.history.Output
	d.history.Output = nil
	return output
}

func (d *Device) running() []*launch {
	var list []*launch
	for _, l := range d.queue {
		if l.grid != nil {
			list = append(list, l)
		}
	}
	return list
}

// startLaunches starts what can start, unless a point lies just before it. A functional
// launch runs alone, in its turn; timed ones overlap as their streams allow.
func (d *Device) startLaunches(points []Point) (reached []int) {
	timedPlaces, turn := d.timedPlaces(), d.functionalPlace()
	for place, l := range d.queue {
		if place < turn {
			continue
		}
		timed := l.chosen && place < timedPlaces
		if !timed && (place > turn || l.grid != nil) || timed && !d.engine.Dispatcher.HasRoom() {
			break
		}
		if l.timed != nil || l.grid == nil && !d.mayStart(place) {
			continue
		}
		for i, p := range points {
			if l.grid == nil && p.Unit == Start && d.isLaunchOf(p, l) || timed && p.Unit == WarmUp {
				reached = append(reached, i)
			}
		}
		if len(reached) > 0 {
			break
		}
		if l.grid == nil {
			l.grid = d.newGrid(l)
			d.startProfile(l, nil)
		}
		if !timed {
			break
		}
		l.timed = d.engine.Start(l.grid, l.footprint)
	}
	return reached
}

func (d *Device) timingLimit(points []Point) timing.Limit {
	limit := timing.NoLimit()
	limit.Ticks = ticksPerAdvance * max(d.options.Threads, 1)
	for _, p := range points {
		switch left, known := d.distance(p); {
		case !known:
		case p.Unit == Cycles:
			limit.Cycle = min(limit.Cycle, d.engine.Cycle+min(left, math.MaxInt32))
		case p.Unit == Insts:
			limit.ThreadInsts = min(limit.ThreadInsts, left)
		case p.Unit == Blocks:
			limit.Blocks = min(limit.Blocks, left)
		}
	}
	return limit
}

func (d *Device) functionalLimit(l *launch, points []Point) simt.Limit {
	limit := simt.NoLimit()
	for _, p := range points {
		switch left, known := d.distance(p); {
		case !known || p.inKernel() && !d.isLaunchOf(p, l):
		case p.Unit == Insts:
			limit.ThreadInsts = min(limit.ThreadInsts, l.grid.Total().Threads+left)
		case p.Unit == Blocks:
			limit.Blocks = min(limit.Blocks, l.grid.Done+left)
		}
	}
	return limit
}

func (d *Device) reached(points []Point) (indices []int) {
	for i, p := range points {
		if left, known := d.distance(p); known && left <= 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// distance is how far off a point is, in its own unit, if that is being counted now.
func (d *Device) distance(p Point) (left int64, known bool) {
	switch {
	case p.inKernel():
	case p.Unit == WarmUp:
		// The run's first round is warmed for want of anything to judge its distance by.
		running := d.running()
		return 0, len(running) > 0 && !running[0].grid.Finished() && d.threadInsts() > 0 && d.warms(running[0])
	case p.Unit == Cycles:
		return p.Count - d.cycle(), true
	default:
		return p.Count - d.threadInsts(), true
	}
	i := d.placeOf(p)
	if i < 0 || d.queue[i].grid == nil {
		return 0, false
	}
	switch l := d.queue[i]; {
	case p.Unit == Insts:
		return p.Count - l.grid.Total().Threads, true
	case p.Unit == Blocks:
		return p.Count - l.grid.Done, true
	case p.Unit == Cycles && l.timed != nil && l.timed.FirstBlockAt != timing.NotYet:
		return p.Count - d.cyclesOf(l), true
	}
	return 0, false
}

func (d *Device) reportStrays(l *launch) {
	for _, f := range l.grid.Strays() {
		if !l.kernel.warned[f.PC] {
			l.kernel.warned[f.PC] = true
			d.warn("%s\n  The page is mapped, so this works as it would on hardware.", l.kernel.describe(l, &f))
		}
	}
}
