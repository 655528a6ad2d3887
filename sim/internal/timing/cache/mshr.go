package cache

import "github.com/warpsim/warpsim/sim/internal/timing/wire"

// miss is a miss status holding register: one sector on its way, and who waits for it.
type miss struct {
	_      struct{} `cbor:",toarray"`
	First  wire.Ticket
	Place  int32  // of its line, or absent
	Merged uint16 // how many more wait
	Sector uint8
}

type missTable struct {
	Entries []miss
	// Later has, for an entry that has ever needed it, those that wait after the first.
	Later [][]wire.Ticket
	Free  []uint16

	entries, merges int
}

func (t *missTable) full() bool { return len(t.Free) == 0 && len(t.Entries) == t.entries }

func (t *missTable) open(place int, sector uint64, ticket wire.Ticket) uint32 {
	id := len(t.Entries)
	if last := len(t.Free) - 1; last >= 0 {
		id, t.Free = int(t.Free[last]), t.Free[:last]
	} else {
		t.Entries = append(t.Entries, miss{})
	}
	m := &t.Entries[id]
	m.First, m.Place, m.Merged, m.Sector = ticket, int32(place), 0, uint8(sector)
	return uint32(id)
}

func (t *missTable) merge(id int, ticket wire.Ticket) bool {
	m := &t.Entries[id]
	if int(m.Merged)+1 == t.merges {
		return false
	}
	if id >= len(t.Later) {
		t.Later = append(t.Later, make([][]wire.Ticket, len(t.Entries)-len(t.Later))...)
	}
	t.Later[id] = append(t.Later[id], ticket)
	m.Merged++
	return true
}

func (t *missTable) close(id uint32) (m *miss, later []wire.Ticket) {
	if m = &t.Entries[id]; m.Merged > 0 {
		later, t.Later[id] = t.Later[id], t.Later[id][:0]
	}
	t.Free = append(t.Free, uint16(id))
	return m, later
}
