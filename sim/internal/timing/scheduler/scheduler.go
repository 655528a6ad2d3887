// Package scheduler holds the policies that choose which warp a sub-core issues from.
package scheduler

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/timing/policy"
)

// Set has a bit for each of a sub-core's warp slots.
type Set uint64

// Has reports whether a slot is in the set.
func (s Set) Has(slot int) bool { return s>>slot&1 != 0 }

// After returns the first slot of a non-empty set beyond the given one, going round.
func (s Set) After(slot int) int {
	return (bits.TrailingZeros64(bits.RotateLeft64(uint64(s), -slot-1)) + slot + 1) & 63
}

// Warps is what a policy can see of its sub-core.
type Warps struct {
	// Parked are the warps in a long wait: for global memory, or at a barrier. Empty slots count too.
	Parked Set
	// Born orders the warps in their slots by when they were dispatched.
	Born []int64
}

// Oldest returns the warp of a non-empty set that was dispatched first.
func (w *Warps) Oldest(s Set) int {
	oldest := bits.TrailingZeros64(uint64(s))
	for s &= s - 1; s != 0; s &= s - 1 {
		if slot := bits.TrailingZeros64(uint64(s)); w.Born[slot] < w.Born[oldest] {
			oldest = slot
		}
	}
	return oldest
}

// None is a policy's answer when it lets the cycle pass.
const None = -1

// Policy is a warp scheduler.
type Policy interface {
	// Pick is called in every cycle in which some warp could issue. It returns one of those, which then does, or None.
	Pick(ready Set, warps *Warps) int
}

// Policies holds them by name. Their shape is the number of slots.
var Policies = policy.Registry[Policy, int]{}
