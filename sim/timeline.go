package sim

import "github.com/warpsim/warpsim/sim/internal/frontend/ptx/timed"

// timeline is a device's simulated time: the timing engine, and which of its cycles count for what.
type timeline struct {
	engine  *timed.Engine // nil if nothing is to be timed
	history *history
}

// cycle counts the timed cycles so far, as points do.
func (t *timeline) cycle() int64 { return t.engineCycle() - t.history.Regions.Hidden }

// measuredCycles counts those that were inside regions.
func (t *timeline) measuredCycles() int64 { return t.cycle() - t.history.Regions.Unmeasured }

func (t *timeline) engineCycle() int64 {
	if t.engine == nil {
		return t.history.Cycles
	}
	return t.engine.Cycle
}

// clock is what programs and events see: timed cycles, and a nominal time for functional work.
func (t *timeline) clock() uint64 { return uint64(t.engineCycle()) + t.history.FunctionalClock }
