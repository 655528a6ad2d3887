package survey

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/timed"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// OfPTX returns the Launch of a grid that is executed.
func OfPTX(e *timed.Engine, grid *simt.Grid, f config.Footprint) Launch {
	return &ptxLaunch{Grid: grid, engine: e, footprint: f, warmer: e.Warmer(grid, f)}
}

type ptxLaunch struct {
	*simt.Grid
	engine    *timed.Engine
	footprint config.Footprint
	warmer    *timed.Warmer
}

type ptxBlock struct{ *simt.Block }

func (b ptxBlock) Index() int64 { return b.Block.Index }

func fromPTX(b *simt.Block) Block { return ptxBlock{b} }
func toPTX(b Block) *simt.Block   { return b.(ptxBlock).Block }

func (l *ptxLaunch) Size() (blocks int64, warps int) { return l.Blocks, l.Launch.Warps() }
func (l *ptxLaunch) Started() int64                  { return l.Next }
func (l *ptxLaunch) Failed() bool                    { return l.Fault() != nil }

func (l *ptxLaunch) TakeBlocks() []Block     { return convertAll(l.Grid.TakeBlocks(), fromPTX) }
func (l *ptxLaunch) GiveBack(blocks []Block) { l.Grid.GiveBack(convertAll(blocks, toPTX)) }
func (l *ptxLaunch) StartBlock() Block       { return fromPTX(l.Grid.StartBlock()) }
func (l *ptxLaunch) RetireBlock(b Block)     { l.Grid.RetireBlock(toPTX(b)) }

func (l *ptxLaunch) RunBlock(b Block, warpInsts int64) int64 {
	return l.Grid.RunBlock(toPTX(b), warpInsts)
}

func (l *ptxLaunch) Warm(sm func() int) {
	l.Watcher = nil
	if sm != nil {
		l.Watcher, l.warmer.SM = l.warmer, func(*simt.Block) int { return sm() }
	}
}

func (l *ptxLaunch) StartTiming(resident [][]Block) *timing.Kernel {
	k := l.engine.Start(l.Grid, &timing.Terms{Footprint: l.footprint})
	for sm, blocks := range resident {
		for _, b := range blocks {
			l.engine.Place(k, toPTX(b), sm)
		}
	}
	return k
}

func (l *ptxLaunch) Withdraw() { l.engine.Withdraw() }

func (l *ptxLaunch) BlocksOn(k *timing.Kernel, sm int) []Block {
	return convertAll(l.engine.BlocksOn(k, sm), fromPTX)
}

func (l *ptxLaunch) NewSampler(gap int64) *profile.Profiler {
	return profile.NewSampler(l.Grid, gap, nil)
}

func (l *ptxLaunch) SampleUntimed(p *profile.Profiler) {
	l.Profiler = nil
	if p != nil {
		l.Profiler = p
	}
}

func (l *ptxLaunch) SampleTimed(p *profile.Profiler) {
	for sm := range l.engine.SMs {
		if p == nil {
			l.engine.Observe(sm, nil)
		} else {
			l.engine.Observe(sm, p.SampleSM(sm))
		}
	}
}
