package pack

import (
	"encoding/binary"
	"math/bits"
)

// A page is the number of its instructions, its runs with their length before them, and then the instructions' operands.
//
// A run is some instructions with consecutive IDs and one mask: the first ID, twice their number, and the mask if
// that number has 1 added. The mask is otherwise the last run's, and at first all lanes.

// pageBytes is about what a resident warp holds of its stream.
const pageBytes = 2048

const allLanes = ^uint32(0)

// Page is some consecutive instructions of a warp.
type Page struct {
	Bytes       []byte
	Count       Count
	First, Last ID
}

// PageBuilder encodes pages. Its zero value is an empty one.
type PageBuilder struct {
	runs, operands []byte
	count          Count
	first          ID
	// The open run has runLength instructions, which end before nextID.
	nextID, runLength int32
	runMask           uint32
	// idleLanes is the complement of the mask that a reader has after the closed runs.
	idleLanes uint32
	bases     [2]uint64
}

// Empty reports whether the page has no instruction.
func (b *PageBuilder) Empty() bool { return b.runLength == 0 }

// Full reports whether the page should take no more.
func (b *PageBuilder) Full() bool { return len(b.runs)+len(b.operands) >= pageBytes }

// Add appends an instruction. Its operands follow, unless its mask is empty.
func (b *PageBuilder) Add(id ID, mask uint32) {
	if id != b.nextID || mask != b.runMask || b.runLength == 0 {
		b.closeRun()
		b.runMask = mask
	}
	b.nextID = id + 1
	b.runLength++
}

func (b *PageBuilder) closeRun() {
	if b.runLength == 0 {
		return
	}
	id, length := b.nextID-b.runLength, uint64(b.runLength)
	if b.count.Warps == 0 {
		b.first = id
	}
	b.runs = binary.AppendUvarint(b.runs, uint64(id))
	if b.runMask == ^b.idleLanes {
		b.runs = binary.AppendUvarint(b.runs, 2*length)
	} else {
		b.runs = binary.AppendUvarint(binary.AppendUvarint(b.runs, 2*length+1), uint64(b.runMask))
		b.idleLanes = ^b.runMask
	}
	b.count.Add(Count{Warps: int64(length), Threads: int64(length) * int64(bits.OnesCount32(b.runMask))})
	b.runLength = 0
}

// Finish appends the page to a buffer, and leaves the builder empty.
func (b *PageBuilder) Finish(buffer []byte) (page Page, extended []byte) {
	b.closeRun()
	extended = binary.AppendUvarint(buffer, uint64(b.count.Warps))
	extended = append(appendSized(extended, b.runs), b.operands...)
	page = Page{Bytes: extended[len(buffer):], Count: b.count, First: b.first, Last: b.nextID - 1}
	*b = PageBuilder{runs: b.runs[:0], operands: b.operands[:0]}
	return page, extended
}
