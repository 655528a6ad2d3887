package exec

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/mbarrier"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Signal is a change to an mbarrier that takes time to come: that of an asynchronous copy, or of a thread in another block.
type Signal struct {
	// Ranks has a bit for each block of the cluster whose barrier it is. They all have it at one offset.
	Ranks  uint16 `cbor:"ranks"`
	Offset uint32 `cbor:"offset"`
	// Bytes have come or, if negative, are expected. Then there are so many arrivals, which with Drops are the last of their threads.
	Bytes    int32  `cbor:"bytes,omitempty"`
	Arrivals uint32 `cbor:"arrivals,omitempty"`
	Drops    bool   `cbor:"drops,omitempty"`
}

// Signal completes an asynchronous operation, whose data has already been moved. While the context DefersSignals,
// it only notes it, and the timing engine delivers it when the data would have come.
func (c *Context) Signal(s Signal) {
	if s.Ranks == 0 || c.Fault != nil {
		return
	}
	if c.DefersSignals {
		c.Signals = append(c.Signals, s)
	} else {
		c.Deliver(s)
	}
}

// Deliver applies a signal, whose barriers are known to exist.
func (c *Context) Deliver(s Signal) {
	for rank := range lanes.Each(uint32(s.Ranks)) {
		s.ApplyTo(c.SharedOf(rank))
	}
}

// ApplyTo changes the barrier in one block's shared memory.
func (s Signal) ApplyTo(shared []byte) {
	s.Applied(mbarrier.Load(shared[s.Offset:])).Store(shared[s.Offset:])
}

// Applied returns a barrier's state after the signal.
func (s Signal) Applied(state mbarrier.State) mbarrier.State {
	if s.Bytes != 0 {
		state = state.Complete(uint64(s.Bytes))
	}
	if s.Drops {
		state = state.Drop(uint64(s.Arrivals))
	}
	return state.Arrive(uint64(s.Arrivals))
}

// OwnMbarrier returns the mbarrier at a lane's address, and its offset, if that is in the block's own shared memory.
func (c *Context) OwnMbarrier(a *Access, m lanes.Member, lane int) (state mbarrier.State, offset uint64, found bool) {
	space := a.Space
	offset = c.AddressOf(a, m, lane)
	if space == ptx.Generic {
		space, offset = ResolveGeneric(offset)
	}
	if space != ptx.Shared || Within(c.Shared, offset, mbarrier.Bytes) == nil {
		return 0, 0, false
	}
	return mbarrier.Load(c.Shared[offset:]), offset, true
}

// SharedRange returns some bytes of the shared memory of a block of the cluster, or fails and returns nil.
func (t Thread) SharedRange(what string, rank int, offset, size, alignment uint64) []byte {
	shared := t.SharedOf(rank)
	switch {
	case int64(rank) >= t.Launch.ClusterBlocks():
		t.Raise(ErrIllegalAddress, "%s is in block %d of a cluster that has only %d", what, rank, t.Launch.ClusterBlocks())
	case offset%alignment != 0:
		t.Raise(ErrMisaligned, "%s at shared address %#x is not aligned to %d bytes", what, offset, alignment)
	case Within(shared, offset, size) == nil:
		t.Raise(ErrIllegalAddress, "%s, of %d bytes at shared address %#x, is outside the block's %d bytes of shared memory", what, size, offset, len(shared))
	default:
		return shared[offset:][:size]
	}
	return nil
}

// ReachesGlobal reports whether a range that is not empty may be accessed, and fails if not.
func (t Thread) ReachesGlobal(kind AccessKind, address, size uint64) bool {
	if t.Allocated(t.At.PC, address, size) {
		return true
	}
	// Like any other access, it works with a warning as long as its pages are mapped.
	piece := &Access{Kind: kind, Space: ptx.Global, Size: min(size, WidestAccess)}
	for offset := uint64(0); offset < size && t.Fault == nil; offset += piece.Size {
		t.reachGlobal(piece, t.At, ptx.Global, address+min(offset, size-piece.Size))
	}
	return t.Fault == nil
}

// RecordRange notes a range of global memory that a bulk copy accesses, as touches of a sector for each lane.
func (c *Context) RecordRange(address, size uint64) {
	if !c.Recording {
		return
	}
	for sector := address &^ (config.SectorBytes - 1); sector < address+size; sector += config.SectorBytes {
		if len(c.Touches) == 0 || c.Touches[len(c.Touches)-1].Mask == lanes.AllLanes {
			c.Touches = append(c.Touches, Touch{Space: ptx.Global, Size: config.SectorBytes})
		}
		t := &c.Touches[len(c.Touches)-1]
		t.Addresses[bits.Len32(t.Mask)] = sector
		t.Mask = t.Mask<<1 | 1
	}
}

// ScratchBytes returns a buffer that is the caller's until its step ends.
func (c *Context) ScratchBytes(size int) []byte {
	c.scratch = slices.Grow(c.scratch[:0], size)
	return c.scratch[:size]
}

// ScratchFloats is ScratchBytes for numbers.
func (c *Context) ScratchFloats(count int) []float64 {
	c.scratchFloats = slices.Grow(c.scratchFloats[:0], count)
	return c.scratchFloats[:count]
}
