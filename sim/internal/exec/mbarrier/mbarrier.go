// Package mbarrier is the object in shared memory that counts arrivals and the bytes of asynchronous copies.
package mbarrier

import "encoding/binary"

// State is an mbarrier's 64 bits, which PTX leaves opaque. From the top they are: the phase; 2 unused bits; the upper
// 9 bits of the transaction count; the arrivals that are pending; the lower 12 bits of the transaction count; and the
// arrivals of a whole phase. Checkpoints hold this layout, so the count had to go into the gaps.
type State uint64

// Bytes is the size of a State.
const Bytes = 8

const (
	countMask    = 1<<20 - 1
	pendingShift = 32
	phaseShift   = 63

	lowBits, lowShift   = 12, 20
	highBits, highShift = 9, 52
	lowMask, highMask   = 1<<lowBits - 1, 1<<highBits - 1
)

// New returns a barrier whose phases take so many arrivals.
func New(arrivals uint64) State {
	arrivals &= countMask
	return State(arrivals<<pendingShift | arrivals)
}

// Load reads a barrier from the start of some bytes.
func Load(bytes []byte) State { return State(binary.LittleEndian.Uint64(bytes)) }

// Store writes it there.
func (s State) Store(bytes []byte) { binary.LittleEndian.PutUint64(bytes, uint64(s)) }

// Phase is the parity of the phase that is under way.
func (s State) Phase() uint64 { return uint64(s >> phaseShift) }

// Pending counts the arrivals that the phase still needs.
func (s State) Pending() uint64 { return uint64(s >> pendingShift & countMask) }

// transactions is the bytes that are expected less those that have come, in two's complement.
func (s State) transactions() uint64 {
	return uint64(s>>highShift&highMask<<lowBits | s>>lowShift&lowMask)
}

// Expect makes the phase wait for so many more bytes.
func (s State) Expect(bytes uint64) State {
	count := State(s.transactions() + bytes)
	s &^= highMask<<highShift | lowMask<<lowShift
	s |= count>>lowBits&highMask<<highShift | count&lowMask<<lowShift
	return s.advanced()
}

// Complete counts bytes that have come. They may come before they are expected.
func (s State) Complete(bytes uint64) State { return s.Expect(-bytes) }

// Arrive counts arrivals.
func (s State) Arrive(count uint64) State {
	if count == 0 {
		return s
	}
	return (s - State(min(count, s.Pending()))<<pendingShift).advanced()
}

// AwaitOneMore makes this phase alone need another arrival.
func (s State) AwaitOneMore() State { return s + 1<<pendingShift }

// Drop makes every later phase need fewer arrivals.
func (s State) Drop(count uint64) State { return s - State(min(count, uint64(s&countMask))) }

// advanced starts the next phase if this one needs nothing more.
func (s State) advanced() State {
	if s.Pending() != 0 || s.transactions() != 0 {
		return s
	}
	return New(uint64(s&countMask)) | State(s.Phase()^1)<<phaseShift
}
