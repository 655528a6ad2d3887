package dispatch

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/timing/sm"
	"github.com/warpsim/warpsim/sim/model"
)

// NotYet is the FirstBlockAt of a kernel that has none.
const NotYet = -1

// Terms is what the dispatcher has to know of a launch, beyond its code and its grid.
type Terms struct {
	Footprint config.Footprint
	Queueing  config.Queueing
	// Priority is lower for a more urgent launch.
	Priority int
	// Cooperative says that its blocks wait for each other.
	Cooperative bool
}

// Kernel is a launch that is being timed.
type Kernel struct {
	sm.Kernel
	// StartedAt is when it was launched, and ReadyAt when its launch latency has passed.
	StartedAt, ReadyAt int64
	FirstBlockAt       int64
	// LeftAt is the cycle after the one in which its latest block left an SM.
	LeftAt int64
	// Ended says that the dispatcher has heard that all its blocks have left.
	Ended bool
	// Holding counts the blocks that hold back a dependent launch, and Released says that it has heard that none does.
	Holding  int64
	Released bool
	// These two are those of its Terms.
	Priority    int
	Cooperative bool
	// EarlierInsts are the thread instructions that it ran before it was last measured from.
	EarlierInsts int64
	// Waiting has the indices of blocks that had begun when timing took over, and are not on an SM yet.
	Waiting []int64
}

// HasBlocks reports whether any of its blocks has yet to be given to an SM.
func (k *Kernel) HasBlocks() bool {
	taken, _ := k.Launch().Progress()
	return len(k.Waiting) > 0 || taken < k.Launch().Shape().Blocks
}

// Finished reports whether all its blocks have left their SMs.
func (k *Kernel) Finished() bool {
	_, retired := k.Launch().Progress()
	return retired == k.Launch().Shape().Blocks
}

// Elapsed is the cycles from its first block up to a cycle, or up to its end if that came first.
func (k *Kernel) Elapsed(now int64) int64 {
	switch {
	case k.FirstBlockAt == NotYet:
		return 0
	case k.Finished():
		return max(k.LeftAt-k.FirstBlockAt, 0)
	default:
		return now - k.FirstBlockAt
	}
}

// onOffer describes the block that takeBlock would return.
func (k *Kernel) onOffer() model.Block {
	index, _ := k.Launch().Progress()
	if len(k.Waiting) > 0 {
		index = k.Waiting[0]
	}
	return model.Block{Launch: k.ID, Index: index, Grid: k.Launch().Shape().Grid}
}

func (k *Kernel) takeBlock() program.Block {
	if len(k.Waiting) == 0 {
		return k.Launch().Take()
	}
	index := k.Waiting[0]
	k.Waiting = k.Waiting[1:]
	return k.Launch().Find(index)
}
