package survey

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/replay"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// OfSASS returns the Launch of a trace that is replayed.
func OfSASS(e *timing.Engine, grid *replay.Grid, f config.Footprint) Launch {
	return &sassLaunch{Grid: grid, engine: e, footprint: f, warmer: replay.NewWarmer(e, grid, f)}
}

type sassLaunch struct {
	*replay.Grid
	engine    *timing.Engine
	footprint config.Footprint
	warmer    *replay.Warmer
}

func (l *sassLaunch) Size() (blocks int64, warps int) { return l.Blocks, l.Warps() }
func (l *sassLaunch) Started() int64                  { return l.Next }
func (l *sassLaunch) Counts() []exec.Count            { return l.Tally() }
func (l *sassLaunch) Failed() bool                    { return l.Failure() != nil }

func (l *sassLaunch) TakeBlocks() []Block {
	return convertAll(l.InFlight(), func(b *replay.Block) Block { return b })
}

// GiveBack has nothing to do, since the grid never lets go of its blocks.
func (*sassLaunch) GiveBack([]Block) {}

func (l *sassLaunch) StartBlock() Block { return l.Grid.StartBlock() }
func (*sassLaunch) RetireBlock(b Block) { b.(*replay.Block).Retire() }

func (l *sassLaunch) RunBlock(b Block, warpInsts int64) int64 {
	return l.Grid.RunBlock(b.(*replay.Block), warpInsts)
}

func (l *sassLaunch) Warm(sm func() int) {
	l.Warmer = nil
	if sm != nil {
		l.Warmer, l.warmer.SM = l.warmer, func(*replay.Block) int { return sm() }
	}
}

func (l *sassLaunch) StartTiming(resident [][]Block) *timing.Kernel {
	k := l.engine.Start(l.Grid, &timing.Terms{Footprint: l.footprint})
	for sm, blocks := range resident {
		for _, b := range blocks {
			l.engine.Dispatcher.Place(k, b.(*replay.Block), sm, l.engine.Cycle)
		}
	}
	return k
}

func (l *sassLaunch) Withdraw() { l.engine.Withdraw() }

func (l *sassLaunch) BlocksOn(k *timing.Kernel, sm int) []Block {
	return convertAll(l.engine.SMs[sm].Blocks(&k.Kernel, nil), func(b program.Block) Block { return b.(*replay.Block) })
}

func (l *sassLaunch) NewSampler(gap int64) *profile.Profiler {
	return profile.NewSASSSampler(l.Grid, gap, nil)
}

func (l *sassLaunch) SampleUntimed(p *profile.Profiler) {
	l.Profiler = nil
	if p != nil {
		l.Profiler = p.WatchSASS(l.Grid)
	}
}

func (l *sassLaunch) SampleTimed(p *profile.Profiler) {
	for sm := range l.engine.SMs {
		if p == nil {
			l.Observe(sm, nil)
		} else {
			l.Observe(sm, p.SampleSM(sm))
		}
	}
}
