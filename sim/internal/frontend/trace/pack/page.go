package pack

import (
	"encoding/binary"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/program"
)

// A page is the number of its instructions, its runs with their length before them, and then the instructions' operands.
//
// A run is some instructions with consecutive IDs and one mask: the first ID, twice their number, and the mask if
// that number has 1 added. The mask is otherwise the last run's, and at first all lanes.
//
// Addresses are a form, the first lane's as a difference from the first of an earlier access, and either one
// difference that holds from each active lane to the next, or one for each. An instruction without lanes has none.
const (
	// listedForm says that the differences are listed.
	listedForm = 1 << iota
	// lowForm says that the address has 32 bits, and is told from the last such. That keeps shared and global ones apart.
	lowForm
)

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

// AddStrided gives the last instruction addresses that are a stride apart from each active lane to the next.
func (b *PageBuilder) AddStrided(first uint64, stride int64) {
	b.addFirst(0, first)
	b.operands = binary.AppendVarint(b.operands, stride)
}

// AddListed gives it one for each active lane.
func (b *PageBuilder) AddListed(addresses []uint64) {
	stride := addresses[min(1, len(addresses)-1)] - addresses[0]
	even := true
	for i := 2; i < len(addresses) && even; i++ {
		even = addresses[i]-addresses[i-1] == stride
	}
	if even {
		b.AddStrided(addresses[0], int64(stride))
		return
	}
	b.addFirst(listedForm, addresses[0])
	for i, address := range addresses[1:] {
		b.operands = binary.AppendVarint(b.operands, int64(address-addresses[i]))
	}
}

func (b *PageBuilder) addFirst(form byte, address uint64) {
	if address>>32 == 0 {
		form |= lowForm
	}
	base := &b.bases[form/lowForm]
	b.operands = binary.AppendVarint(append(b.operands, form), int64(address-*base))
	*base = address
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

// Addresses is where the active lanes of an instruction access memory.
type Addresses struct {
	// ByLane is valid only for the active lanes.
	ByLane [program.WarpSize]uint64
	// Strided says that each is Stride beyond that of the active lane before it.
	Strided bool
	Stride  uint64
}

func (a *Addresses) decode(operands *fields, bases *[2]uint64, mask uint32) {
	form := operands.unsigned()
	base := &bases[form/lowForm%2]
	*base += operands.signed()
	address := *base
	a.Strided = form&listedForm == 0
	if !a.Strided {
		a.ByLane[bits.TrailingZeros32(mask)%program.WarpSize] = address
		for rest := mask & (mask - 1); rest != 0; rest &= rest - 1 {
			address += operands.signed()
			a.ByLane[bits.TrailingZeros32(rest)%program.WarpSize] = address
		}
		return
	}
	stride := operands.signed()
	a.Stride = stride
	if mask == allLanes {
		for lane := range a.ByLane {
			a.ByLane[lane] = address
			address += stride
		}
		return
	}
	for rest := mask; rest != 0; rest &= rest - 1 {
		a.ByLane[bits.TrailingZeros32(rest)%program.WarpSize] = address
		address += stride
	}
}
