package cache

import "github.com/warpsim/warpsim/sim/internal/timing/wire"

// miss is a miss status holding register: one sector on its way, and who waits for it.
type miss struct {
	_       struct{} `cbor:",toarray"`
	Set     int32    // -1 if no line was allocated
	Way     uint16
	Sector  uint8
	Waiters []wire.Origin
	few     [2]wire.Origin // holds them while they fit
}

// usualEntries are reserved at once, so that they do not move.
const usualEntries = 2048

type missTable struct {
	Entries []miss
	Free    []uint32

	entries, merges int
}

func (t *missTable) full() bool { return len(t.Free) == 0 && len(t.Entries) == t.entries }

func (t *missTable) open(set, way int, sector uint64, by *wire.Origin) uint32 {
	id := uint32(len(t.Entries))
	if last := len(t.Free) - 1; last >= 0 {
		id, t.Free = t.Free[last], t.Free[:last]
	} else {
		if cap(t.Entries) == 0 {
			t.Entries = make([]miss, 0, min(t.entries, usualEntries))
		}
		t.Entries = append(t.Entries, miss{})
	}
	m := &t.Entries[id]
	if cap(m.Waiters) == 0 {
		m.Waiters = m.few[:0]
	}
	m.Set, m.Way, m.Sector, m.Waiters = int32(set), uint16(way), uint8(sector), append(m.Waiters, *by)
	return id
}

func (t *missTable) merge(id uint32, by *wire.Origin) bool {
	m := &t.Entries[id]
	if len(m.Waiters) == t.merges {
		return false
	}
	m.Waiters = append(m.Waiters, *by)
	return true
}

func (t *missTable) close(id uint32) (m *miss, waiters []wire.Origin) {
	m = &t.Entries[id]
	waiters, m.Waiters, t.Free = m.Waiters, m.Waiters[:0], append(t.Free, id)
	return m, waiters
}
