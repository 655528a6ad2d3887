package sim

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/survey"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// ptxGrid is the grid of a kernel that is executed.
type ptxGrid struct {
	*simt.Grid
	device *Device
	launch *launch
}

// executed returns the launch's grid if it is one of PTX and has started, and otherwise nil.
func (l *launch) executed() *simt.Grid {
	if g, isPTX := l.grid.(*ptxGrid); isPTX {
		return g.Grid
	}
	return nil
}

// executing lists the launches that have such a grid.
func (q *launchQueue) executing() (list []*launch) {
	for _, l := range q.launches {
		if l.executed() != nil {
			list = append(list, l)
		}
	}
	return list
}

// forgetAllocations follows whatever may have freed, changed or frozen memory.
func (q *launchQueue) forgetAllocations() {
	for _, l := range q.executing() {
		l.executed().ForgetAllocations()
	}
}

func (g *ptxGrid) Progress() (started, done int64) { return g.Next, g.Done }

func (g *ptxGrid) fault() error {
	if f := g.Fault(); f != nil {
		return g.launch.failure(f)
	}
	return nil
}

func (g *ptxGrid) functions() (list []function) {
	for _, f := range g.launch.kernel.program.Functions {
		list = append(list, function{f.Name, f.Start, f.End})
	}
	return list
}

func (g *ptxGrid) code() []exec.Inst { return g.launch.kernel.program.Code }

func (g *ptxGrid) mix() *mix { return &g.launch.kernel.mix }

func (g *ptxGrid) line(pc exec.PC) stats.Line {
	p := g.launch.kernel.program
	return stats.Line{Line: p.Code[pc].Syntax.Line, Text: p.Code[pc].Syntax.Text, Source: sourceOf(p, pc)}
}

func (g *ptxGrid) runRound(limit simt.Limit, warms bool) {
	d, l := g.device, g.launch
	if !warms {
		d.spins.giveWay(l, d.races.runRound(l, max(d.options.Threads, 1), limit))
		return
	}
	watcher := g.Watcher
	g.Watcher = d.timeline.engine.Warmer(g.Grid, l.footprint)
	d.spins.giveWay(l, d.races.runRound(l, 1, limit))
	g.Watcher = watcher
}

func (g *ptxGrid) startTiming() *timing.Kernel {
	return g.device.timeline.engine.Start(g.Grid, g.launch.terms())
}

func (g *ptxGrid) endTiming() { g.device.timeline.engine.Retire(g.launch.timed) }

func (g *ptxGrid) save(into *savedLaunch) {
	var resident []*simt.Block
	if k := g.launch.timed; k != nil {
		resident = g.device.timeline.engine.Blocks(k)
	}
	into.State = g.Save(resident)
}

func (g *ptxGrid) restore(from *savedLaunch) error { return g.Restore(from.State) }

func (g *ptxGrid) startProfile(earlier *profile.Sightings) *profile.Profiler {
	p := profile.New(g.Grid, earlier)
	g.Profiler = p
	return p
}

func (g *ptxGrid) forSurvey() survey.Launch {
	if g.Launch.ClusterBlocks() > 1 { // A survey moves single blocks between the engines.
		return nil
	}
	return survey.OfPTX(g.device.timeline.engine, g.Grid, g.launch.footprint)
}
