package survey

import (
	"math"
	"slices"
)

const (
	// In a step of a fast-forward no block does more than this part of a usual block's work, so that they end in about the right order.
	stepShare = 1.0 / 8
	// Where nothing depends on that order, steps are up to so many times longer, and each slot runs whole blocks in the host's cache.
	maxStepGrowth = 64
	// maxStepWork keeps a step to a fraction of a second.
	maxStepWork = 1 << 22
)

// residency is the launch's blocks in flight, between windows.
type residency struct {
	resident  [][]Block // by core, oldest first
	perCore   int
	blockWork float64 // warp instructions
	long      bool    // so that their age matters
	turn      int     // the core whose blocks are running
}

func (s *Survey) exhausted() bool { return s.grid.Started() == s.blocks }

func (s *Survey) undispatchedWork() float64 { return float64(s.blocks-s.grid.Started()) * s.blockWork }

// wave is the work of a full set of usual blocks.
func (s *Survey) wave() float64 { return s.blockWork * float64(s.perCore*len(s.resident)) }

func (s *Survey) liveWarps() (warps int) {
	for _, blocks := range s.resident {
		warps += warpsOf(blocks)
	}
	return warps
}

func warpsOf(blocks []Block) (live int) {
	for _, b := range blocks {
		live += b.LiveWarps()
	}
	return live
}

// refill gives the free slots new blocks, round-robin.
func (s *Survey) refill() {
	for held := range s.perCore {
		for core, blocks := range s.resident {
			if len(blocks) == held && !s.exhausted() {
				b := s.grid.StartBlock()
				s.resident[core] = append(blocks, b)
			}
		}
	}
}

// placeStaggered places the blocks in flight and new ones, and holds each back by a different part of a block's life.
func (s *Survey) placeStaggered() {
	inFlight := s.grid.TakeBlocks()
	// The functional engine may hold more than fit.
	for ; len(inFlight) > s.perCore*len(s.resident); inFlight = inFlight[1:] {
		for b := inFlight[0]; b.LiveWarps() != 0 && !s.grid.Failed(); {
			s.grid.RunBlock(b, maxStepWork)
		}
		s.grid.RetireBlock(inFlight[0])
	}
	for i, b := range inFlight {
		s.resident[i%len(s.resident)] = append(s.resident[i%len(s.resident)], b)
	}
	s.refill()
	for core, blocks := range s.resident {
		for age, b := range blocks {
			b.Hold(0)
			if !s.exhausted() && len(inFlight) == 0 {
				b.Hold(int64(s.blockWork * float64(age*len(s.resident)+core) / float64(s.perCore*len(s.resident))))
			}
		}
	}
	if work := s.grid.Total().Warps - s.Began; work > 0 {
		s.Legs = append(s.Legs, leg{Start: s.Began, FullWork: float64(work)})
	}
}

// stepFastForward moves every core on by the same few cycles.
func (s *Survey) stepFastForward() {
	s.beginLeg()
	before, thin := s.grid.Total(), s.exhausted()
	cycles, warm := s.stepCycles()
	// Otherwise the caches keep what they have. Stale lines are about as dirty as the true ones, and a table that is used throughout is still there.
	if warm {
		s.grid.Warm(func() int { return s.turn })
	}
	for core := range s.resident {
		s.runCore(core, cycles)
	}
	s.grid.Warm(nil)
	if work := float64(s.grid.Total().Warps - before.Warps); thin {
		s.leg.ThinWork += work
		s.leg.ThinCycles += cycles
	} else {
		s.leg.FullWork += work
	}
	switch work := s.leg.work(); {
	case work >= s.legWork:
		s.endLeg()
	case work >= s.peekAt:
		s.peek()
	}
}

// rate is a core's. While there are blocks to dispatch, all cores count as full: how many of a short
// block's warps are live depends more on how it is run than on how busy the core is.
func (s *Survey) rate(blocks []Block) float64 {
	if !s.exhausted() {
		return s.FullRate
	}
	return s.Pace.rate(warpsOf(blocks))
}

func (s *Survey) totalRate() (rate float64) {
	for _, blocks := range s.resident {
		rate += s.rate(blocks)
	}
	return rate
}

// stepCycles chooses the length of the next step, and whether it warms the caches.
func (s *Survey) stepCycles() (cycles float64, warm bool) {
	cycles = math.Inf(1)
	for _, blocks := range s.resident {
		if len(blocks) > 0 {
			weights, heaviest := s.weights(blocks)
			cycles = min(cycles, stepShare*s.blockWork*weights/heaviest/s.rate(blocks))
		}
	}
	// The work before the next window is due, or may be.
	done, lanes := s.grid.Total(), s.lanes()
	ahead := min(s.undispatchedWork(), s.workBeforeEnd())
	if s.exhausted() {
		ahead = float64(s.plan.WarpInsts-done.Warps) / 2
	}
	for _, at := range [...]int64{s.nextWindow(), s.plan.Until} {
		if at > 0 {
			ahead = min(ahead, float64(at-done.Threads)/lanes)
		}
	}
	rate, warmWork := s.totalRate(), float64(s.plan.WarmUp)/lanes
	if !s.long && done.Warps > s.Began {
		// Blocks may be much larger further on than usual, or much smaller; so go only a part of the way.
		cycles *= min(max((ahead-max(warmWork, s.wave()))/4/(cycles*rate), 1), maxStepGrowth)
	}
	least := float64(s.plan.Length) * float64(s.liveWarps()) / 8
	cycles = min(cycles, maxStepWork/rate, max(ahead, least)/rate, max(min(s.peekAt, s.legWork)-s.leg.work(), least/4, 1)/rate)
	return cycles, ahead-cycles*rate <= warmWork
}

func (s *Survey) weights(blocks []Block) (sum, heaviest float64) {
	for age, b := range blocks {
		weight := s.Pace.weight(age) * float64(b.LiveWarps())
		sum, heaviest = sum+weight, max(heaviest, weight)
	}
	return sum, heaviest
}

// runCore shares a core's work among its blocks. A new block takes over the slot of one that ends, and what is left of its share.
func (s *Survey) runCore(core int, cycles float64) {
	blocks := s.resident[core]
	if len(blocks) == 0 {
		return
	}
	weights, _ := s.weights(blocks)
	work := s.rate(blocks)*cycles + s.Spare[core]
	s.turn, s.Spare[core] = core, 0
	for age := range blocks {
		exact := work * s.Pace.weight(age) * float64(blocks[age].LiveWarps()) / weights
		share := int64(exact)
		s.Spare[core] += exact - float64(share)
		for blocks[age] != nil && !s.grid.Failed() {
			share = s.grid.RunBlock(blocks[age], share)
			if blocks[age].LiveWarps() != 0 {
				break
			}
			s.grid.RetireBlock(blocks[age])
			if s.exhausted() {
				blocks[age], s.Spare[core] = nil, s.Spare[core]+float64(share)
			} else {
				blocks[age] = s.grid.StartBlock()
			}
		}
	}
	blocks = slices.DeleteFunc(blocks, func(b Block) bool { return b == nil })
	slices.SortFunc(blocks, func(a, b Block) int { return int(a.Index() - b.Index()) })
	s.resident[core] = blocks
}
