package policies

import (
	"slices"

	"github.com/warpsim/warpsim/sim/model"
)

func init() {
	model.RegisterTranslator("tlb", func(s model.Setup, place model.Place) model.Translator {
		t := &tlb{
			pageBits: s.Int("page_bits", 21, 12, 30),
			levels:   s.Int("levels", 4, 1, 5),
			walked:   lruSet{size: s.Int("walk_cache_entries", 16, 0, 4096)},
		}
		inSM, inPartition := s.Int("l1_entries", 16, 1, 4096), s.Int("l2_entries", 128, 1, 4096)
		if place == model.InSM {
			t.pages.size, t.hits, t.misses, t.reads = inSM, s.Counter("l1_hits"), s.Counter("l1_misses"), s.Counter("walk_reads")
		} else {
			t.pages.size, t.hits, t.misses = inPartition, s.Counter("l2_hits"), s.Counter("l2_misses")
		}
		return t
	})
}

// tlb is a fully associative TLB: an SM's own, or one partition's bank of the shared one.
// An SM also has a cache of the upper levels of a radix page table (Barr et al., ISCA 2010).
type tlb struct {
	pages, walked       lruSet
	pageBits, levels    int
	hits, misses, reads *model.Counter
}

func (t *tlb) PageBytes() uint64 { return 1 << t.pageBits }

func (t *tlb) Lookup(access *model.Access) bool {
	hit := t.pages.use(access.Address >> t.pageBits)
	if hit {
		t.hits.Add(1)
	} else {
		t.misses.Add(1)
	}
	return hit
}

// Walk starts below the lowest level that is cached. Each level's entries lie in one array, 512 of them under each above.
func (t *tlb) Walk(access *model.Access, entries []uint64) []uint64 {
	const entryBytes, indexBits, levelBytes = 8, 9, 1 << 44
	first := len(entries)
	for level := range t.levels {
		entry := model.PageTables + uint64(level)*levelBytes + access.Address>>(t.pageBits+level*indexBits)*entryBytes
		if level > 0 && t.walked.use(entry) {
			break
		}
		entries = append(entries, entry)
	}
	slices.Reverse(entries[first:])
	t.reads.Add(int64(len(entries) - first))
	return entries
}

// lruSet holds the keys that were used last, the latest first.
type lruSet struct {
	keys []uint64
	size int
}

// use puts a key first, and reports whether it was there.
func (s *lruSet) use(key uint64) (present bool) {
	at := slices.Index(s.keys, key)
	if at >= 0 {
		s.keys = slices.Delete(s.keys, at, at+1)
	}
	s.keys = slices.Insert(s.keys, 0, key)
	s.keys = s.keys[:min(len(s.keys), s.size)]
	return at >= 0
}
