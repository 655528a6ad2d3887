package cache

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/model"
)

// marks has the properties that programs have given lines. They overrule the replacement policy, whichever that is.
type marks struct {
	// ByPlace is nil until a line has had a property.
	ByPlace []mark
	// Latest is the mark of the persisting line that was last accessed.
	Latest mark

	candidates []model.Line
}

// mark is normal, streaming, or for a persisting line a number that grows with the time of its last access.
type mark int64

const normal, streaming mark = 0, -1

func (m mark) persists() bool { return m > 0 }

func (c *Cache) marksOf(set int) []mark {
	return c.Marks.ByPlace[c.Tags.placeOf(set, 0):][:c.Tags.used[set]]
}

// Mark gives the line of an access a property, if the cache has that line. At most so many lines of a set persist,
// and never all; the one that has gone longest without an access gives way to a new one.
func (c *Cache) Mark(index uint64, access *model.Access, property config.AccessProperty, mostPersisting int) {
	found := c.find(index, access)
	if found.way == model.None {
		return
	}
	if c.Marks.ByPlace == nil {
		c.Marks.ByPlace = make([]mark, len(c.Tags.lines))
	}
	set := c.marksOf(found.set)
	set[found.way] = normal
	switch mostPersisting = min(mostPersisting, c.Ways-1); {
	case property == config.Streaming:
		set[found.way] = streaming
	case property == config.Persisting && mostPersisting > 0:
		if count, oldest := persistingIn(set); count >= mostPersisting {
			set[oldest] = normal
		}
		c.Marks.Latest++
		set[found.way] = c.Marks.Latest
	}
}

func persistingIn(set []mark) (count, oldest int) {
	for way, m := range set {
		if !m.persists() {
			continue
		}
		if count == 0 || m < set[oldest] {
			oldest = way
		}
		count++
	}
	return count, oldest
}

// ClearMarks makes every line normal.
func (c *Cache) ClearMarks() { c.Marks.ByPlace = nil }

// victim chooses the way of a full set that a new, normal line takes, or returns model.None.
func (c *Cache) victim(set int, lines []model.Line) int {
	if c.Marks.ByPlace == nil {
		return c.replacement.Victim(set, lines)
	}
	way := c.victimAmong(set, lines, func(m mark) bool { return m == streaming })
	if way == model.None {
		way = c.victimAmong(set, lines, func(m mark) bool { return !m.persists() })
	}
	if way != model.None {
		c.marksOf(set)[way] = normal
	}
	return way
}

// victimAmong asks the replacement policy, to which the lines that may not go look as if they were being fetched.
func (c *Cache) victimAmong(set int, lines []model.Line, mayGo func(mark) bool) int {
	c.Marks.candidates = append(c.Marks.candidates[:0], lines...)
	candidates, anyMayGo := c.Marks.candidates, false
	for way, m := range c.marksOf(set) {
		if !mayGo(m) {
			candidates[way].Fetching = c.Tags.wholeLine
		}
		anyMayGo = anyMayGo || candidates[way].Evictable()
	}
	if !anyMayGo {
		return model.None
	}
	return c.replacement.Victim(set, candidates)
}
