package cache

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	_ "github.com/warpsim/warpsim/sim/internal/policies"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// rig is an LRU cache with two MSHRs, and its mechanisms.
type rig struct {
	Cache Cache
	Site  *mechanism.Site
}

func newRig(sets, ways int) *rig {
	spec := &config.Cache{Sets: sets, SetHash: "linear", Replacement: "lru", MSHRs: 2, MSHRMerges: 2}
	site := &mechanism.Site{}
	return &rig{Cache: New(site, model.L1, spec, config.Bytes(sets*ways*config.LineBytes)), Site: site}
}

func (r *rig) read(line int, sectors model.Sectors, tag wire.Tag) Result {
	access := &model.Access{Address: uint64(line) * config.LineBytes, Sectors: sectors}
	return r.Cache.Read(access.Address, access, wire.Ticket{Tag: tag}, true, &stats.Cache{})
}

func TestHitsAreThoseOfAListInOrderOfUse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sets, ways := rapid.IntRange(1, 5).Draw(t, "sets"), rapid.IntRange(1, 7).Draw(t, "ways")
		r, lists := newRig(sets, ways), make([][]int, sets)
		for _, line := range rapid.SliceOfN(rapid.IntRange(-1, 2*sets*ways), 100, 200).Draw(t, "lines") {
			if line < 0 {
				saved, err := codec.Marshal(r)
				r = newRig(sets, ways)
				if err != nil || codec.Unmarshal(saved, r) != nil {
					t.Fatal("the cache cannot be saved and restored")
				}
				continue
			}
			list, result := lists[line%sets], r.read(line, 1, 0)
			if hit := result.Outcome == model.Hit; hit != slices.Contains(list, line) {
				t.Fatalf("line %d, with %v in its set: a hit is %t", line, list, hit)
			}
			if result.Fetch != 0 {
				r.Cache.Fill(result.MSHR, 1, 0)
			}
			list = append(slices.DeleteFunc(list, func(other int) bool { return other == line }), line)
			lists[line%sets] = list[max(len(list)-ways, 0):]
		}
	})
}

func TestReadsWaitForOneFillWhileThereIsRoom(t *testing.T) {
	r := newRig(1, 1)
	read := func(line int, sectors model.Sectors, tag wire.Tag, want model.Outcome) MSHR {
		t.Helper()
		got := r.read(line, sectors, tag)
		if got.Outcome != want || (got.Fetch != 0) != (want == model.Miss) {
			t.Fatalf("read %d gives %+v, and not outcome %d", tag, got, want)
		}
		return got.MSHR
	}
	mshr := read(0, 0b001, 1, model.Miss)
	read(0, 0b001, 2, model.PendingHit)
	read(0, 0b001, 3, Blocked) // the MSHR is full
	read(1, 0b001, 4, Blocked) // the only line is waiting
	read(0, 0b010, 5, model.Miss)
	read(0, 0b100, 6, Blocked) // both MSHRs are taken
	if answered := r.Cache.Fill(mshr, 1, 0); len(answered) != 2 || answered[0].Tag != 1 || answered[1].Tag != 2 {
		t.Errorf("the fill answers %+v", answered)
	}
	read(0, 0b001, 7, model.Hit)
}

func TestASectorCanBeReadOnceAllOfItIsWritten(t *testing.T) {
	for want, end := range map[model.Outcome]uint64{model.Hit: 32, model.Miss: 31} {
		r := newRig(1, 1)
		for _, part := range []wire.ByteMask{wire.BytesBetween(0, 16), wire.BytesBetween(16, end)} {
			r.Cache.Write(0, &model.Access{Kind: model.Store, Sectors: 1}, part, Allocate, &stats.Cache{})
		}
		if got := r.read(0, 1, 0).Outcome; got != want {
			t.Errorf("after writing %d bytes a read is a %s", end, got)
		}
	}
}

func TestASpreaderGivesEachUnitAPlaceOfItsOwn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := NewSpreader(&mechanism.Site{}, mechanism.Choice{Name: "scrambled"}, rapid.IntRange(1, 40).Draw(t, "buckets"))
		unit := rapid.Uint64Range(0, 1<<48).Draw(t, "unit")
		if back := s.UnitAt(s.Place(unit)); back != unit {
			t.Fatalf("unit %d has the place of %d", unit, back)
		}
	})
}
