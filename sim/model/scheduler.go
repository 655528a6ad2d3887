package model

import (
	"iter"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/mechanism/registry"
)

// None is the answer of a scheduler that lets its turn pass, and of a replacement policy that finds no victim.
const None = -1

// WarpSet has a bit for each of a sub-core's warp slots.
type WarpSet uint64

// Has reports whether a slot is in the set.
func (s WarpSet) Has(slot int) bool { return s>>(slot&63)&1 != 0 }

// Count is the size of the set.
func (s WarpSet) Count() int { return bits.OnesCount64(uint64(s)) }

// All yields the slots, lowest first.
func (s WarpSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(uint64(rest))) {
				return
			}
		}
	}
}

// After returns the first slot of a non-empty set beyond the given one, going round.
func (s WarpSet) After(slot int) int {
	rotated := bits.RotateLeft64(uint64(s), -slot-1)
	return (bits.TrailingZeros64(rotated) + slot + 1) & 63
}

// Warps is what a warp scheduler can see of its sub-core.
type Warps interface {
	// Cycle is the present one.
	Cycle() int64
	// Live has the slots that hold a warp that has not exited.
	Live() WarpSet
	// Parked has the warps that wait for a load or at a barrier, and the slots that hold none.
	Parked() WarpSet
	// Loading has those of some warps whose next instruction may load from global memory.
	Loading(among WarpSet) WarpSet
	// Oldest returns the warp of a non-empty set that was dispatched first.
	Oldest(among WarpSet) int
	// InSM gives a slot's number in the whole SM, which is what Access.Warp has.
	InSM(slot int) int

	registry.Sealed
}

// WarpScheduler chooses the warp that a sub-core issues from. The key core.scheduler names it.
type WarpScheduler interface {
	// Pick is called in every cycle in which some warp could issue. It returns one of those, which then does, or None.
	Pick(ready WarpSet, warps Warps) int
}

// SubCoreShape describes the sub-core that a warp scheduler is built for.
type SubCoreShape struct {
	_ struct{}
	// Slots is how many warps it can hold, and SMSlots how many its SM can.
	Slots, SMSlots int
	// L1 is that of its SM.
	L1 CacheShape
}

// RegisterWarpScheduler adds a warp scheduler.
func RegisterWarpScheduler(name string, build func(Setup, SubCoreShape) WarpScheduler) {
	registry.Add(name, build)
}

// Block is a thread block that is waiting for an SM.
type Block struct {
	_      struct{}
	Launch int
	// Index counts the blocks of the Grid, with x the fastest. They are offered in that order.
	Index int64
	Grid  [3]uint32
}

// SMs is what a block scheduler can see of the GPU.
type SMs interface {
	// Cycle is the present one.
	Cycle() int64
	// Count is the number of SMs.
	Count() int
	// HasRoom reports whether an SM can take the block that is on offer. An SM takes at most one in a cycle.
	HasRoom(sm int) bool
	// Blocks counts those on an SM that have a warp left, as far as the scheduler has heard.
	Blocks(sm int) int

	registry.Sealed
}

// BlockScheduler chooses the SM for each thread block. The key launch.scheduler names it, and a GPU has one instance.
type BlockScheduler interface {
	// Place returns an SM that has room, or None. After None, the block is offered again
	// in the next cycle if some other block was placed in this one, and otherwise once some block has ended.
	Place(block Block, sms SMs) int
}

// RegisterBlockScheduler adds a block scheduler. Its constructor is told the number of SMs.
func RegisterBlockScheduler(name string, build func(s Setup, sms int) BlockScheduler) {
	registry.Add(name, build)
}
