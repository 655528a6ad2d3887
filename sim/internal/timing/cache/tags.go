package cache

import (
	"bytes"

	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// place is where a line is kept: its set times the most ways, plus its way.
type place int32

// absent is the place of a line that the cache does not have.
const absent place = -1

// tagArray holds the lines. A set fills its ways in order.
type tagArray struct {
	mostWays  int
	wholeLine model.Sectors
	used      []int32      // ways, by set
	lines     []model.Line // by place; nil until the first is added, since many runs never use some of their caches
	// prints has one byte of a hash of each line's address, so that the host can search hundreds of ways at once.
	// checks has another, which spares it a look at nearly all the lines that only share the first.
	prints, checks []byte
	// What is seldom read is kept apart, by place: the bytes of Partial sectors, and the first MSHR of Fetching ones.
	written []wire.ByteMask
	mshrs   []MSHR
}

func fingerprint(address uint64) (first, second byte) {
	hash := address * 0xd6e8feb86659fd93
	return byte(hash >> 56), byte(hash >> 48)
}

func (t *tagArray) placeOf(set, way int) place { return place(set*t.mostWays + way) }

func (t *tagArray) ofSet(set int) []model.Line { return t.lines[t.placeOf(set, 0):][:t.used[set]] }

// find returns the way of a set that holds a line, or model.None.
func (t *tagArray) find(set int, address uint64) int {
	used := int(t.used[set])
	if used == 0 {
		return model.None
	}
	first := int(t.placeOf(set, 0))
	wanted, check := fingerprint(address)
	for way := 0; ; way++ {
		skipped := bytes.IndexByte(t.prints[first+way:first+used], wanted)
		if skipped < 0 {
			return model.None
		}
		way += skipped
		if t.checks[first+way] == check && t.lines[first+way].Address == address {
			return way
		}
	}
}

// addWay brings another way of a set into use, and returns it.
func (t *tagArray) addWay(set int) int {
	if t.lines == nil {
		places := len(t.used) * t.mostWays
		t.lines, t.mshrs = make([]model.Line, places), make([]MSHR, places)
		t.prints, t.checks = make([]byte, places), make([]byte, places)
	}
	t.used[set]++
	return int(t.used[set]) - 1
}

// put starts an empty line.
func (t *tagArray) put(at place, address uint64) {
	t.lines[at] = model.Line{Address: address}
	t.prints[at], t.checks[at] = fingerprint(address)
}

// writtenAt is the bytes that have been written of a line's Partial sectors.
func (t *tagArray) writtenAt(at place) wire.ByteMask {
	if t.lines[at].Partial == 0 || t.written == nil {
		return wire.ByteMask{}
	}
	return t.written[at].Only(t.lines[at].Partial)
}

func (t *tagArray) setWritten(at place, written wire.ByteMask) {
	if t.written == nil {
		t.written = make([]wire.ByteMask, len(t.lines))
	}
	t.written[at] = written
}
