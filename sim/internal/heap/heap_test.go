package heap_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/internal/heap"
)

func TestAllocationsNeverOverlapAndAllComeBack(t *testing.T) {
	const base, size = 1 << 20, 4096
	rapid.Check(t, func(t *rapid.T) {
		h, held := heap.New(base, size), map[uint64]uint64{}
		for range 100 {
			if addresses := slices.Sorted(maps.Keys(held)); len(held) > 0 && rapid.Bool().Draw(t, "frees") {
				address := rapid.SampledFrom(addresses).Draw(t, "address")
				if h.Release(address) < held[address] || h.Release(address) != 0 {
					t.Fatalf("%#x is not freed exactly once", address)
				}
				delete(held, address)
			}
			n, align := rapid.Uint64Range(1, 600).Draw(t, "size"), uint64(16)<<rapid.IntRange(0, 4).Draw(t, "alignment")
			address := h.Allocate(n, align)
			if address == 0 {
				continue
			}
			for other, length := range held {
				if address < other+length && other < address+n || address%align != 0 || address+n > base+size {
					t.Fatalf("%d bytes at %#x, with %d at %#x", n, address, length, other)
				}
			}
			held[address] = n
		}
		for address := range held {
			h.Release(address)
		}
		if h.Allocate(size, 16) != base {
			t.Fatalf("the empty heap is in pieces: %v", h.Free)
		}
	})
}
