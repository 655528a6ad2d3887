package replay

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// mbarriers is those of a block. A trace has as many polls of one as the traced run needed, which says nothing of this run.
// So the first of them waits until the phase has ended, and the others then pass at once.
type mbarriers struct {
	// ByAddress has those that have been initialised, by their offset in shared memory.
	ByAddress map[uint32]mbarrier `cbor:"by_address,omitempty"`
	// Polling has a bit for each warp that has found its phase incomplete since any phase last ended.
	Polling uint32 `cbor:"polling,omitempty"`
	// InFlight has what copies will signal when they are done.
	InFlight map[program.Ticket]signal `cbor:"in_flight,omitempty"`
	// latest is the ticket of the last instruction, until the SM takes it.
	latest program.Ticket
}

type mbarrier struct {
	_ struct{} `cbor:",toarray"`
	// A phase ends when its Expected arrivals have come, of which Pending have not, and no Bytes are outstanding.
	Expected, Pending, Bytes int64
	Phase                    uint32
}

// signal is some arrivals at an mbarrier, and a change to its outstanding bytes.
type signal struct {
	_               struct{} `cbor:",toarray"`
	Address         uint32
	Arrivals, Bytes int64
}

func offsetOf(address uint64) uint32 { return uint32(address % sass.WindowBytes) }

func (all *mbarriers) clone() mbarriers {
	return mbarriers{ByAddress: maps.Clone(all.ByAddress), Polling: all.Polling, InFlight: maps.Clone(all.InFlight)}
}

func (all *mbarriers) apply(s signal) {
	m, initialised := all.ByAddress[s.Address]
	if !initialised {
		return // whoever waits for it is told
	}
	m.Pending -= s.Arrivals
	m.Bytes += s.Bytes
	if m.Pending <= 0 && m.Bytes <= 0 {
		m.Pending, m.Bytes, m.Phase = m.Expected, 0, m.Phase^1
		all.Polling = 0
	}
	all.ByAddress[s.Address] = m
}

// postpone keeps a signal until it is delivered.
func (all *mbarriers) postpone(s signal) {
	if all.InFlight == nil {
		all.InFlight = map[program.Ticket]signal{}
	}
	for all.latest = 1; all.InFlight[all.latest] != (signal{}); {
		all.latest++
	}
	all.InFlight[all.latest] = s
}

func (all *mbarriers) deliver(ticket program.Ticket) {
	all.apply(all.InFlight[ticket])
	delete(all.InFlight, ticket)
}

// deliverAll completes every copy, for a block that is no longer on the timing engine that began them.
func (all *mbarriers) deliverAll() {
	if len(all.InFlight) == 0 {
		return
	}
	for _, ticket := range slices.Sorted(maps.Keys(all.InFlight)) {
		all.deliver(ticket)
	}
	all.latest = 0
}

// signalLanes does what an instruction's active lanes do to the mbarriers at their addresses.
func (b *Block) signalLanes(kind sass.Signal, mask uint32, addresses *pack.Addresses, value int64) {
	all, lanes := &b.mbarriers, int64(bits.OnesCount32(mask))
	first := offsetOf(addresses.ByLane[bits.TrailingZeros32(mask)%program.WarpSize])
	var s signal
	switch kind {
	case sass.ArrivesAfterCopies:
		all.postpone(signal{Address: first, Arrivals: lanes})
		return
	case sass.HoldsForCopies:
		all.apply(signal{Address: first, Bytes: lanes})
		all.postpone(signal{Address: first, Bytes: -lanes})
		return
	case sass.ArrivesOnce:
		s.Arrivals = 1
	case sass.ArrivesByValue:
		s.Arrivals = value
	case sass.ArrivesExpectingValue:
		s.Arrivals, s.Bytes = 1, value
	case sass.ExpectsValue:
		s.Bytes = value
	case sass.ExpectsOne:
		s.Bytes = 1
	case sass.CompletesValue:
		s.Bytes = -value
	default:
	}
	for rest := mask; rest != 0 && kind != sass.Waits; rest &= rest - 1 {
		s.Address = offsetOf(addresses.ByLane[bits.TrailingZeros32(rest)%program.WarpSize])
		if kind == sass.Initialises {
			all.initialise(s.Address, value)
		} else {
			all.apply(s)
		}
	}
}

// initialise takes the word that the hardware keeps, which counts up to 2^20 from its second bit.
func (all *mbarriers) initialise(address uint32, word int64) {
	const limit = 1 << 20
	if all.ByAddress == nil {
		all.ByAddress = map[uint32]mbarrier{}
	}
	expected := limit - word>>1%limit
	all.ByAddress[address] = mbarrier{Expected: expected, Pending: expected}
}

// mustWait reports whether a warp that stands at a poll has to wait there, and notes that it does.
// If nothing could end the phase, the traced poll must have failed and its warp gone on, so it does here too.
func (b *Block) mustWait(warp int, in *step) bool {
	all, ahead := &b.mbarriers, b.streams.Warps[warp]
	if ahead.Mask == 0 {
		return false
	}
	ahead.ReadAddresses(&b.at.decoded, in.size)
	address, value := offsetOf(b.at.decoded.ByLane[bits.TrailingZeros32(ahead.Mask)%program.WarpSize]), ahead.ReadValue()
	m, initialised := all.ByAddress[address]
	if !initialised && value != pack.NoValue {
		b.check(fmt.Errorf("%s: block %d waits for an mbarrier at %#x that it has not initialised", b.grid.file.Name(), b.index, address))
	}
	// The parity of the phase that is waited for is in the top bit.
	parity := uint32(value>>31|value) & 1
	_, ready := b.Warps()
	all.Polling |= 1 << warp
	if b.failed || value == pack.NoValue || m.Phase != parity || ready&^all.Polling == 0 && len(all.InFlight) == 0 {
		all.Polling &^= 1 << warp
		return false
	}
	return true
}
