// Package cache is the tags and the MSHRs of a sectored cache. It holds no data and knows no time: its owner
// sends the misses on, and says when they are filled. Timing and warming both go through it.
package cache

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// Cache is one cache. With no ways, it keeps nothing and every access misses.
type Cache struct {
	Tags   tagArray
	Misses missTable
	// Ways is the present associativity.
	Ways int

	level       model.Level
	sets        Spreader
	replacement model.Replacement
	probes      *mechanism.Probes
	evicted     model.Line
	filled      []wire.Ticket
}

// New builds a cache of some size, whose mechanisms belong to a site.
func New(site *mechanism.Site, level model.Level, c *config.Cache, size config.Bytes) Cache {
	shape := model.CacheShape{Level: level, Sets: c.Sets, Ways: c.Ways(size), LineBytes: config.LineBytes}
	hash := mechanism.Choice{Key: level.String() + ".set_hash", Name: c.SetHash, Options: c.SetHashOptions}
	replacement := mechanism.Choice{Key: level.String() + ".replacement", Name: c.Replacement, Options: c.ReplacementOptions}
	return Cache{
		Tags:        tagArray{mostWays: shape.Ways, used: make([]int32, shape.Sets)},
		Misses:      missTable{mostSectors: c.MSHRs, mostWaiting: c.MSHRMerges},
		Ways:        shape.Ways,
		level:       level,
		sets:        NewSpreader(site, hash, c.Sets),
		replacement: mechanism.Build[model.Replacement](site, replacement, shape),
		probes:      &site.Probes,
	}
}

// Blocked is the outcome of an access that has changed nothing, and is to be tried again.
const Blocked model.Outcome = math.MaxUint8

// Result is what came of a read.
type Result struct {
	Outcome model.Outcome
	// Ready sectors were there. The owner asks the next level for those to Fetch, and later calls Fill with the MSHR.
	// The rest are on their way already.
	Ready, Fetch model.Sectors
	MSHR         MSHR
}

// lookup is a line that has been looked for.
type lookup struct {
	set, way int // the way is model.None if it was not found
}

// find looks for a line. The index is the address that chooses its set.
func (c *Cache) find(index, address uint64) lookup {
	set, _ := c.sets.Place(index / config.LineBytes)
	return lookup{set: set, way: c.Tags.find(set, address)}
}

// Read looks up the sectors of a load or an atomic, which also modifies them. The ticket, unless it has wire.NoTag, comes
// back from Fill for those that were not there. If the owner has no room for a request, mayFetch is false.
func (c *Cache) Read(index uint64, access *model.Access, ticket wire.Ticket, mayFetch bool, counters *stats.Cache) Result {
	var result Result
	if found := c.find(index, access.Address); found.way != model.None {
		result = c.readLine(found, access, ticket, mayFetch, counters)
	} else {
		result = c.missLine(found.set, access, ticket, mayFetch, counters)
	}
	if result.Outcome == Blocked {
		return result
	}
	counters.Accesses += int64(access.Sectors.Count())
	if result.Fetch != 0 && len(c.probes.Fills) > 0 {
		c.Misses.noteCause(result.MSHR, access)
	}
	c.tellAccess(access, result.Outcome)
	return result
}

func (c *Cache) readLine(found lookup, access *model.Access, ticket wire.Ticket, mayFetch bool, counters *stats.Cache) Result {
	at := c.Tags.placeOf(found.set, found.way)
	line := &c.Tags.lines[at]
	ready := access.Sectors & line.Valid
	pending := access.Sectors & line.Fetching &^ ready
	missing := access.Sectors &^ (ready | pending)
	merges := pending != 0 && ticket.Tag != wire.NoTag
	if missing != 0 && (!mayFetch || !c.Misses.hasRoom(missing)) || merges && !c.Misses.canMerge(c.Tags.mshrs[at], pending) {
		return Result{Outcome: Blocked}
	}

	result := Result{Outcome: model.Hit, Ready: ready, Fetch: missing}
	counters.Hits += int64((ready | pending).Count())
	if merges {
		c.Misses.merge(c.Tags.mshrs[at], pending, ticket)
	}
	if pending != 0 {
		result.Outcome = model.PendingHit
		counters.PendingHits += int64(pending.Count())
	}
	if missing != 0 {
		result.Outcome = model.Miss
		result.MSHR = c.startFetch(at, missing, ticket)
		counters.SectorMisses += int64(missing.Count())
	}
	if access.Kind == model.Atomic {
		line.Dirty |= access.Sectors
	}
	c.replacement.Touched(found.set, found.way, access)
	return result
}

func (c *Cache) missLine(set int, access *model.Access, ticket wire.Ticket, mayFetch bool, counters *stats.Cache) Result {
	if !mayFetch || !c.Misses.hasRoom(access.Sectors) {
		return Result{Outcome: Blocked}
	}
	at, outcome := c.allocate(set, access, counters)
	result := Result{Outcome: outcome, Fetch: access.Sectors}
	switch outcome {
	case Blocked:
		return Result{Outcome: Blocked}
	case model.Bypass:
		result.MSHR = c.Misses.open(absent, noMSHR, access.Sectors, ticket)
		counters.LineMisses += int64(access.Sectors.Count())
	default:
		result.MSHR = c.startFetch(at, access.Sectors, ticket)
		countLineMiss(access.Sectors, counters)
		if access.Kind == model.Atomic {
			c.Tags.lines[at].Dirty = access.Sectors
		}
	}
	return result
}

// countLineMiss counts as GPGPU-Sim does, which looks up one sector at a time: the first brings the line in for the others.
func countLineMiss(sectors model.Sectors, counters *stats.Cache) {
	counters.LineMisses++
	counters.SectorMisses += int64(sectors.Count() - 1)
}

func (c *Cache) startFetch(at place, sectors model.Sectors, ticket wire.Ticket) MSHR {
	line, next := &c.Tags.lines[at], noMSHR
	if line.Fetching != 0 {
		next = c.Tags.mshrs[at]
	}
	line.Fetching |= sectors
	c.Tags.mshrs[at] = c.Misses.open(at, next, sectors, ticket)
	return c.Tags.mshrs[at]
}

// allocate takes an empty line for an access, if the outcome is a Miss. Otherwise it is a Bypass, or Blocked.
func (c *Cache) allocate(set int, access *model.Access, counters *stats.Cache) (place, model.Outcome) {
	if c.Ways == 0 || !c.replacement.Admit(set, access) {
		return absent, model.Bypass
	}
	var way int
	if int(c.Tags.used[set]) < c.Ways {
		way = c.Tags.addWay(set)
	} else {
		lines := c.Tags.ofSet(set)
		way = c.replacement.Victim(set, lines)
		if way == model.None {
			return absent, Blocked
		}
		c.evict(&lines[way], access)
		counters.Evictions++
	}
	at := c.Tags.placeOf(set, way)
	c.Tags.put(at, access.Address)
	c.replacement.Inserted(set, way, access)
	return at, model.Miss
}

func (c *Cache) evict(line *model.Line, by *model.Access) {
	if !line.Evictable() {
		panic("the replacement policy of " + c.level.String() + " chose a victim that is still being fetched")
	}
	c.evicted = *line
	for _, probe := range c.probes.Evictions {
		probe.Evicted(c.level, *line, by)
	}
}

// TakeWriteBack returns the dirty sectors, if any, of the line that the latest access displaced.
func (c *Cache) TakeWriteBack() (address uint64, sectors model.Sectors) {
	sectors = c.evicted.Dirty
	c.evicted.Dirty = 0
	return c.evicted.Address, sectors
}

// Fill says that so many sectors of a miss have arrived. Once all have, it returns the tickets
// that waited for them, oldest first. The list is valid until the next Fill.
func (c *Cache) Fill(id MSHR, sectors int, now int64) []wire.Ticket {
	m := &c.Misses.Entries[id]
	m.Awaited -= uint16(sectors)
	if m.Awaited > 0 {
		return nil
	}
	if m.Place != absent {
		line := &c.Tags.lines[m.Place]
		line.Valid |= m.Sectors
		line.Partial &^= m.Sectors
		line.Fetching &^= m.Sectors
		c.Misses.unlink(&c.Tags.mshrs[m.Place], id)
	}
	for _, probe := range c.probes.Fills {
		cause := &c.Misses.Causes[id]
		cause.Cycle, cause.Sectors = now, m.Sectors
		probe.Filled(c.level, cause)
	}
	c.filled = c.Misses.close(id, c.filled[:0])
	return c.filled
}

// Reset empties the cache and sets its associativity. A miss that is still outstanding will fill nothing.
func (c *Cache) Reset(ways int) {
	c.Ways = ways
	for set, used := range c.Tags.used {
		if used > 0 {
			c.Tags.used[set] = 0
			c.replacement.Cleared(set)
		}
	}
	if c.Misses.Sectors > 0 {
		for i := range c.Misses.Entries {
			c.Misses.Entries[i].Place = absent
		}
	}
}

func (c *Cache) tellAccess(access *model.Access, outcome model.Outcome) {
	for _, probe := range c.probes.Accesses {
		probe.Accessed(c.level, access, outcome)
	}
}
