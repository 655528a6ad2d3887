package sim

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// timedPart is what the timing engine has measured of a launch before its present stretch: in an earlier region, or on another GPU.
type timedPart struct {
	Earlier *stats.Timed `cbor:"earlier,omitempty"`
	// StartCycle is when that began, and WarpCycles its cost by function and instruction.
	StartCycle *int64             `cbor:"start_cycle,omitempty"`
	WarpCycles map[string][]int64 `cbor:"warp_cycles,omitempty"`
	// Costs tells those apart. The first release did not count them.
	Costs map[string][]stats.Costs `cbor:"costs,omitempty"`
}

// detached is a copy for a snapshot, which is read while the device derives its ratios in place.
func (t timedPart) detached() timedPart {
	var sum stats.Work
	sum.Add(&stats.Work{Timed: t.Earlier})
	t.Earlier = sum.Timed
	return t
}

// measuredNow is a launch's present stretch, or nil.
func (t *timeline) measuredNow(l *launch) *stats.Timed {
	if l.timed == nil || t.history.Regions.Phase == filling {
		return nil
	}
	return t.engine.Measure(l.timed)
}

// timedSoFar adds a launch's present stretch, which may be nil, to the earlier ones.
func (t *timeline) timedSoFar(l *launch, now *stats.Timed) timedPart {
	if now == nil {
		return l.timedPart
	}
	var sum stats.Work
	sum.Add(&stats.Work{Timed: l.Earlier})
	sum.Add(&stats.Work{Timed: now})
	part := timedPart{Earlier: sum.Timed, StartCycle: l.StartCycle, WarpCycles: map[string][]int64{}}
	if first := l.timed.FirstBlockAt; part.StartCycle == nil && first != timing.NotYet {
		part.StartCycle = new(first - (t.engine.Cycle - t.measuredCycles()))
	}
	instructions, costs := l.timed.Instructions(), l.timed.Costs()
	part.Costs = make(map[string][]stats.Costs, len(l.kernel.program.Functions))
	for _, f := range l.kernel.program.Functions {
		sums := make([]int64, f.End-f.Start)
		for i := range sums {
			counted := &instructions[int(f.Start)+i]
			sums[i] = counted.IssueCycles + counted.Stalls.Total()
		}
		for i, cycles := range l.WarpCycles[f.Name] {
			sums[i] += cycles
		}
		part.WarpCycles[f.Name] = sums
		part.Costs[f.Name] = costs[f.Start:f.End]
		for i := range l.Costs[f.Name] {
			stats.CostsLayout.Add(&part.Costs[f.Name][i], &l.Costs[f.Name][i])
		}
	}
	return part
}

// checkAgainst reports costs that are not those of a program's instructions.
func (t *timedPart) checkAgainst(p *exec.Program) error {
	for _, f := range p.Functions {
		length := int(f.End - f.Start)
		if t != nil && (t.WarpCycles != nil && len(t.WarpCycles[f.Name]) != length || t.Costs != nil && len(t.Costs[f.Name]) != length) {
			return fmt.Errorf("its cycles by instruction do not fit %s", f.Name)
		}
	}
	return nil
}
