package exec

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Moving returns the step of a load to each of its destinations, or of a store from each of its sources.
// The address is the last source.
func (a *Access) Moving(v *lanes.Set, t ptx.Type) StepFunc {
	a.Element = t
	size := t.Bytes()
	primitives := map[int]lanes.Transfer{1: v.Store8, 2: v.Store16, 4: v.Store32, 8: v.Store64}[size]
	if a.Kind == Load {
		primitives = map[int][2]lanes.Transfer{1: {v.LoadU8, v.LoadS8}, 2: {v.LoadU16, v.LoadS16}, 4: {v.Load32, v.Load32}, 8: {v.Load64, v.Load64}}[size][scalar.Truth(t.Signed())]
	}
	a.transfer = func(s *Step, c *Context, low unsafe.Pointer) {
		registers := s.Dst
		if a.Kind != Load {
			registers = s.Src[:len(s.Src)-1]
		}
		for i := range registers {
			primitives.Move(&registers[i], &c.WarpSet, &c.spread, unsafe.Add(low, i*size))
		}
	}
	a.direct = primitives.At64
	if a.narrow {
		a.direct = primitives.At32
	}
	if a.direct == nil || a.Size != uint64(size) || a.Space == ptx.Local || a.Space == ptx.Param || a.Space != ptx.Shared && a.narrow {
		a.direct = nil
		return a.Run
	}
	if a.Space != ptx.Shared {
		a.byIndex = primitives.AtIndex
	}
	// The shortcut serves the warps that stay within shared memory, or near where the instruction last went.
	return func(s *Step, c *Context) {
		address := uint64(0)
		bytes := c.Shared
		left := c.N
		if a.Space != ptx.Shared {
			known := c.knownRangeOf(s)
			address = known.Address
			bytes = known.Bytes
		}
		if size := uint64(len(bytes)); size >= a.Size {
			left = a.direct(&s.Op, &c.WarpSet, &c.offsets, unsafe.Pointer(unsafe.SliceData(bytes)), a.Offset-address, size-a.Size)
		}
		if left != 0 {
			a.runLast(s, c, left)
		}
	}
}

// Indexing returns what replaces the step of an access whose address is an earlier step's sum: a base that the block
// shares, plus an index times the size of an element. Unless the shortcut fails, that address is never computed.
func (a *Access) Indexing(sum, access Step) Step {
	const mostElements, mostIndex = 1 << 29, 1 << 31
	shift := bits.TrailingZeros64(a.Size) & 63
	fused := access
	if a.Kind == Load {
		fused.A = sum.A
	} else {
		fused.B = sum.A
	}
	fused.Run = func(s *Step, c *Context) {
		known := c.knownRangeOf(s)
		left := c.N
		// The shortcut may use the part of the known range that indices from 0 to mostIndex reach, which mean the same with a sign and without.
		ahead := int64(known.Address - c.Doubles(&sum.C, lanes.Member{})[0] - a.Offset)
		first := max(ahead, 0) >> shift
		skipped := max(-ahead, 0)
		count := min((int64(len(known.Bytes))-skipped)>>shift, mostElements, mostIndex-first)
		if count > 0 && ahead != math.MinInt64 && uint64(ahead)&(a.Size-1) == 0 {
			left = a.byIndex(&s.Op, &c.WarpSet, &c.offsets, unsafe.Pointer(&known.Bytes[skipped]), uint64(-first), uint64(count-1))
		}
		if left != 0 {
			lanes.Run(&sum.Op, &c.WarpSet, 0, 1)
			a.runLast(&access, c, left)
		}
	}
	return fused
}

// runLast runs so many members from the end of the active warps.
func (a *Access) runLast(s *Step, c *Context, count int) {
	if count == c.N {
		a.Run(s, c)
		return
	}
	whole := c.WarpSet
	c.N = copy(c.Members[:], whole.Active()[whole.N-count:])
	a.Run(s, c)
	if c.Fault == nil {
		c.WarpSet = whole
	}
}

// KnownRange is a part of one allocation, near where an instruction last went. One for stores is already marked as written.
type KnownRange struct {
	Address uint64
	Bytes   []byte
}

func (c *Context) knownRangeOf(s *Step) *KnownRange {
	if c.Buffers != nil {
		return &c.noRange // since the shortcuts go straight to memory
	}
	return &c.KnownRanges[s.Range]
}

// remember moves an instruction's known range to a range of its allocation that it has just used.
func (c *Context) remember(kind AccessKind, s *Step, low, size uint64) {
	const reach = 1 << 30
	in := c.allocation[s.PC&(knownPCs-1)]
	known := c.knownRangeOf(s)
	start := low/reach*reach - reach
	end := low/reach*reach + 2*reach
	if kind != Load {
		start, end = c.Launch.Memory.TouchedAround(low, size)
		if before := known.Address + uint64(len(known.Bytes)); start <= before && known.Address <= end && len(known.Bytes) < reach {
			start = min(start, known.Address)
			end = max(end, before)
		}
	}
	start = max(start, in.Address)
	end = min(end, in.Address+in.Size)
	*known = KnownRange{start, c.Launch.Memory.Bytes(start, end-start)}
}

// CanIndex reports whether indexing applies to the access.
func (a *Access) CanIndex() bool { return a.byIndex != nil }
