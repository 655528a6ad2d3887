package cache

import (
	"math"
	"slices"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

func newLRU(sets, ways int) *Cache {
	spec := &config.Cache{Sets: sets, SetHash: "linear", Replacement: "lru", MSHRs: 2, MSHRMerges: 2}
	c := New(&policy.Builder{}, "l1", spec, config.Bytes(sets*ways*config.LineBytes))
	return &c
}

func TestHitsAreThoseOfAListInOrderOfUse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sets, ways := rapid.IntRange(1, 5).Draw(t, "sets"), rapid.IntRange(1, 7).Draw(t, "ways")
		c, lists := newLRU(sets, ways), make([][]int, sets)
		for _, line := range rapid.SliceOfN(rapid.IntRange(-1, 2*sets*ways), 100, 200).Draw(t, "lines") {
			if line < 0 {
				saved, err := cbor.Marshal(c)
				if c = newLRU(sets, ways); err != nil || wire.Decode(saved, c) != nil {
					t.Fatal("the cache cannot be saved and restored")
				}
				continue
			}
			list := lists[line%sets]
			at := slices.Index(list, line)
			if hit := c.Fetch(uint64(line)*config.LineBytes, &wire.Origin{}, false) == Hit; hit != (at >= 0) {
				t.Fatalf("line %d, with %v in its set: a hit is %t", line, list, hit)
			}
			list = append(slices.DeleteFunc(list, func(other int) bool { return other == line }), line)
			lists[line%sets] = list[max(len(list)-ways, 0):]
		}
	})
}

func TestReadsWaitForOneFillWhileThereIsRoom(t *testing.T) {
	c, by, n := newLRU(1, 1), &wire.Origin{}, &stats.Cache{}
	read := func(address uint64, ticket wire.Ticket, want Outcome) uint32 {
		t.Helper()
		got, mshr := c.Read(address, by, ticket, true, false, n)
		if got != want {
			t.Fatalf("read %d is a %s, and not a %s", ticket, got, want)
		}
		return mshr
	}
	mshr := read(0, 1, Miss)
	read(0, 2, Pending)
	read(0, 3, Blocked)                // the MSHR is full
	read(config.LineBytes, 4, Blocked) // the only line is waiting
	read(32, 5, Miss)
	read(64, 6, Blocked) // both MSHRs are taken
	if first, later := c.Fill(mshr); first != 1 || !slices.Equal(later, []wire.Ticket{2}) {
		t.Errorf("the fill answers %d and %d", first, later)
	}
	read(0, 7, Hit)
}

func TestASectorCanBeReadOnceAllOfItIsWritten(t *testing.T) {
	const half = 0xffff
	for want, parts := range map[Outcome][]uint32{Hit: {half, math.MaxUint32 - half}, Miss: {half, half << 15}} {
		c, by := newLRU(1, 1), &wire.Origin{}
		for _, part := range parts {
			c.Write(0, part, by, Allocate, &stats.Cache{})
		}
		if got := c.Fetch(0, by, false); got != want {
			t.Errorf("after writing %x a read is a %s", parts, got)
		}
	}
}
