package wire

import "math/bits"

// Part numbers a part of the model. Within a cycle, parts act in that order.
type Part int

const agendaCycles = 256

// Agenda is a timing wheel of the parts that are due in each cycle.
//
// Ticking a part that has nothing to do must change nothing. That lets the wheel
// wake a part early when its time is far off, and keeps the agenda out of
// checkpoints: a restored model simply wakes everything.
type Agenda struct {
	now      int64
	words    int
	due      []uint64 // a bit set of parts for each cycle of the wheel
	occupied [agendaCycles / 64]uint64
}

// NewAgenda returns an empty agenda for a number of parts, standing at a cycle.
func NewAgenda(parts int, now int64) Agenda {
	words := (parts + 63) / 64
	return Agenda{now: now, words: words, due: make([]uint64, words*agendaCycles)}
}

// Wake makes a part due in a cycle. That may be the current one, if its turn is still to come.
func (a *Agenda) Wake(p Part, cycle int64) {
	if cycle == Never {
		return
	}
	slot := uint(min(cycle, a.now+agendaCycles-1)) % agendaCycles
	a.due[int(slot)*a.words+int(p>>6)] |= 1 << (p & 63)
	a.occupied[slot/64] |= 1 << (slot % 64)
}

// Due yields the parts that are due in a cycle, which must not be later than Next.
func (a *Agenda) Due(cycle int64) func(yield func(Part) bool) {
	return func(yield func(Part) bool) {
		slot := uint(cycle) % agendaCycles
		due := a.due[int(slot)*a.words:][:a.words]
		for i := range due {
			for due[i] != 0 {
				bit := bits.TrailingZeros64(due[i])
				due[i] &= due[i] - 1
				if !yield(Part(i*64 + bit)) {
					return
				}
			}
		}
		a.occupied[slot/64] &^= 1 << (slot % 64)
	}
}

// MoveTo sets the current cycle, which must not be later than Next.
func (a *Agenda) MoveTo(cycle int64) { a.now = cycle }

// Next is the first cycle, from the current one on, in which a part is due; or Never.
func (a *Agenda) Next() int64 {
	for ahead := uint(0); ahead < agendaCycles; {
		slot := (uint(a.now) + ahead) % agendaCycles
		if rest := a.occupied[slot/64] >> (slot % 64); rest != 0 {
			return a.now + int64(ahead) + int64(bits.TrailingZeros64(rest))
		}
		ahead += 64 - slot%64
	}
	return Never
}
