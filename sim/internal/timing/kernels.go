package timing

import (
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/dispatch"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Kernel is a launch that is being timed.
type Kernel = dispatch.Kernel

// Terms is what the engine has to know of a launch, beyond its code and its grid.
type Terms = dispatch.Terms

// NotYet is the FirstBlockAt of a kernel that has none.
const NotYet = dispatch.NotYet

// Idle reports whether the engine has no kernel.
func (e *Engine) Idle() bool { return len(e.Dispatcher.Kernels) == 0 }

// Start begins to time a launch, if the dispatcher has room for it.
func (e *Engine) Start(launch program.Launch, terms *Terms) *Kernel {
	e.stopWarming()
	if e.Idle() { // warming may have set the SMs up for a kernel, and mechanisms have counted what it did
		e.clearUnowned()
		for id, s := range e.SMs {
			e.Dispatcher.Ledger[id] = s.Residents.Tenancy
		}
	}
	return e.Dispatcher.Start(launch, e.codeOf(launch), terms, e.Cycle)
}

// Measure returns a kernel's statistics so far. They share nothing with the live counters.
// Mechanisms do not know about kernels, so what they have counted is shown with the oldest.
func (e *Engine) Measure(k *Kernel) *stats.Timed {
	t := e.measureOwn(k)
	if k == e.Dispatcher.Kernels[0] {
		e.addMechanisms(&t.Counters)
	}
	return t
}

func (e *Engine) measureOwn(k *Kernel) *stats.Timed {
	first := k.FirstBlockAt
	if first == NotYet {
		first = e.Cycle
	}
	t := &stats.Timed{Cycles: k.Elapsed(e.Cycle), LaunchCycles: first - k.StartedAt, TimedThreadInsts: k.Launch().ThreadInsts() - k.EarlierInsts}
	for _, s := range e.SMs {
		s.Measure(&k.Kernel, e.Cycle, &t.Counters)
	}
	for _, p := range e.Partitions {
		p.Measure(k.Slot, &t.Counters)
	}
	instructions := k.Instructions()
	for i := range instructions {
		if instructions[i].IssueCycles > 0 {
			stats.StallsLayout.Add(&t.Stalls, &instructions[i].Stalls)
		}
	}
	t.Activity = k.Activity()
	t.Activity.WarpCycles = t.WarpCycles
	return t
}

// Collect is Measure for a kernel whose timing ends. What mechanisms have counted goes to whichever ends next.
func (e *Engine) Collect(k *Kernel) *stats.Timed {
	t := e.measureOwn(k)
	e.addMechanisms(&t.Counters)
	e.clearUnowned()
	return t
}

// Retire removes a kernel that has ended.
func (e *Engine) Retire(k *Kernel) {
	e.clearCounters(k)
	e.Dispatcher.Remove(k)
}

func (e *Engine) clearCounters(k *Kernel) {
	for _, s := range e.SMs {
		s.Counters.Clear(k.Slot)
	}
	for _, p := range e.Partitions {
		p.ClearCounters(k.Slot)
	}
}

// MeasureFromNow forgets what has been counted of the kernels in flight.
func (e *Engine) MeasureFromNow() {
	e.clearUnowned()
	for _, k := range e.Dispatcher.Kernels {
		e.clearCounters(k)
		k.ClearCounts()
		k.StartedAt, k.EarlierInsts = e.Cycle, k.Launch().ThreadInsts()
		if k.FirstBlockAt != NotYet {
			k.FirstBlockAt = e.Cycle
		}
	}
	for _, s := range e.SMs {
		s.MeasureFrom(e.Cycle)
	}
	for _, p := range e.Partitions {
		for _, slice := range p.Slices {
			slice.Blocked.Since = e.Cycle
		}
	}
}

// Withdraw stops timing. What is in flight in the memory system drains, and then the engine forgets its kernels.
// Their blocks stay with the front end, with all their writes published.
func (e *Engine) Withdraw() {
	e.provided = 0
	for id, s := range e.SMs {
		s.StopIssuing()
		e.noteNextAt(id)
	}
	e.drain()
	for _, s := range e.SMs {
		s.Vacate()
	}
	e.MeasureFromNow()
	e.Dispatcher.Clear()
}

// drain runs until nothing is left to happen. No block is dispatched meanwhile.
func (e *Engine) drain() {
	for {
		e.Dispatcher.NextAt = wire.Never
		start := e.nextActivity()
		if start == wire.Never {
			return
		}
		e.Cycle = start
		e.step(e.EpochEnd(start))
	}
}
