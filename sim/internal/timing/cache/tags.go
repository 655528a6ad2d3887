package cache

import (
	"errors"
	"math/bits"

	"github.com/fxamacker/cbor/v2"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

const sectorsPerLine = config.LineBytes / config.SectorBytes

// Line is a tag and the state of its sectors, with a bit for each.
type Line struct {
	_   struct{} `cbor:",toarray"`
	Tag uint64   // the address over the line size
	// Valid sectors can be read. Of Partial ones only some bytes have been written, and Fetching ones are on their way.
	Valid, Partial, Fetching, Dirty uint8

	next uint32 // in its bucket, plus one
}

// Evictable reports whether no fill is on its way to the line.
func (l *Line) Evictable() bool { return l.Fetching == 0 }

// SectorAddress is the address of one of the line's sectors.
func (l *Line) SectorAddress(sector int) uint64 {
	return l.Tag*config.LineBytes + uint64(sector)*config.SectorBytes
}

// absent is the place of a line that the cache does not have.
const absent = -1

// tags holds the lines, each at a place made of its set and its way. A hash table of the host's finds
// them, so a lookup costs the same with hundreds of ways as with one. A set fills its ways in order.
type tags struct {
	lines   []Line   // nil until the first is added
	buckets []uint32 // the place of each one's first line, plus one
	used    []int32  // ways, by set
	wayBits uint8
	// What is seldom read is kept apart, by place: the bytes of Partial sectors, and the MSHRs of Fetching ones.
	written [][sectorsPerLine]uint32
	mshrs   [][sectorsPerLine]uint16
}

func newTags(s Shape) tags {
	return tags{buckets: make([]uint32, 1), used: make([]int32, s.Sets), wayBits: uint8(bits.Len(uint(max(s.Ways, 1) - 1)))}
}

func (t *tags) place(set, way int) int { return set<<(t.wayBits&31) | way }

func (t *tags) split(place int) (set, way int) {
	return place >> (t.wayBits & 31), place & (1<<(t.wayBits&31) - 1)
}

func (t *tags) ofSet(set int) []Line { return t.lines[t.place(set, 0):][:t.used[set]] }

// bucket keeps neighbouring lines in neighbouring buckets, for the sake of the host's cache.
func (t *tags) bucket(tag uint64) *uint32 {
	return &t.buckets[(tag+tag>>3*0x9e3779b97f4a7c15>>32)&uint64(len(t.buckets)-1)]
}

// find returns an address's line and its place, or nil and absent.
func (t *tags) find(address uint64) (*Line, int) {
	tag := address / config.LineBytes
	for at := *t.bucket(tag); at != 0; {
		line := &t.lines[at-1]
		if line.Tag == tag {
			return line, int(at - 1)
		}
		at = line.next
	}
	return nil, absent
}

// grow brings another way of a set into use.
func (t *tags) grow(set int) {
	if t.lines == nil {
		t.lines = make([]Line, t.place(len(t.used), 0))
		t.written, t.mshrs = make([][sectorsPerLine]uint32, len(t.lines)), make([][sectorsPerLine]uint16, len(t.lines))
		t.buckets = make([]uint32, 2<<bits.Len(uint(len(t.lines)-1)))
	}
	t.used[set]++
}

// put starts an empty line at a place that is not in the table.
func (t *tags) put(place int, tag uint64) *Line {
	line, first := &t.lines[place], t.bucket(tag)
	*line = Line{}
	line.Tag, line.next, *first = tag, *first, uint32(place+1)
	return line
}

// remove takes a line out of the table.
func (t *tags) remove(place int) {
	link := t.bucket(t.lines[place].Tag)
	for *link != uint32(place+1) {
		link = &t.lines[*link-1].next
	}
	*link = t.lines[place].next
}

// clear empties a set.
func (t *tags) clear(set int) {
	for way := int(t.used[set]) - 1; way >= 0; way-- {
		t.remove(t.place(set, way))
	}
	t.used[set] = 0
}

// savedLine is a line with its details.
type savedLine struct {
	_       struct{} `cbor:",toarray"`
	Line    Line
	Written [sectorsPerLine]uint32
	MSHRs   [sectorsPerLine]uint16
}

// MarshalCBOR writes each set's lines.
func (t *tags) MarshalCBOR() ([]byte, error) {
	sets := make([][]savedLine, len(t.used))
	for set, used := range t.used {
		sets[set] = make([]savedLine, used)
		for way := range sets[set] {
			saved, place := &sets[set][way], t.place(set, way)
			saved.Line = t.lines[place]
			for sector := range lanes.Each(uint32(saved.Line.Partial)) {
				saved.Written[sector] = t.written[place][sector]
			}
			for sector := range lanes.Each(uint32(saved.Line.Fetching)) {
				saved.MSHRs[sector] = t.mshrs[place][sector]
			}
		}
	}
	return cbor.Marshal(sets)
}

// UnmarshalCBOR reads what MarshalCBOR wrote into empty tags.
func (t *tags) UnmarshalCBOR(data []byte) error {
	var sets [][]savedLine
	if err := wire.Decode(data, &sets); err != nil {
		return err
	}
	for set, lines := range sets {
		if set >= len(t.used) || len(lines) > t.place(1, 0) {
			return errors.New("a cache has more lines than fit in it")
		}
		for way, saved := range lines {
			if l := &saved.Line; (l.Valid|l.Partial|l.Fetching|l.Dirty)>>sectorsPerLine != 0 {
				return errors.New("a cache line has more sectors than fit in it")
			}
			t.grow(set)
			place := t.place(set, way)
			line := t.put(place, saved.Line.Tag)
			saved.Line.next = line.next
			*line, t.written[place], t.mshrs[place] = saved.Line, saved.Written, saved.MSHRs
		}
	}
	return nil
}
