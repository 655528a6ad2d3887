// Package heap hands out parts of one allocation to the threads of kernels.
package heap

import (
	"cmp"
	"maps"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
)

// Span is a range of device memory.
type Span struct {
	_          struct{} `cbor:",toarray"`
	Start, End uint64
}

// Heap takes the lowest gap that fits, so addresses depend on the sequence of calls alone.
// Its bookkeeping is outside device memory, where no program can corrupt it. The zero Heap is full.
type Heap struct {
	Address uint64            `cbor:"address"`
	Free    []Span            `cbor:"free,omitempty"` // in order
	Used    map[uint64]uint64 `cbor:"used,omitempty"` // sizes, by address
}

// New returns an empty heap.
func New(address, size uint64) Heap {
	return Heap{Address: address, Free: []Span{{Start: address, End: address + size}}}
}

// Clone returns a copy that shares nothing.
func (h *Heap) Clone() Heap {
	return Heap{Address: h.Address, Free: slices.Clone(h.Free), Used: maps.Clone(h.Used)}
}

// Allocate returns an address, or 0 if there is no room.
func (h *Heap) Allocate(size, align uint64) uint64 {
	const granule, absurd = 16, 1 << 48
	size, align = config.RoundUp(min(max(size, 1), absurd), granule), min(align, absurd)
	for i, gap := range h.Free {
		start := config.RoundUp(gap.Start, align)
		if start+size > gap.End {
			continue
		}
		left := []Span{{Start: gap.Start, End: start}, {Start: start + size, End: gap.End}}
		h.Free = slices.Replace(h.Free, i, i+1, slices.DeleteFunc(left, func(s Span) bool { return s.Start == s.End })...)
		if h.Used == nil {
			h.Used = map[uint64]uint64{}
		}
		h.Used[start] = size
		return start
	}
	return 0
}

// Release frees what Allocate returned, and returns its size. For any other address that is 0.
func (h *Heap) Release(address uint64) uint64 {
	size := h.Used[address]
	if size == 0 {
		return 0
	}
	delete(h.Used, address)
	gap := Span{Start: address, End: address + size}
	first, _ := slices.BinarySearchFunc(h.Free, address, func(s Span, a uint64) int { return cmp.Compare(s.Start, a) })
	end := first
	if end < len(h.Free) && h.Free[end].Start == gap.End {
		gap.End, end = h.Free[end].End, end+1
	}
	if first > 0 && h.Free[first-1].End == gap.Start {
		gap.Start, first = h.Free[first-1].Start, first-1
	}
	h.Free = slices.Replace(h.Free, first, end, gap)
	return size
}
