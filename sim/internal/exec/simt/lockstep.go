package simt

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
)

// The functional engine runs all the warps of a block that stand at one PC in lockstep. Each instruction is then
// looked up once for all of them, and its vector routine loops over their registers.

// run executes a block functionally until it ends, faults or spends its budget, or the context has counted limit
// thread instructions. Unless it is the block's turn, it also stops before an ordered instruction.
//
// The warps that run next follow from the block's state alone, so stopping changes nothing.
func (g *Grid) run(b *Block, c *exec.Context, itsTurn bool, limit int64) {
	g.beginWatching(b, c)
	b.Attach(c)
	b.pollCost = g.pollCost()
	c.Core = int(b.Index % int64(b.launch.Cores))
	b.waitsForCluster = false
	successorsEnd := b.successorsEnd
	b.successorsEnd = 0

	if g.exact || g.holdsStores(b) || b.observer != nil || c.CopyCheck != nil {
		g.runCarefully(b, c, itsTurn, limit)
	} else {
		g.runWholeRuns(b, c, successorsEnd, itsTurn, limit)
	}
	b.endWatching(c)
}

func (b *Block) mayGoOn(c *exec.Context, limit int64) bool {
	return b.canRun() && !b.waitsForCluster && c.Fault == nil && c.Profile.Total.Threads < limit
}

// runCarefully is the loop of run. It can stop within a run of code.
func (g *Grid) runCarefully(b *Block, c *exec.Context, itsTurn bool, limit int64) {
	code := b.launch.Program.Code
	holdsStores := g.holdsStores(b)
	var warps lockstep
	for b.mayGoOn(c, limit) {
		// While the same warps stay together and behind all the others, choosing again would find them again.
		if warps.pc >= warps.othersPC {
			warps.choose(b, c)
		}
		pc := warps.pc
		if code[pc].Ordered && !itsTurn {
			return
		}
		end := code[pc].RunEnd
		if g.exact {
			end = b.exactEnd(pc, end, c.N)
		}
		if holdsStores {
			end = firstStore(code, pc, end)
		}
		if end == pc {
			b.budget = 0
			return
		}
		cost := int64(c.N) * int64(end-pc)
		c.Clock = g.StartClock + uint64(b.executed)
		b.execute(c, pc, end, warps.threads)
		b.budget -= cost
		b.executed += cost + c.Slept
		warps.advance(b, c, end-1)
	}
}

// runWholeRuns is a faster equal of runCarefully, for when nothing can stop a run. Compiled runs take only a few
// nanoseconds for each warp, so it avoids going over the warps' stacks, and leaves what it can to the compiled scheduler.
// successorsEnd is as in a Block.
func (g *Grid) runWholeRuns(b *Block, c *exec.Context, successorsEnd int64, itsTurn bool, limit int64) {
	warps := &b.lockstep
	isNew := successorsEnd != 0
	if isNew {
		warps.takeNewBlock(b, c)
	} else {
		warps.disband()
	}
	b.terms = terms{limit: limit, startClock: g.StartClock, mayOrder: scalar.Truth(itsTurn)}
	before := b.executed
	scheduler, interpreted := g.schedulerFor(b)
	if scheduler != nil && isNew {
		b.terms.succession = g.successionOf(b, c, successorsEnd)
	}
	for b.mayGoOn(c, limit) {
		if scheduler != nil && (warps.pc >= warps.othersPC || !interpreted[warps.pc]) {
			mayResume := b.runCompiled(c, scheduler)
			if mayResume || !b.mayGoOn(c, limit) {
				continue
			}
		}
		if warps.pc >= warps.othersPC {
			warps.updateStacks(b)
			warps.choose(b, c)
		}
		if b.launch.Program.Code[warps.pc].Ordered && !itsTurn {
			break
		}
		b.executeRun(c)
		b.endRun(c)
	}
	warps.updateStacks(b)
	if g.compiler != nil && scheduler == nil {
		g.compiler.Scheduled(c, b.executed-before)
	}
}

// executeRun counts and executes the run at which the warps in lockstep stand.
func (b *Block) executeRun(c *exec.Context) {
	program := b.launch.Program
	pc := b.lockstep.pc
	end := program.Code[pc].RunEnd
	cost := int64(c.N) * int64(end-pc)
	c.Clock = b.terms.startClock + uint64(b.executed)
	c.BeginRun(pc, end, b.lockstep.threads)
	switch probed := b.probe != nil && b.probe.Run(pc, end); {
	case probed:
		b.executeWatched(c, pc, end, true)
	case program.Code[pc].FirstStep != program.Code[end].FirstStep:
		program.Executor.Execute(c, pc, end)
	}
	b.budget -= cost
	b.executed += cost
}

// endRun moves the warps in lockstep beyond the run that they have executed.
func (b *Block) endRun(c *exec.Context) {
	warps, code := &b.lockstep, b.launch.Program.Code
	last := code[warps.pc].RunEnd - 1
	b.executed += c.Slept
	if c.Fault != nil {
		warps.updateStacks(b)
	} else if advanced := warps.advanceUniformly(b, c, code, last); advanced {
		return
	}
	warps.advance(b, c, last)
}

// lockstep is the warps that run together. They are the context's members.
type lockstep struct {
	pc exec.PC
	// othersPC is the lowest PC of the other warps that could run.
	othersPC exec.PC
	warps    uint32
	threads  int
	// reconvergence has a bit, modulo 64, for each PC at which one of the warps that has diverged reconverges.
	reconvergence uint64
	// stacksStale says that pc has moved on, and the warps' SIMT stacks have not.
	stacksStale bool
	// unsettled has the warps for which a compiled scheduler has left selectPath to be done.
	unsettled uint32
	// stacksTouched is such a scheduler's own note that the stacks may not be as a new block has them.
	stacksTouched uint32
}

// lowestWarps returns the ready warps with the lowest PC among those that have not yielded, that PC, and the next
// lowest. If all have yielded, they all get another chance.
func (b *Block) lowestWarps() (members uint32, pc, nextLowest exec.PC) {
	if b.Ready&^b.yielded == 0 {
		b.yielded = 0
	}
	pc, nextLowest = math.MaxInt32, math.MaxInt32
	warps := b.Warps
	for rest := b.Ready &^ b.yielded; rest != 0; rest &= rest - 1 {
		warp := rest & -rest
		switch at := warps[bits.TrailingZeros32(rest)].Top.PC; {
		case at == pc:
			members |= warp
		case at < pc:
			nextLowest = pc
			pc = at
			members = warp
		default:
			nextLowest = min(nextLowest, at)
		}
	}
	return members, pc, nextLowest
}

// takeNewBlock is choose for a block whose warps have not moved.
func (l *lockstep) takeNewBlock(b *Block, c *exec.Context) {
	c.N = copy(c.Members[:], b.launch.Sizes.Whole)
	*l = lockstep{othersPC: math.MaxInt32, warps: b.Live, threads: b.launch.Sizes.Threads}
}

// disband has the warps chosen again. Their stacks must be up to date.
func (l *lockstep) disband() {
	l.othersPC = l.pc
	l.stacksStale = false
}

// choose takes the ready warps with the lowest PC. Those that are behind catch up with the others that way, so that
// many run together.
func (l *lockstep) choose(b *Block, c *exec.Context) {
	l.warps, l.pc, l.othersPC = b.lowestWarps()
	stride := b.launch.Member(1, 0).Offset
	count, threads := 0, 0
	reconvergence := uint64(0)
	for rest := l.warps; rest != 0; rest &= rest - 1 {
		index := uint32(bits.TrailingZeros32(rest))
		w := &b.Warps[index]
		m := &c.Members[count&31]
		m.Offset = index * stride
		m.Mask = w.Top.Mask
		m.Warp = index
		count++
		w.makeRoomToDiverge()
		threads += bits.OnesCount32(m.Mask)
		if w.diverged() {
			reconvergence |= 1 << (w.Top.Reconverge & 63)
		}
	}
	c.N = count
	l.threads = threads
	l.reconvergence = reconvergence
}

// advance moves the warps beyond the instruction at pc, through their SIMT stacks.
func (l *lockstep) advance(b *Block, c *exec.Context, pc exec.PC) {
	l.stacksStale = false
	together := b.advance(c, pc)
	if together {
		l.pc = b.Warps[c.Members[0].Warp].Top.PC
	} else {
		l.disband()
	}
}

// advanceUniformly is a fast path for advance, which leaves the stacks alone. It applies if all lanes go one way and
// meet no others there, and reports whether they do.
func (l *lockstep) advanceUniformly(b *Block, c *exec.Context, code []exec.Inst, pc exec.PC) bool {
	in := &code[pc]
	next := pc + 1
	predicatedOff := false
	switch {
	case in.Flow == exec.Branch && in.Guarded:
		enabled, disabled := c.SplitBy(in)
		if enabled != 0 && disabled != 0 {
			return false
		}
		predicatedOff = enabled == 0
		if disabled == 0 {
			next = in.Target
		}
	case in.Flow == exec.Branch:
		next = in.Target
	case in.Flow == exec.Next && !in.Polls:
	case in.Guarded || l.warps != b.Live || l.reconvergence != 0:
		return false
	case in.Flow == exec.Exit && b.cluster == nil && b.clusterBarrier.Arrived == 0:
		// Nothing looks at the stacks of a block that has finished.
		b.Live, b.Ready, l.stacksStale = 0, 0, false
		return true
	case in.Flow != exec.Wait || !in.Barrier.Plain || b.barriers[0].Arrived != 0:
		return false
	}
	if l.mayMeetOthersAt(code, next) {
		return false
	}
	if predicatedOff {
		c.Profile.Add(pc, pc+1, 0, -l.threads)
	}
	l.pc = next
	l.stacksStale = true
	return true
}

// mayMeetOthersAt reports whether some warp's other paths may be waiting at a PC.
func (l *lockstep) mayMeetOthersAt(code []exec.Inst, pc exec.PC) bool {
	return l.reconvergence != 0 && (l.reconvergence>>(pc&63)&1 != 0 || code[pc].Members != nil)
}

// updateStacks makes up for advanceUniformly.
func (l *lockstep) updateStacks(b *Block) {
	if l.stacksStale {
		for warp := range lanes.Each(l.warps) {
			b.Warps[warp].Top.PC = l.pc
		}
		l.stacksStale = false
	}
}
