package simt

import (
	"slices"
	"sync"

	"github.com/warpsim/warpsim/sim/internal/isa"
)

// Pool keeps blocks and contexts for reuse, so that a launch allocates next to nothing.
type Pool struct {
	mutex    sync.Mutex
	blocks   []*Block
	contexts []*isa.Context
}

func take[T any](mutex *sync.Mutex, list *[]*T) *T {
	mutex.Lock()
	defer mutex.Unlock()
	if len(*list) == 0 {
		return new(T)
	}
	item := (*list)[len(*list)-1]
	*list = (*list)[:len(*list)-1]
	return item
}

func (p *Pool) putBlock(b *Block) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.blocks = append(p.blocks, b)
}

// Grid is the progress of one launch, under either engine.
type Grid struct {
	Launch *isa.Launch
	// Blocks counts them all; those below Next have started, and Done have finished.
	Blocks, Next, Done int64
	// StartClock is the device's clock when the launch began.
	StartClock uint64
	// Watcher may be nil.
	Watcher Watcher

	pool         *Pool
	contexts     []*isa.Context // one for each host thread that has worked on it
	earlier      []isa.Count    // by PC, from before a checkpoint
	earlierTotal isa.Count

	// These belong to the functional engine.
	window   []*Block // in flight, by index
	pauseAt  int64    // the calling thread's count of warp instructions at which RunRound returns
	roundEnd int64    // blocks below this start in the current round
	exact    bool     // a block stops where its budget ends, not at the end of a run
}

// NewGrid prepares a launch.
func NewGrid(l *isa.Launch, pool *Pool, clock uint64) *Grid {
	g := &Grid{Launch: l, Blocks: l.Grid.Volume(), StartClock: clock, pool: pool}
	g.contexts = append(g.contexts, take(&pool.mutex, &pool.contexts))
	l.Prepare(g.Context())
	return g
}

// Close returns the grid's contexts to the pool.
func (g *Grid) Close() { g.pool.contexts, g.contexts = append(g.pool.contexts, g.contexts...), nil }

// Context is the one for work on the calling thread.
func (g *Grid) Context() *isa.Context { return g.contexts[0] }

// Finished reports whether every block has.
func (g *Grid) Finished() bool { return g.Done == g.Blocks }

// StartBlock starts the next block.
func (g *Grid) StartBlock() *Block {
	b := take(&g.pool.mutex, &g.pool.blocks)
	b.start(g.Context(), g.Next)
	g.Next++
	return b
}

// RetireBlock counts a finished block, and takes it back.
func (g *Grid) RetireBlock(b *Block) {
	g.Done++
	g.pool.putBlock(b)
}

// ForgetAllocations must be called after memory has been freed, cleared or frozen.
func (g *Grid) ForgetAllocations() {
	for _, c := range g.contexts {
		c.ForgetAllocations()
	}
}

// Total counts the instructions so far.
func (g *Grid) Total() isa.Count {
	total := g.earlierTotal
	for _, c := range g.contexts {
		total.Add(c.Profile.Total)
	}
	return total
}

// Counts gives the executions so far of each instruction.
func (g *Grid) Counts() []isa.Count {
	counts := make([]isa.Count, len(g.Launch.Program.Code)-1)
	copy(counts, g.earlier)
	for _, c := range g.contexts {
		c.Profile.AddTo(counts)
	}
	return counts
}

// Fault returns the fault of the lowest block that had one, or nil.
func (g *Grid) Fault() *isa.Fault {
	var first *isa.Fault
	for _, c := range g.contexts {
		if c.Fault != nil && (first == nil || c.Fault.Block < first.Block) {
			first = c.Fault
		}
	}
	return first
}

// Strays lists accesses so far that missed every allocation without faulting, lowest block first.
func (g *Grid) Strays() []isa.Fault {
	var all []isa.Fault
	for _, c := range g.contexts {
		all = append(all, c.Strays...)
	}
	slices.SortStableFunc(all, func(a, b isa.Fault) int { return int(a.Block - b.Block) })
	return all
}
