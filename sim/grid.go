package sim

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/survey"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// grid is a launch that has started, whichever front end has it: PTX that is executed, or SASS that is replayed.
type grid interface {
	// Total counts its instructions so far, and Counts the executions of each.
	Total() exec.Count
	Counts() []exec.Count
	// Progress counts the blocks that have started, and those that have finished.
	Progress() (started, done int64)
	Finished() bool
	// fault returns what has ended it early, or nil.
	fault() error
	Close()

	// functions divides its instructions, so that their costs can be saved by name.
	functions() []function
	// code has the class and the access of each, and one more at its end.
	code() []exec.Inst
	mix() *mix
	// line describes an instruction, without its counts.
	line(pc exec.PC) stats.Line

	// runRound runs it without timing for a moment, and perhaps through the caches.
	runRound(limit simt.Limit, warms bool)
	BetweenRounds() bool
	RoundBlocks() int64

	// startTiming hands it to the timing engine, and endTiming takes it back when it has ended there.
	startTiming() *timing.Kernel
	endTiming()

	// startProfile has it watched while it is not timed. forSurvey returns nil if it cannot be surveyed.
	startProfile(earlier *profile.Sightings) *profile.Profiler
	forSurvey() survey.Launch

	save(into *savedLaunch)
	restore(from *savedLaunch) error
}

// function is the instructions from start up to end.
type function struct {
	name       string
	start, end exec.PC
}

func functionAt(functions []function, pc exec.PC) function {
	return functions[slices.IndexFunc(functions, func(f function) bool { return f.start <= pc && pc < f.end })]
}

// startGrid gives a launch its grid. One of a trace must have been opened.
func (d *Device) startGrid(l *launch) {
	if l.SASS != nil {
		l.grid, l.opened = l.opened, nil
	} else {
		l.grid = &ptxGrid{Grid: d.newGrid(l), device: d, launch: l}
	}
}

func (l *launch) blocks() int64 { return exec.Dim3(l.Grid).Volume() }

// blocksDone counts those that have finished, of a launch that has started.
func (l *launch) blocksDone() int64 {
	_, done := l.grid.Progress()
	return done
}
