package wire

import (
	"bytes"
	"math/bits"
)

const agendaCycles = 256

// Agenda is a timing wheel of the parts that are due in each cycle. Within a cycle they act kind by
// kind, in the order of the rosters here, which keeps the host's branches predictable.
//
// Ticking a part that has nothing to do must change nothing. That lets the wheel
// wake a part early when its time is far off, and keeps the agenda out of
// checkpoints: a restored model simply wakes everything.
type Agenda struct {
	Crossbars, Channels, Slices Roster
	// These are the stages of the cores.
	Inboxes, LoadStores, SubCores, Retirements Roster

	now, horizon int64
	occupied     [agendaCycles]byte
}

// Parts counts those of a model.
type Parts struct{ Crossbars, Channels, Slices, Cores, SubCores int }

// Roster says which parts of one kind are due when.
type Roster struct {
	agenda *Agenda
	wheels []wheel
	parts  int
}

// wheel has a bit for each of 64 parts in each cycle. Its padding keeps wheels out of each other's way in the host's cache.
type wheel [agendaCycles + 8]uint64

// NewAgenda returns an empty agenda, standing at cycle 0.
func NewAgenda(p Parts) *Agenda {
	a := &Agenda{}
	roster := func(parts int) Roster { return Roster{a, make([]wheel, (parts+63)/64), parts} }
	a.Crossbars, a.Channels, a.Slices = roster(p.Crossbars), roster(p.Channels), roster(p.Slices)
	a.Inboxes, a.LoadStores, a.SubCores, a.Retirements = roster(p.Cores), roster(p.Cores), roster(p.SubCores), roster(p.Cores)
	a.MoveTo(0)
	return a
}

// Wake makes a part due in a cycle, which is not Never. It may be the current one, if the roster's turn is still to come.
func (r *Roster) Wake(part int, cycle int64) {
	slot := uint8(min(cycle, r.agenda.horizon))
	r.wheels[part>>6][slot] |= 1 << (part & 63)
	r.agenda.occupied[slot] = 1
}

// WakeIfEver is Wake for a cycle that may be Never.
func (r *Roster) WakeIfEver(part int, cycle int64) {
	if cycle != Never {
		r.Wake(part, cycle)
	}
}

// Due yields, in order, the parts that are due in the current cycle.
func (r *Roster) Due(yield func(part int) bool) {
	slot := uint8(r.agenda.now)
	for i := range r.wheels {
		due := r.wheels[i][slot]
		for r.wheels[i][slot] = 0; due != 0; due &= due - 1 {
			if !yield(i*64 + bits.TrailingZeros64(due)) {
				return
			}
		}
	}
}

// StartOver makes every part due in the current cycle, and none in any other.
func (a *Agenda) StartOver() {
	clear(a.occupied[:])
	for _, r := range []*Roster{&a.Crossbars, &a.Channels, &a.Slices, &a.Inboxes, &a.LoadStores, &a.SubCores, &a.Retirements} {
		clear(r.wheels)
		for part := range r.parts {
			r.Wake(part, a.now)
		}
	}
}

// Keep makes sure that one of the next 256 cycles is not skipped, even if no part is due in it.
func (a *Agenda) Keep(cycle int64) { a.occupied[uint8(cycle)] = 1 }

// Done notes that every roster has had its turn in the current cycle.
func (a *Agenda) Done() { a.occupied[uint8(a.now)] = 0 }

// MoveTo sets the current cycle, which must not be later than Next.
func (a *Agenda) MoveTo(cycle int64) { a.now, a.horizon = cycle, cycle+agendaCycles-1 }

// Next is the first cycle, from the current one on, in which something is due; or Never.
func (a *Agenda) Next() int64 {
	slot := int(uint8(a.now))
	if a.occupied[slot] != 0 {
		return a.now
	}
	if ahead := bytes.IndexByte(a.occupied[slot:], 1); ahead >= 0 {
		return a.now + int64(ahead)
	}
	if at := bytes.IndexByte(a.occupied[:slot], 1); at >= 0 {
		return a.now + int64(agendaCycles-slot+at)
	}
	return Never
}
