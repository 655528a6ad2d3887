package sim

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/replay"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// sassGrid is the grid of a trace that is replayed.
type sassGrid struct {
	*replay.Grid
	device *Device
	launch *launch
}

func countOf(c pack.Count) exec.Count { return exec.Count{Warps: c.Warps, Threads: c.Threads} }

func (g *sassGrid) Total() exec.Count { return countOf(g.Grid.Total()) }

func (g *sassGrid) Counts() (counts []exec.Count) {
	for _, c := range g.Grid.Counts() {
		counts = append(counts, countOf(c))
	}
	return counts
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

func (g *sassGrid) mix() *mix {
	m := newMix()
	for i := range g.Program().Ops {
		o, pc := &g.Program().Ops[i], exec.PC(i)
		coarse := exec.Inst{Class: o.Class, Access: &exec.Access{Texture: o.Access.Texture}}
		if o.Class.IsTensor() {
			coarse.Class = exec.Tensor
		}
		m.note(pc, &coarse, g.Code().Entries[pc].Name())
		if o.Class == program.Memory {
			space := [...]string{program.Generic: "generic", program.Global: "global", program.Shared: "shared", program.Local: "local"}[o.Access.Space]
			m.bySpace[space] = append(m.bySpace[space], pc)
			m.byKind[o.Access.Kind] = append(m.byKind[o.Access.Kind], pc)
		}
	}
	return &m
}

func (g *sassGrid) line(pc exec.PC) stats.Line {
	entry := g.Code().Entries[pc]
	line := stats.Line{Line: int(entry.Line), Text: g.Program().Ops[pc].Source.Text, MachinePC: new(entry.PC)}
	if entry.SourceLine > 0 {
		line.Source = fmt.Sprint("line ", entry.SourceLine)
	}
	return line
}

func (g *sassGrid) runRound(limit simt.Limit, warms bool) {
	watcher := g.Watcher
	if warms {
		g.Watcher = replay.NewWarmer(g.device.timeline.engine.Engine, g.Grid, g.launch.footprint)
	}
	g.RunRound(replay.Limit(limit))
	g.Watcher = watcher
}

func (g *sassGrid) startTiming() *timing.Kernel {
	return g.StartTiming(g.device.timeline.engine.Engine, g.launch.terms())
}

func (g *sassGrid) endTiming() { g.device.timeline.engine.Engine.Retire(g.launch.timed) }

func (g *sassGrid) save(into *savedLaunch) { into.Replayed = g.Save() }

func (g *sassGrid) restore(from *savedLaunch) error { return badSASS(g.Restore(from.Replayed)) }
