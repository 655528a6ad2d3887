// Package cache is the tags and miss registers of a sectored cache. It holds no
// data and knows no time; its owner moves the packets.
package cache

import (
	"bytes"
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/hash"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

const sectorsPerLine = config.LineBytes / config.SectorBytes

// Line is a tag and the state of its sectors.
type Line struct {
	_   struct{} `cbor:",toarray"`
	Tag uint64   // the address over the line size
	// Known has a bit for each byte that the cache holds. A sector can be read once it has them all.
	Known [sectorsPerLine]uint32
	// Fetch is one more than the MSHR that a sector is waiting on, or zero.
	Fetch [sectorsPerLine]uint16
	Dirty uint8 // a bit for each sector
}

// Evictable reports whether no fill is on its way to the line.
func (l *Line) Evictable() bool { return l.Fetch == [sectorsPerLine]uint16{} }

// SectorAddress is the address of one of the line's sectors.
func (l *Line) SectorAddress(sector int) uint64 {
	return l.Tag*config.LineBytes + uint64(sector)*config.SectorBytes
}

// set fills its ways in order, so an unused one costs nothing.
type set struct {
	_     struct{} `cbor:",toarray"`
	Lines []Line
	// Prints has a byte of each tag, so that hundreds of ways are searched in a few vector instructions.
	// Checks has another, so that a match seldom sends the host to a line in vain.
	Prints, Checks []byte
}

// lookup is where the latest line to be sought is, since its other sectors usually follow.
type lookup struct {
	tag        uint64 // plus one
	index, way int32
}

// Cache is one cache. With no ways, it keeps nothing and every access misses.
type Cache struct {
	last        lookup
	Ways        int
	Sets        []set
	Index       hash.Spreader
	Replacement Replacement
	Misses      missTable

	// Evicted is the line that the latest access displaced. The owner writes back its dirty sectors and clears Dirty.
	Evicted Line `cbor:"-"`
}

// New builds a cache of size bytes; key is its table in the config.
func New(b *policy.Builder, key string, c *config.Cache, size config.Bytes) Cache {
	return Cache{
		Ways:        c.Ways(size),
		Sets:        make([]set, c.Sets),
		Index:       hash.NewSpreader(policy.Build(b, hash.Hashes, key+".set_hash", c.SetHash, c.SetHashOptions, c.Sets), c.Sets),
		Replacement: policy.Build(b, Replacements, key+".replacement", c.Replacement, c.ReplacementOptions, Shape{Sets: c.Sets, Ways: c.Ways(size)}),
		Misses:      missTable{entries: c.MSHRs, merges: c.MSHRMerges},
	}
}

// Reset empties the cache, which must have no miss outstanding, and sets its associativity.
func (c *Cache) Reset(ways int) {
	c.Ways, c.last = ways, lookup{}
	for i := range c.Sets {
		if s := &c.Sets[i]; len(s.Lines) > 0 {
			s.Lines, s.Prints, s.Checks = s.Lines[:0], s.Prints[:0], s.Checks[:0]
			c.Replacement.Cleared(i)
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

func fingerprint(tag uint64) (mark, check byte) {
	mixed := tag * 0x9e3779b97f4a7c15
	return byte(mixed >> 56), byte(mixed >> 48)
}

func sectorOf(address uint64) uint64 { return address / config.SectorBytes % sectorsPerLine }

// find returns an address's set, and its way or -1.
func (c *Cache) find(address uint64) (index, way int) {
	if tag := address / config.LineBytes; c.last.tag != tag+1 {
		c.search(tag)
	}
	return int(c.last.index), int(c.last.way)
}

func (c *Cache) search(tag uint64) {
	index, _ := c.Index.Place(tag)
	s := &c.Sets[index]
	mark, check := fingerprint(tag)
	c.last = lookup{tag + 1, int32(index), -1}
	for way := 0; way < len(s.Prints); way++ {
		skip := bytes.IndexByte(s.Prints[way:], mark)
		if skip < 0 {
			return
		}
		if way += skip; s.Checks[way] == check && s.Lines[way].Tag == tag {
			c.last.way = int32(way)
			return
		}
	}
}

// grow brings another way into use.
func (s *set) grow(ways int) {
	if len(s.Lines) == 0 && cap(s.Lines) < ways {
		marks := make([]byte, 2*ways)
		s.Lines, s.Prints, s.Checks = make([]Line, 0, ways), marks[:0:ways], marks[ways:ways]
	}
	s.Lines, s.Prints, s.Checks = append(s.Lines, Line{}), append(s.Prints, 0), append(s.Checks, 0)
}

// allocate returns the way that now holds an empty line for the address, or bypass or NoVictim.
func (c *Cache) allocate(index int, address uint64, by *wire.Origin, n *stats.Cache) int {
	s, tag := &c.Sets[index], address/config.LineBytes
	if c.Ways == 0 || !c.Replacement.Admit(index, address, by) {
		return bypass
	}
	way := len(s.Lines)
	if way < c.Ways {
		s.grow(c.Ways)
	} else {
		if way = c.Replacement.Victim(index, s.Lines); way == NoVictim {
			return way
		}
		c.Evicted = s.Lines[way]
		n.Evictions++
	}
	s.Lines[way], c.last = Line{Tag: tag}, lookup{tag + 1, int32(index), int32(way)}
	s.Prints[way], s.Checks[way] = fingerprint(tag)
	c.Replacement.Inserted(index, way, address, by)
	return way
}

// Read looks up a sector. After a Miss or Bypassed, the owner fetches it and later
// calls Fill with the MSHR; mayFetch says whether it has room to. With dirty set, as for an
// atomic, the sector is also modified.
func (c *Cache) Read(address uint64, by *wire.Origin, mayFetch, dirty bool, n *stats.Cache) (outcome Outcome, mshr uint32) {
	index, way := c.find(address)
	sector := sectorOf(address)
	switch lines := c.Sets[index].Lines; {
	case way >= 0 && lines[way].Known[sector] == math.MaxUint32:
		outcome = Hit
		n.Hits++
	case way >= 0 && lines[way].Fetch[sector] != 0:
		if !c.Misses.merge(uint32(lines[way].Fetch[sector]-1), by) {
			return Blocked, 0
		}
		outcome = Pending
		n.Hits++
		n.PendingHits++
	case !mayFetch || c.Misses.full():
		return Blocked, 0
	case way >= 0:
		outcome = Miss
		n.SectorMisses++
	default:
		return c.missLine(index, address, by, dirty, n)
	}
	n.Accesses++
	c.Replacement.Touched(index, way, address, by)
	if outcome == Miss {
		mshr = c.fetch(index, way, sector, by)
	}
	c.Sets[index].Lines[way].soil(sector, dirty)
	return outcome, mshr
}

func (l *Line) soil(sector uint64, dirty bool) {
	if dirty {
		l.Dirty |= 1 << sector
	}
}

func (c *Cache) missLine(index int, address uint64, by *wire.Origin, dirty bool, n *stats.Cache) (Outcome, uint32) {
	way := c.allocate(index, address, by, n)
	if way == NoVictim {
		return Blocked, 0
	}
	n.Accesses++
	n.LineMisses++
	if way == bypass {
		return Bypassed, c.Misses.open(-1, 0, 0, by)
	}
	c.Sets[index].Lines[way].soil(sectorOf(address), dirty)
	return Miss, c.fetch(index, way, sectorOf(address), by)
}

func (c *Cache) fetch(index, way int, sector uint64, by *wire.Origin) uint32 {
	mshr := c.Misses.open(index, way, sector, by)
	c.Sets[index].Lines[way].Fetch[sector] = uint16(mshr + 1)
	return mshr
}

// Fill completes a miss, and returns the accesses that waited for it, oldest first.
// The list is valid until the next Read.
func (c *Cache) Fill(mshr uint32) []wire.Origin {
	m, waiters := c.Misses.close(mshr)
	if m.Set >= 0 {
		line := &c.Sets[m.Set].Lines[m.Way]
		line.Known[m.Sector], line.Fetch[m.Sector] = math.MaxUint32, 0
	}
	return waiters
}

// Fetch is Read with any miss filled at once, and nothing counted.
func (c *Cache) Fetch(address uint64, by *wire.Origin, dirty bool) Outcome {
	outcome, mshr := c.Read(address, by, true, dirty, new(stats.Cache))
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
	index, way := c.find(address)
	sector, outcome := sectorOf(address), Miss
	switch lines := c.Sets[index].Lines; {
	case way < 0:
		if way = bypass; mode&Allocate != 0 {
			way = c.allocate(index, address, by, n)
		}
		if way == NoVictim {
			return Blocked
		}
		n.LineMisses++
	case lines[way].Known[sector] != 0 || lines[way].Fetch[sector] != 0:
		outcome = Hit
		n.Hits++
		n.WriteHits++
		c.Replacement.Touched(index, way, address, by)
	default:
		n.SectorMisses++
		c.Replacement.Touched(index, way, address, by)
	}
	n.Writes++
	if n.Accesses++; way == bypass {
		return Bypassed
	}
	line := &c.Sets[index].Lines[way]
	if line.Known[sector] |= written; mode&Invalidate != 0 {
		line.Known[sector] = 0
	}
	line.soil(sector, mode&KeepDirty != 0)
	return outcome
}

// Install puts whole sectors of a line in the cache at once, without counting an
// access. It reports whether the first was there already.
func (c *Cache) Install(address uint64, sectors int, by *wire.Origin) (present bool) {
	var uncounted stats.Cache
	index, way := c.find(address)
	if way >= 0 {
		c.Replacement.Touched(index, way, address, by)
	} else if way = c.allocate(index, address, by, &uncounted); way < 0 {
		return false
	}
	known := c.Sets[index].Lines[way].Known[sectorOf(address):]
	present = known[0] == math.MaxUint32
	for s := range sectors {
		known[s] = math.MaxUint32
	}
	return present
}
