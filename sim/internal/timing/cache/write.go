package cache

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// WriteMode says what a write does to the cache.
type WriteMode uint8

// The parts of a write mode.
const (
	// Allocate takes a line on a miss. Nothing is fetched until a read needs bytes that were not written.
	Allocate WriteMode = 1 << iota
	// KeepDirty makes the cache responsible for writing the sectors back.
	KeepDirty
	// Invalidate drops the sectors instead of updating them.
	Invalidate
)

// Write stores some bytes of a line.
func (c *Cache) Write(index uint64, access *model.Access, written wire.ByteMask, mode WriteMode, counters *stats.Cache) model.Outcome {
	count := int64(access.Sectors.Count())
	at, outcome := absent, model.Bypass
	found := c.find(index, access)
	switch {
	case found.way != model.None:
		at = c.Tags.placeOf(found.set, found.way)
		outcome = countWriteToLine(&c.Tags.lines[at], found.sectors, counters)
		c.replacement.Touched(found.set, found.way, access)
	case mode&Allocate != 0:
		at, outcome = c.allocate(found, access, counters)
		if outcome == Blocked {
			return Blocked
		}
		if outcome == model.Miss {
			countLineMiss(access.Sectors, counters)
		}
	}
	counters.Accesses += count
	counters.Writes += count
	if at == absent {
		counters.LineMisses += count
	} else {
		c.update(at, access, found.sectors, written, mode)
	}
	c.tellAccess(access, outcome)
	return outcome
}

func countWriteToLine(line *model.Line, sectors model.Sectors, counters *stats.Cache) model.Outcome {
	present := sectors & (line.Valid | line.Partial | line.Fetching)
	counters.Hits += int64(present.Count())
	counters.WriteHits += int64(present.Count())
	if present == sectors {
		return model.Hit
	}
	counters.SectorMisses += int64((sectors &^ present).Count())
	return model.Miss
}

func (c *Cache) update(at place, access *model.Access, sectors model.Sectors, written wire.ByteMask, mode WriteMode) {
	line := &c.Tags.lines[at]
	if mode&Invalidate != 0 {
		line.Valid &^= sectors
		line.Partial &^= sectors
		return
	}
	if mode&KeepDirty != 0 {
		line.Dirty |= sectors
	}
	if !c.geometry.usual() {
		c.updateUnusual(line, access, written)
		return
	}
	written.Add(c.Tags.writtenAt(at))
	line.Valid |= written.Covered()
	line.Partial = (line.Partial | sectors) &^ line.Valid
	if line.Partial != 0 {
		c.Tags.setWritten(at, written)
	}
}

// writtenKey is where a line and an access begin to overlap. The mask under it counts from the access's address.
func writtenKey(line, access uint64) uint64 { return max(line, access) }

func (c *Cache) updateUnusual(line *model.Line, access *model.Access, written wire.ByteMask) {
	key := writtenKey(line.Address, access.Address)
	earlier := c.Written[key]
	written = written.Only(access.Sectors)
	written.Add(earlier.Only(recount(line.Partial, line.Address, access.Address) & wire.WholeLine))
	line.Valid |= recount(written.Covered(), access.Address, line.Address)
	line.Partial = (line.Partial | recount(access.Sectors, access.Address, line.Address)) &^ line.Valid
	if written.Touched() == written.Covered() {
		delete(c.Written, key)
		return
	}
	if c.Written == nil {
		c.Written = map[uint64]wire.ByteMask{}
	}
	c.Written[key] = written
}

func (c *Cache) forgetWritten(line uint64) {
	for address := line; address < line+c.geometry.lineBytes; address += config.LineBytes {
		delete(c.Written, address)
	}
}

// Install puts whole sectors in the cache at once, with some of them dirty, and counts no access.
// It returns those that were there already.
func (c *Cache) Install(index uint64, access *model.Access, dirty model.Sectors) (present model.Sectors) {
	var at place
	found := c.find(index, access)
	if found.way != model.None {
		at = c.Tags.placeOf(found.set, found.way)
		c.replacement.Touched(found.set, found.way, access)
	} else {
		var uncounted stats.Cache
		at, _ = c.allocate(found, access, &uncounted)
	}
	if at == absent {
		return 0
	}
	line := &c.Tags.lines[at]
	present = line.Valid & found.sectors
	line.Valid |= found.sectors
	line.Partial &^= found.sectors
	line.Dirty |= recount(dirty, access.Address, found.address) & found.sectors
	return recount(present, found.address, access.Address)
}
