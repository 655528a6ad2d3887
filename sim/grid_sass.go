package sim

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/replay"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/survey"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// sassGrid is the grid of a trace that is replayed.
type sassGrid struct {
	*replay.Grid
	device *Device
	launch *launch
}

func (g *sassGrid) fault() error { return badSASS(g.Failure()) }

func (g *sassGrid) Close() {
	if engine := g.device.timeline.engine; engine != nil {
		engine.ForgetProgram(g.Program())
	}
	g.device.options.SASS.Release(g.launch.SASS)
}

// functions has only one, since a trace does not say which function an instruction is in.
func (g *sassGrid) functions() []function {
	return []function{{name: "sass", end: exec.PC(len(g.Code().Entries))}}
}

func (g *sassGrid) code() []exec.Inst { return profile.DescribeSASS(g.Code()) }

func (g *sassGrid) mix() *mix { return new(mixOf(g.code())) }

func (g *sassGrid) line(pc exec.PC) stats.Line {
	entry := g.Code().Entries[pc]
	line := stats.Line{Line: int(entry.Line), Text: g.Program().Ops[pc].Source.Text, MachinePC: new(entry.PC)}
	if entry.SourceLine > 0 {
		line.Source = fmt.Sprint("line ", entry.SourceLine)
	}
	return line
}

func (g *sassGrid) runRound(limit simt.Limit, warms bool) {
	if warms {
		g.Warmer = replay.NewWarmer(g.device.timeline.engine.Engine, g.Grid, g.launch.footprint)
	}
	g.RunRound(replay.Limit(limit))
	g.Warmer = nil
}

func (g *sassGrid) startTiming() *timing.Kernel {
	return g.StartTiming(g.device.timeline.engine.Engine, g.launch.terms())
}

func (g *sassGrid) endTiming() { g.device.timeline.engine.Engine.Retire(g.launch.timed) }

func (g *sassGrid) save(into *savedLaunch) { into.Replayed = g.Save() }

func (g *sassGrid) restore(from *savedLaunch) error { return badSASS(g.Restore(from.Replayed)) }

func (g *sassGrid) startProfile(earlier *profile.Sightings) *profile.Profiler {
	p := profile.NewSASS(g.Grid, earlier)
	g.Profiler = p.WatchSASS(g.Grid)
	return p
}

func (g *sassGrid) forSurvey() survey.Launch {
	return survey.OfSASS(g.device.timeline.engine.Engine, g.Grid, g.launch.footprint)
}
