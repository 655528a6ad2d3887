package cache

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// MSHR is the number of a miss status holding register.
type MSHR uint16

// noMSHR ends the chain of a line's misses.
const noMSHR MSHR = math.MaxUint16

// miss is some sectors of one line that were asked for together, and who waits for them.
type miss struct {
	_     struct{} `cbor:",toarray"`
	First wire.Ticket
	Place place // of its line, or absent
	// Next is another miss of the same line.
	Next    MSHR
	Sectors model.Sectors
	// Awaited counts the sectors that have not arrived, and Merged the accesses that wait after the first.
	Awaited uint16
	Merged  uint16
}

// missTable is a cache's MSHRs. As in GPGPU-Sim, each sector that is being fetched takes one of those that the config gives.
type missTable struct {
	Entries []miss
	// Later has those that wait after the first, and Causes the access that missed. Each is kept only once it is needed.
	Later  [][]wire.Ticket
	Causes []model.Access
	Free   []MSHR
	// Sectors counts those of all the open misses.
	Sectors int

	mostSectors, mostWaiting int
}

// hasRoom lets a lone miss through whatever its size, or a tiny table could never serve a whole line.
func (t *missTable) hasRoom(sectors model.Sectors) bool {
	return t.Sectors == 0 || t.Sectors+sectors.Count() <= t.mostSectors
}

func (t *missTable) open(at place, next MSHR, sectors model.Sectors, first wire.Ticket) MSHR {
	id := MSHR(len(t.Entries))
	if last := len(t.Free) - 1; last >= 0 {
		id, t.Free = t.Free[last], t.Free[:last]
	} else {
		t.Entries = append(t.Entries, miss{})
	}
	count := sectors.Count()
	t.Entries[id] = miss{First: first, Place: at, Next: next, Sectors: sectors, Awaited: uint16(count)}
	t.Sectors += count
	return id
}

// canMerge reports whether each of a line's misses that has any of some sectors can take another access.
func (t *missTable) canMerge(first MSHR, sectors model.Sectors) bool {
	for id := first; id != noMSHR; id = t.Entries[id].Next {
		m := &t.Entries[id]
		if m.Sectors&sectors != 0 && int(m.Merged)+1 >= t.mostWaiting {
			return false
		}
	}
	return true
}

// merge makes a ticket wait for each of those misses.
func (t *missTable) merge(first MSHR, sectors model.Sectors, ticket wire.Ticket) {
	for len(t.Later) < len(t.Entries) {
		t.Later = append(t.Later, nil)
	}
	for id := first; id != noMSHR; id = t.Entries[id].Next {
		m := &t.Entries[id]
		if shared := m.Sectors & sectors; shared != 0 {
			ticket.Sectors = uint8(shared.Count())
			t.Later[id] = append(t.Later[id], ticket)
			m.Merged++
		}
	}
}

func (t *missTable) noteCause(id MSHR, access *model.Access, fetched model.Sectors) {
	for len(t.Causes) < len(t.Entries) {
		t.Causes = append(t.Causes, model.Access{})
	}
	t.Causes[id] = *access
	t.Causes[id].Sectors = fetched
}

// unlink takes a miss out of its line's chain.
func (t *missTable) unlink(first *MSHR, id MSHR) {
	link := first
	for *link != id {
		link = &t.Entries[*link].Next
	}
	*link = t.Entries[id].Next
}

// close frees a miss, and appends those that waited for it to a list, oldest first.
func (t *missTable) close(id MSHR, waiting []wire.Ticket) []wire.Ticket {
	m := &t.Entries[id]
	if m.First.Tag != wire.NoTag {
		waiting = append(waiting, m.First)
	}
	if m.Merged > 0 {
		waiting = append(waiting, t.Later[id]...)
		t.Later[id] = t.Later[id][:0]
	}
	t.Sectors -= m.Sectors.Count()
	t.Free = append(t.Free, id)
	return waiting
}
