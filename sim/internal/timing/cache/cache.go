// Package cache is the tags and miss registers of a sectored cache. It holds no
// data and knows no time; its owner moves the packets.
package cache

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/hash"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Cache is one cache. With no ways, it keeps nothing and every access misses.
type Cache struct {
	Tags        tags
	Replacement Replacement
	// Evicted is the line that the latest access displaced. The owner writes back its dirty sectors and clears Dirty.
	Evicted Line `cbor:"-"`
	Misses  missTable
	Ways    int
	Index   hash.Spreader
}

// New builds a cache of size bytes; key is its table in the config.
func New(b *policy.Builder, key string, c *config.Cache, size config.Bytes) Cache {
	shape := Shape{Sets: c.Sets, Ways: c.Ways(size)}
	return Cache{
		Ways:        shape.Ways,
		Tags:        newTags(shape),
		Index:       hash.NewSpreader(policy.Build(b, hash.Hashes, key+".set_hash", c.SetHash, c.SetHashOptions, c.Sets), c.Sets),
		Replacement: policy.Build(b, Replacements, key+".replacement", c.Replacement, c.ReplacementOptions, shape),
		Misses:      missTable{entries: c.MSHRs, merges: c.MSHRMerges},
	}
}

// Reset empties the cache, which must have no miss outstanding, and sets its associativity.
func (c *Cache) Reset(ways int) {
	c.Ways = ways
	for set, used := range c.Tags.used {
		if used > 0 {
			c.Tags.clear(set)
			c.Replacement.Cleared(set)
		}
	}
}

// Outcome is the result of an access.
type Outcome uint8

// The outcomes. A Blocked access has changed nothing, and is to be tried again.
const (
	Hit     Outcome = iota
	Pending         // merged with a miss that is already on its way
	Miss
	Bypassed // a miss for which no line was taken
	Blocked
)

func (o Outcome) String() string {
	return [...]string{"hit", "pending hit", "miss", "miss, not allocated", "reservation failure"}[o]
}

func sectorOf(address uint64) uint64 { return address / config.SectorBytes % sectorsPerLine }

// allocate returns a new, empty line for the address and its place; or nil and either absent or blocked.
func (c *Cache) allocate(address uint64, by *wire.Origin, n *stats.Cache) (*Line, int) {
	t, tag := &c.Tags, address/config.LineBytes
	set, _ := c.Index.Place(tag)
	if c.Ways == 0 || !c.Replacement.Admit(set, address, by) {
		return nil, absent
	}
	way := int(t.used[set])
	if way < c.Ways {
		t.grow(set)
	} else {
		if way = c.Replacement.Victim(set, t.ofSet(set)); way == NoVictim {
			return nil, blocked
		}
		c.Evicted = t.lines[t.place(set, way)]
		t.remove(t.place(set, way))
		n.Evictions++
	}
	c.Replacement.Inserted(set, way, address, by)
	return t.put(t.place(set, way), tag), t.place(set, way)
}

// blocked is the place of a line for which there is no room yet.
const blocked = absent - 1

// Read looks up a sector. After a Miss or Bypassed, the owner fetches it and later
// calls Fill with the MSHR; mayFetch says whether it has room to. With dirty set, as for an
// atomic, the sector is also modified.
func (c *Cache) Read(address uint64, by *wire.Origin, ticket wire.Ticket, mayFetch, dirty bool, n *stats.Cache) (outcome Outcome, mshr uint32) {
	line, place := c.Tags.find(address)
	sector := sectorOf(address)
	switch {
	case line != nil && line.Valid>>sector&1 != 0:
		outcome = Hit
		n.Hits++
	case line != nil && line.Fetching>>sector&1 != 0:
		if !c.Misses.merge(int(c.Tags.mshrs[place][sector]), ticket) {
			return Blocked, 0
		}
		outcome = Pending
		n.Hits++
		n.PendingHits++
	case !mayFetch || c.Misses.full():
		return Blocked, 0
	case line != nil:
		outcome, mshr = Miss, c.Misses.open(place, sector, ticket)
		line.Fetching, c.Tags.mshrs[place][sector] = line.Fetching|1<<sector, uint16(mshr)
		n.SectorMisses++
	default:
		return c.missLine(address, by, ticket, dirty, n)
	}
	n.Accesses++
	line.soil(sector, dirty)
	set, way := c.Tags.split(place)
	c.Replacement.Touched(set, way, address, by)
	return outcome, mshr
}

func (l *Line) soil(sector uint64, dirty bool) {
	if dirty {
		l.Dirty |= 1 << sector
	}
}

func (c *Cache) missLine(address uint64, by *wire.Origin, ticket wire.Ticket, dirty bool, n *stats.Cache) (Outcome, uint32) {
	line, place := c.allocate(address, by, n)
	if place == blocked {
		return Blocked, 0
	}
	n.Accesses++
	n.LineMisses++
	sector := sectorOf(address)
	mshr := c.Misses.open(place, sector, ticket)
	if line == nil {
		return Bypassed, mshr
	}
	line.soil(sector, dirty)
	line.Fetching, c.Tags.mshrs[place][sector] = line.Fetching|1<<sector, uint16(mshr)
	return Miss, mshr
}

// Fill completes a miss, and returns the accesses that waited for it, oldest first.
// The list is valid until the next Read.
func (c *Cache) Fill(mshr uint32) (first wire.Ticket, later []wire.Ticket) {
	m, later := c.Misses.close(mshr)
	if m.Place != absent {
		line, bit := &c.Tags.lines[m.Place], uint8(1)<<(m.Sector%sectorsPerLine)
		line.Valid, line.Fetching = line.Valid|bit, line.Fetching&^bit
	}
	return m.First, later
}

// Fetch is Read with any miss filled at once, and nothing counted.
func (c *Cache) Fetch(address uint64, by *wire.Origin, dirty bool) Outcome {
	outcome, mshr := c.Read(address, by, 0, true, dirty, new(stats.Cache))
	if outcome == Miss || outcome == Bypassed {
		c.Fill(mshr)
	}
	return outcome
}

// WriteMode says what a write does to the cache.
type WriteMode uint8

// The parts of a write mode.
const (
	// Allocate takes a line on a miss. Nothing is fetched until a read needs bytes that were not written.
	Allocate WriteMode = 1 << iota
	// KeepDirty makes the cache responsible for writing the sector back.
	KeepDirty
	// Invalidate drops the sector instead of updating it.
	Invalidate
)

// Write stores some bytes of a sector.
func (c *Cache) Write(address uint64, written uint32, by *wire.Origin, mode WriteMode, n *stats.Cache) Outcome {
	line, place := c.Tags.find(address)
	sector, outcome := sectorOf(address), Miss
	if line == nil {
		if mode&Allocate != 0 {
			line, place = c.allocate(address, by, n)
		}
		if place == blocked {
			return Blocked
		}
		n.LineMisses++
	} else {
		set, way := c.Tags.split(place)
		c.Replacement.Touched(set, way, address, by)
		if (line.Valid|line.Partial|line.Fetching)>>sector&1 != 0 {
			outcome = Hit
			n.Hits++
			n.WriteHits++
		} else {
			n.SectorMisses++
		}
	}
	n.Writes++
	if n.Accesses++; line == nil {
		return Bypassed
	}
	bit := uint8(1) << sector
	if line.Partial&bit != 0 {
		written |= c.Tags.written[place][sector]
	}
	switch {
	case mode&Invalidate != 0:
		line.Valid, line.Partial = line.Valid&^bit, line.Partial&^bit
	case written == math.MaxUint32 || line.Valid&bit != 0:
		line.Valid, line.Partial = line.Valid|bit, line.Partial&^bit
	default:
		line.Partial, c.Tags.written[place][sector] = line.Partial|bit, written
	}
	line.soil(sector, mode&KeepDirty != 0)
	return outcome
}

// Install puts whole sectors of a line in the cache at once, without counting an
// access. It reports whether the first was there already.
func (c *Cache) Install(address uint64, sectors int, by *wire.Origin) (present bool) {
	line, place := c.Tags.find(address)
	if line != nil {
		set, way := c.Tags.split(place)
		c.Replacement.Touched(set, way, address, by)
	} else if line, _ = c.allocate(address, by, new(stats.Cache)); line == nil {
		return false
	}
	present = line.Valid>>sectorOf(address)&1 != 0
	line.Valid |= (1<<sectors - 1) << sectorOf(address)
	return present
}
