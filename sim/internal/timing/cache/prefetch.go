package cache

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism/registry"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// mostPrefetches bounds the pieces that one access can set off. No cache has MSHRs for more.
const mostPrefetches = 1 << 14

// suggestions is the model.Prefetches of a cache.
type suggestions struct {
	registry.Seal
	cause     model.Access
	follows   bool
	pieceSize uint64
	list      []model.Access
}

func (s *suggestions) Follows() bool { return s.follows }

func (s *suggestions) Fetch(address uint64, bytes int) {
	for left := uint64(max(bytes, 0)); left > 0 && len(s.list) < mostPrefetches; {
		count, offset := min(left, s.pieceSize-address%s.pieceSize), address%config.LineBytes
		wanted, piece := wire.BytesBetween(offset, offset+count), s.cause
		piece.Address, piece.Sectors, piece.Prefetch = address-offset, wanted.Touched(), true
		s.list = append(s.list, piece)
		address += count
		left -= count
	}
}

// Prefetches reports whether the cache has a prefetcher.
func (c *Cache) Prefetches() bool { return c.prefetcher != nil }

// Suggest tells the prefetcher of a load that has been accepted, and returns what it wants.
// The owner passes each of those to Prefetch. The list is valid until the next call.
func (c *Cache) Suggest(access *model.Access, outcome model.Outcome, follows bool) []model.Access {
	s := &c.suggestions
	s.cause, s.follows, s.pieceSize, s.list = *access, follows, min(c.geometry.lineBytes, config.LineBytes), s.list[:0]
	c.prefetcher.Observe(access, outcome, s)
	return s.list
}

// Prefetch is Read for sectors that nothing waits for. It never blocks, and does not count as a use of the line.
func (c *Cache) Prefetch(index uint64, access *model.Access, mayFetch bool, counters *stats.Cache) Result {
	found := c.find(index, access)
	at, fetch := absent, c.geometry.widen(found.sectors)
	if found.way != model.None {
		at = c.Tags.placeOf(found.set, found.way)
		fetch &^= c.Tags.lines[at].Valid | c.Tags.lines[at].Fetching
	}
	if fetch == 0 {
		return Result{}
	}
	hasRoom := mayFetch && c.Misses.hasRoom(fetch)
	if hasRoom && at == absent {
		at, _ = c.allocate(found, access, counters)
	}
	if !hasRoom || at == absent {
		counters.Prefetch.Dropped += int64(fetch.Count())
		return Result{}
	}

	if c.Unused == nil {
		c.Unused = make([]model.Sectors, len(c.Tags.lines))
	}
	c.Unused[at] |= fetch
	counters.Prefetch.Issued += int64(fetch.Count())
	result := Result{Outcome: model.Miss, Fetch: recount(fetch, found.address, access.Address)}
	result.MSHR = c.startFetch(at, fetch, wire.Ticket{Tag: wire.NoTag})
	c.tellRead(access, &result)
	return result
}

// countUse credits the prefetcher with those of a read's sectors that it had asked for.
func (c *Cache) countUse(at place, read model.Sectors, counters *stats.Prefetch) {
	line := &c.Tags.lines[at]
	used := read & c.Unused[at] & (line.Valid | line.Fetching)
	c.Unused[at] &^= read
	counters.Useful += int64(used.Count())
	counters.Late += int64((used &^ line.Valid).Count())
}
