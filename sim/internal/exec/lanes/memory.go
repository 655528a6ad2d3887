package lanes

import (
	"math"
	"math/bits"
	"unsafe"
)

// Spread is the addresses of a warp set's memory instruction, as 32-bit offsets from
// a common origin. With their range known, one bounds check serves every lane.
type Spread struct {
	Delta uint64 // in: added to each address register to make its offset

	Low, High uint32 // out: the least and greatest offset of an active lane
	Union     uint32 // out: the OR of those offsets, for checking alignment
	Overflow  uint32 // out: not zero if one of them does not fit in 32 bits

	Offsets [MaxWarps][WarpSize]uint32 // out: by member; unspecified for inactive lanes
}

// Resolver fills a Spread from an address register.
type Resolver func(address *Ref, g *WarpSet, s *Spread)

// Mover copies one element per active lane between a register and memory. The
// pointer is the memory at offset s.Low. Where lanes store to one address, the
// last in warp and lane order wins.
type Mover func(register *Ref, g *WarpSet, s *Spread, low unsafe.Pointer)

// Direct does the work of a Resolver and a Mover at once: a load into D from address A, or a store of A at address B.
// It may use a range of memory from start, which is aligned for any element. An address plus delta is its offset from
// there, and last, below 1<<32, is the greatest offset of an element. It stops at the first member that has a lane
// misaligned or outside the range, and returns how many are left.
type Direct func(op *Op, g *WarpSet, scratch *[WarpSize]uint32, start unsafe.Pointer, delta, last uint64) (left int)

// Stepper finds the lanes of a row that exceed the lane before by a size, and those that equal it.
type Stepper[L lane] func(row *[WarpSize]L, size L) (follows, repeats uint32)

// Transfer is the primitives for one kind of load or store. Like routines, the Directs only accelerate, and may be nil.
type Transfer struct {
	Move       Mover
	At32, At64 Direct // by the width of the address
	AtIndex    Direct // counts in elements rather than bytes, in 32 bits
}

// Memory is the set of memory primitives. Loads extend to the register's width.
type Memory struct {
	Prefetch                                         Mover // it moves nothing, and may be nil
	Resolve32, Resolve64                             Resolver
	Steps32                                          Stepper[uint32]
	Steps64                                          Stepper[uint64]
	LoadU8, LoadS8, LoadU16, LoadS16, Load32, Load64 Transfer
	Store8, Store16, Store32, Store64                Transfer
}

// Set is every primitive of one code path. A nil Routine means that the scalar
// definition is to be used.
type Set struct {
	Arithmetic
	Memory
	Tensor
	Filter
}

// Portable returns the primitives that are written in Go.
func Portable() *Set {
	return &Set{Memory: Memory{
		Resolve32: resolve[uint32], Resolve64: resolve[uint64], Steps32: steps[uint32], Steps64: steps[uint64],
		LoadU8: Transfer{Move: load[uint8, uint32]}, LoadS8: Transfer{Move: load[int8, uint32]},
		LoadU16: Transfer{Move: load[uint16, uint32]}, LoadS16: Transfer{Move: load[int16, uint32]},
		Load32: Transfer{Move: load[uint32, uint32]}, Load64: Transfer{Move: load[uint64, uint64]},
		Store8: Transfer{Move: store[uint8, uint32]}, Store16: Transfer{Move: store[uint16, uint32]},
		Store32: Transfer{Move: store[uint32, uint32]}, Store64: Transfer{Move: store[uint64, uint64]},
	}, Filter: Filter{LocateTexels: locateTexels, AddTap: addTap, RoundSums: roundSums}}
}

type lane interface{ uint32 | uint64 }

type element interface {
	uint8 | int8 | uint16 | int16 | uint32 | uint64
}

func resolve[L lane](address *Ref, g *WarpSet, s *Spread) {
	low := uint32(math.MaxUint32)
	high := uint32(0)
	union := uint64(0)
	for i, m := range g.Active() {
		row := (*[WarpSize]L)(g.row(address, m))
		for rest := m.Mask; rest != 0; rest &= rest - 1 {
			l := bits.TrailingZeros32(rest) & 31
			offset := row[l] + L(s.Delta)
			s.Offsets[i][l] = uint32(offset)
			low = min(low, uint32(offset))
			high = max(high, uint32(offset))
			union |= uint64(offset)
		}
	}
	s.Low = low
	s.High = high
	s.Union = uint32(union)
	s.Overflow = uint32(union >> 32)
}

func steps[L lane](row *[WarpSize]L, size L) (follows, repeats uint32) {
	for l := 1; l < WarpSize; l++ {
		switch row[l] - row[l-1] {
		case size:
			follows |= 1 << l
		case 0:
			repeats |= 1 << l
		}
	}
	return follows, repeats
}

func load[E element, L lane](register *Ref, g *WarpSet, s *Spread, low unsafe.Pointer) {
	for i, m := range g.Active() {
		row := (*[WarpSize]L)(g.row(register, m))
		for rest := m.Mask; rest != 0; rest &= rest - 1 {
			l := bits.TrailingZeros32(rest) & 31
			row[l] = L(*(*E)(unsafe.Add(low, s.Offsets[i][l]-s.Low)))
		}
	}
}

func store[E element, L lane](register *Ref, g *WarpSet, s *Spread, low unsafe.Pointer) {
	for i, m := range g.Active() {
		row := (*[WarpSize]L)(g.row(register, m))
		for rest := m.Mask; rest != 0; rest &= rest - 1 {
			l := bits.TrailingZeros32(rest) & 31
			*(*E)(unsafe.Add(low, s.Offsets[i][l]-s.Low)) = E(row[l])
		}
	}
}
