package wire

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/model"
)

// Request asks an L2 slice for some sectors of one line.
type Request struct {
	_      struct{} `cbor:",toarray"`
	Access model.Access
	// Written has the bytes that a store writes.
	Written ByteMask
	// InSlice is the line's address among those of its slice, which are dense. It chooses the set, the bank and the row.
	InSlice uint64
	// Tag is the SM's name for the request, which comes back with the replies; or NoTag if nothing waits for any.
	Tag   Tag
	Slice uint16
	// Kernel is the slot of the kernel that it is counted for.
	Kernel uint8
	// Far says that it has crossed between the two halves of a split L2, or that its miss will have to.
	Far bool
}

// Tag is a requester's own name for what it waits for.
type Tag uint32

// NoTag marks a request that nothing waits for, such as a write-back or a prefetch.
const NoTag Tag = math.MaxUint32

// The tags of the requests that translate addresses have one of these, above the number of their miss.
const (
	// LookupTag asks the shared level for a page. It comes back as MissedTag if that does not have it.
	LookupTag Tag = 1 << 26
	MissedTag Tag = 2 << 26
	// WalkTag reads the page table.
	WalkTag         Tag = 3 << 26
	TranslationTags     = LookupTag | MissedTag | WalkTag
)

// Ticket is all that it takes to answer a request, or a part of one. It is small, since many thousands are in flight.
// A reply is nothing but its ticket, because the timing model moves no data.
type Ticket struct {
	_    struct{} `cbor:",toarray"`
	Tag  Tag
	SM   uint16
	Kind model.AccessKind
	// Sectors counts those that it stands for. A request is answered in parts if its sectors arrive at different times.
	Sectors uint8
}

// ByteMask has a bit for each byte of a line.
type ByteMask [config.LineBytes / 64]uint64

// WholeLine is the sectors of a line.
const WholeLine = model.Sectors(1<<(config.LineBytes/model.SectorBytes) - 1)

// BytesBetween is the mask of a line's bytes from one offset up to another.
func BytesBetween(from, to uint64) ByteMask {
	below := func(n uint64) uint64 { return 1<<n - 1 }
	return ByteMask{below(to) &^ below(from), below(max(to, 64)-64) &^ below(max(from, 64)-64)}
}

// BytesOf is the mask of whole sectors.
func BytesOf(sectors model.Sectors) ByteMask {
	pair := func(two model.Sectors) uint64 {
		return uint64(two&1)*math.MaxUint32 | uint64(two>>1&1)*math.MaxUint32<<32
	}
	return ByteMask{pair(sectors), pair(sectors >> 2)}
}

// Add includes the bytes of another mask.
func (m *ByteMask) Add(other ByteMask) {
	m[0] |= other[0]
	m[1] |= other[1]
}

// Overlaps reports whether two masks have a byte in common.
func (m *ByteMask) Overlaps(other ByteMask) bool { return m[0]&other[0]|m[1]&other[1] != 0 }

// Only keeps the bytes of some sectors.
func (m *ByteMask) Only(sectors model.Sectors) ByteMask {
	kept := BytesOf(sectors)
	return ByteMask{m[0] & kept[0], m[1] & kept[1]}
}

// Touched has the sectors with any byte in the mask.
func (m *ByteMask) Touched() model.Sectors { return touchedIn(m[0]) | touchedIn(m[1])<<2 }

// Covered has the sectors with every byte in the mask.
func (m *ByteMask) Covered() model.Sectors {
	return WholeLine &^ (touchedIn(^m[0]) | touchedIn(^m[1])<<2)
}

func touchedIn(pair uint64) model.Sectors {
	// Adding all ones carries out of a half unless that is zero.
	low := (pair&math.MaxUint32 + math.MaxUint32) >> 32
	high := (pair>>32 + math.MaxUint32) >> 32
	return model.Sectors(low | high<<1)
}
