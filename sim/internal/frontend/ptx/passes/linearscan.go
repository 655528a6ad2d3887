package passes

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// An assembler needs registers beyond the live ones, for a stack pointer and a few indices that are hoisted here.
const registerOverhead, maxHardwareRegisters = 8, 255

// interval is the instructions from a value's first mention, or liveness, to its last.
type interval struct{ first, last exec.PC }

// placeChanging lets a function's values share rows, by a linear scan over their intervals. Every write is masked, so
// liveness for one thread is all that matters, as long as a row keeps one width and so one position for each lane.
// The scan also gives the estimate of an assembler's register count.
func (a allocator) placeChanging(function int) {
	p := a.Program
	f := &p.Functions[function]
	// A value starts and ends with its interval, and its row may be freed later than that.
	events := make([]struct{ starting, ending, freed []ir.Value }, f.End-f.Start)
	values, intervals := a.intervals(function)
	for _, v := range values {
		live := intervals[v]
		first, last, kept := &events[live.first-f.Start], &events[live.last-f.Start], &events[keptUntil(a.Kernel, v, live.last)-f.Start]
		first.starting = append(first.starting, v)
		last.ending = append(last.ending, v)
		kept.freed = append(kept.freed, v)
	}
	var free [lanes.Double + 1][]lanes.Ref // by width
	liveWords, peakWords := 0, 0
	for _, at := range events {
		for _, v := range at.starting {
			info := &a.Values[v]
			if rows := free[info.Width]; len(rows) > 0 {
				info.Ref = rows[len(rows)-1]
				free[info.Width] = rows[:len(rows)-1]
			} else {
				info.Ref = a.layout.Take(exec.Changing, info.Width)
			}
			info.Placed = true
			liveWords += hardwareRegisters(info)
		}
		for _, v := range at.ending {
			liveWords -= hardwareRegisters(&a.Values[v])
		}
		for _, v := range at.freed {
			free[a.Width(v)] = append(free[a.Width(v)], a.Values[v].Ref)
		}
		peakWords = max(peakWords, liveWords)
	}
	p.EstimatedRegisters = min(max(p.EstimatedRegisters, peakWords+registerOverhead), maxHardwareRegisters)
}

func hardwareRegisters(v *ir.ValueInfo) int {
	if v.Kind != ir.RegisterValue {
		return 0
	}
	return int(v.Width.RowBytes() / lanes.Word.RowBytes())
}

// intervals returns a function's unplaced values, in order of first mention, and their intervals.
func (a allocator) intervals(function int) ([]ir.Value, map[ir.Value]interval) {
	var values []ir.Value
	intervals := map[ir.Value]interval{}
	include := func(pc exec.PC, mentioned ...ir.Value) {
		for _, v := range mentioned {
			if a.Values[v].Placed {
				continue
			}
			live, known := intervals[v]
			if !known {
				values = append(values, v)
				live = interval{pc, pc}
			}
			intervals[v] = interval{min(live.first, pc), max(live.last, pc)}
		}
	}
	f := &a.Program.Functions[function]
	for pc := f.Start; pc < f.End; pc++ {
		for _, step := range a.Drafts[pc].Steps {
			include(pc, step.Src...)
			include(pc, step.Dst...)
		}
		for _, b := range a.Drafts[pc].Bindings {
			include(pc, b.Value)
		}
	}
	a.Liveness[function].EachBoundary(func(register int32, instruction int) {
		include(f.Start+exec.PC(instruction), ir.Value(f.FirstRegister+register))
	})
	return values, intervals
}
