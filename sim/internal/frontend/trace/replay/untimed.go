package replay

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Watcher is told what blocks do while they are not timed, on one thread.
type Watcher interface {
	// BeginTurn says whose instructions come next, and EndTurn that it has stopped for now, or for good.
	BeginTurn(b *Block)
	EndTurn(b *Block)
	// Executed is told of a warp's instructions from one on, whose IDs are consecutive. Access is first told the addresses of any that has some.
	Executed(warp int, first pack.ID, count int32, mask uint32)
	Access(warp int, pc program.PC, addresses *program.Addresses)
}

// watcherSink passes the addresses of one instruction to a watcher, if there is one.
type watcherSink struct {
	watcher Watcher
	warp    int
	pc      program.PC
}

func (s *watcherSink) Add(addresses *program.Addresses) {
	if s.watcher != nil {
		s.watcher.Access(s.warp, s.pc, addresses)
	}
}

// PCOf returns the place in the code of the instruction with an ID.
func (c *Code) PCOf(id pack.ID) program.PC { return c.pcOf[id] }

// run takes a block through so many more warp instructions, or until it has executed so many thread instructions.
// Its warps take turns, each up to its next access or barrier. That follows from its state alone, so stopping changes nothing.
func (b *Block) run(warpInsts, threadInsts int64) {
	watcher := b.grid.Watcher
	b.at = b.grid.untimed()
	b.load()
	b.mbarriers.deliverAll()
	if watcher != nil {
		watcher.BeginTurn(b)
		defer watcher.EndTurn(b)
	}
	start := b.at.executed
	for b.live != 0 {
		warpsLeft, threadsLeft := warpInsts-(b.at.executed.Warps-start.Warps), threadInsts-(b.at.executed.Threads-start.Threads)
		if b.failed {
			b.live = 0
		}
		if b.failed || warpsLeft <= 0 || threadsLeft <= 0 {
			return
		}
		_, ready := b.Warps()
		b.turn = (b.turn + bits.TrailingZeros32(bits.RotateLeft32(ready, -b.turn))) % program.WarpSize
		b.step(watcher, min(warpsLeft, (threadsLeft-1)/program.WarpSize+1))
	}
}

// step takes the warp whose turn it is through one instruction, or through up to so many that only have to be counted.
func (b *Block) step(watcher Watcher, most int64) {
	warp := b.turn
	s := &b.streams.Warps[warp]
	first, mask := s.ID, s.Mask
	count := int32(min(most, int64(min(s.InRun, b.code.quietRun[first]))))
	if count == 0 {
		pc := b.code.pcOf[first]
		in := &b.code.steps[pc]
		b.turn = (warp + 1) % program.WarpSize
		if in.signal == sass.Waits && b.mustWait(warp, in) {
			return
		}
		count, b.grid.sink = 1, watcherSink{watcher, warp, pc}
		b.execute(warp, in, &b.grid.sink)
		b.mbarriers.deliverAll()
	} else {
		b.advance(s, count)
		if s.Left == 0 {
			b.synchronise(warp)
		}
	}
	if watcher != nil {
		watcher.Executed(warp, first, count, mask)
	}
}

// StartBlock starts the next block, for a caller that runs it with RunBlock and then retires it.
func (g *Grid) StartBlock() *Block {
	b := g.take()
	b.load()
	return b
}

// RunBlock runs a block for so many more warp instructions, after any that it is held for. If it finishes, RunBlock returns what it had left.
func (g *Grid) RunBlock(b *Block, warpInsts int64) (unused int64) {
	waited := min(b.held, warpInsts)
	b.held -= waited
	before := b.executed
	b.run(warpInsts-waited, math.MaxInt64)
	return warpInsts - waited - (b.executed - before)
}

// Held is how many warp instructions a block has yet to sit out.
func (b *Block) Held() int64 { return b.held }

// Hold makes a block sit out its next so many warp instructions in RunBlock.
func (b *Block) Hold(warpInsts int64) { b.held = warpInsts }
