package replay

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
)

// barriers is a block's named barriers. A warp that waits at one has passed the instruction already.
type barriers struct {
	// Waiting has a bit for each warp that waits at any, and InUse for each barrier that some warp has come to.
	Waiting uint32                 `cbor:"waiting,omitempty"`
	InUse   uint16                 `cbor:"in_use,omitempty"`
	ByName  [sass.Barriers]barrier `cbor:"by_name,omitzero"`
}

type barrier struct {
	_ struct{} `cbor:",toarray"`
	// Arrived counts warps, of which it needs Expected, or all that have not exited if that is 0.
	Arrived, Expected int32
	Waiting           uint32
}

func (all *barriers) arrive(warp int, in *step) {
	b := &all.ByName[in.barrier]
	all.InUse |= 1 << in.barrier
	b.Arrived++
	b.Expected = int32(in.barrierWarps)
	if !in.onlyArrives {
		b.Waiting |= 1 << warp
		all.Waiting |= 1 << warp
	}
}

// open lets the warps through each barrier that has all that it needs.
func (all *barriers) open(live uint32) {
	for rest := all.InUse; rest != 0; rest &= rest - 1 {
		name := bits.TrailingZeros16(rest)
		b := &all.ByName[name]
		complete := b.Arrived >= b.Expected
		if b.Expected == 0 {
			onlyArrived := int(b.Arrived) - bits.OnesCount32(b.Waiting)
			complete = bits.OnesCount32(live&^b.Waiting) <= onlyArrived
		}
		if complete {
			all.Waiting &^= b.Waiting
			all.InUse &^= 1 << name
			*b = barrier{}
		}
	}
}
