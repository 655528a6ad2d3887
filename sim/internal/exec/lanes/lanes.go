// Package lanes holds the layout of registers and the vector primitives that
// work on them.
//
// A register is a row of 32 lanes. A WarpSet is a set of warps that execute the same
// instruction; a Routine applies one operation to the active lanes of all of them.
// Routines only accelerate: each has a scalar definition in the front end, and gives
// the same bits as it.
package lanes

import (
	"math/bits"
	"slices"
	"unsafe"
)

//go:generate go run ./generate -out routines_amd64.s -stubs routines_amd64.go -pkg lanes

// The size of a warp, and the most warps in a block.
const (
	WarpSize = 32
	MaxWarps = 32
	AllLanes = 1<<WarpSize - 1
)

// Width is how a register is stored. Values narrower than 32 bits use Word,
// and their upper bits are unspecified.
type Width uint32

// The storage classes.
const (
	Bit Width = iota // a predicate: one bit per lane
	Word
	Double
)

// RowBytes is the size of one warp's row.
func (w Width) RowBytes() uint32 { return [...]uint32{4, 4 * WarpSize, 8 * WarpSize}[w] }

// File selects one of a warp set's register files.
type File uint32

// The register files.
const (
	BlockFile  File = iota
	LaunchFile      // constants, and values that are the same in every block
)

// Ref locates a register.
type Ref struct {
	Offset  uint32
	PerWarp uint32 // all ones if each warp has its own row, zero if they share one
	File    File
	Width   Width
}

// Op is a routine, or nil, with its destination and its sources.
type Op struct {
	D, A, B, C Ref
	Routine    Routine
}

// Member is one warp of a warp set.
type Member struct {
	Offset uint32 // of the warp's rows within a file
	Mask   uint32 // active lanes; never zero
	Warp   uint32 // index in the block
}

// WarpSet is the warps that execute an instruction together, in ascending order.
type WarpSet struct {
	Files   [2]unsafe.Pointer
	N       int
	Members [MaxWarps]Member
}

// Routine is machine code that applies one operation to a warp set, leaving inactive lanes unchanged. Only Run can call it.
type Routine *byte

// Operation says what a routine computes.
type Operation uint8

// OperationOf identifies one of the set's routines. It gives NoOperation for nil.
func (a *Arithmetic) OperationOf(r Routine) Operation { return Operation(slices.Index(a.all, r) + 1) }

// Active returns the members in use.
func (g *WarpSet) Active() []Member { return g.Members[:g.N] }

// RunOnly makes one warp the only member.
func (g *WarpSet) RunOnly(m Member) {
	g.N = 1
	g.Members[0] = m
}

func (g *WarpSet) row(r *Ref, m Member) unsafe.Pointer {
	return unsafe.Add(g.Files[r.File&1], r.Offset+m.Offset&r.PerWarp)
}

// Rows is a register whose place has been looked up, for a loop over members.
type Rows struct {
	first   unsafe.Pointer
	perWarp uint32
}

// Rows looks up a register.
func (g *WarpSet) Rows(r *Ref) Rows { return Rows{unsafe.Add(g.Files[r.File&1], r.Offset), r.PerWarp} }

// Bits returns a member's row of a predicate.
func (r Rows) Bits(m Member) *uint32 { return (*uint32)(unsafe.Add(r.first, m.Offset&r.perWarp)) }

// Bits returns a member's row of a predicate.
func (g *WarpSet) Bits(r *Ref, m Member) *uint32 { return (*uint32)(g.row(r, m)) }

// Words returns a member's row of a 32-bit register.
func (g *WarpSet) Words(r *Ref, m Member) *[WarpSize]uint32 { return (*[WarpSize]uint32)(g.row(r, m)) }

// Doubles returns a member's row of a 64-bit register.
func (g *WarpSet) Doubles(r *Ref, m Member) *[WarpSize]uint64 {
	return (*[WarpSize]uint64)(g.row(r, m))
}

// Get reads one lane of a register of any width.
func (g *WarpSet) Get(r *Ref, m Member, lane int) uint64 {
	switch r.Width {
	case Word:
		return uint64(g.Words(r, m)[lane&31])
	case Double:
		return g.Doubles(r, m)[lane&31]
	default:
		return uint64(*g.Bits(r, m) >> (lane & 31) & 1)
	}
}

// Put writes one lane of a register of any width.
func (g *WarpSet) Put(r *Ref, m Member, lane int, value uint64) {
	switch r.Width {
	case Word:
		g.Words(r, m)[lane&31] = uint32(value)
	case Double:
		g.Doubles(r, m)[lane&31] = value
	default:
		bits := g.Bits(r, m)
		*bits = *bits&^(1<<(lane&31)) | uint32(value&1)<<(lane&31)
	}
}

// Fill sets every lane of a member's row, active or not.
func (g *WarpSet) Fill(r *Ref, m Member, value uint64) {
	switch r.Width {
	case Word:
		pairs := (*[WarpSize / 2]uint64)(g.row(r, m))
		pair := value<<32 | uint64(uint32(value))
		for i := 0; i < len(pairs); i += 4 {
			pairs[i], pairs[i+1], pairs[i+2], pairs[i+3] = pair, pair, pair, pair
		}
	case Double:
		row := g.Doubles(r, m)
		for i := range row {
			row[i] = value
		}
	default:
		*g.Bits(r, m) = -uint32(value & 1)
	}
}

// FillActive sets the active lanes of a member's row.
func (g *WarpSet) FillActive(r *Ref, m Member, value uint64) {
	if m.Mask == AllLanes {
		g.Fill(r, m, value)
		return
	}
	for lane := range Each(m.Mask) {
		g.Put(r, m, lane, value)
	}
}

// NewFile allocates a zeroed register file that starts on a cache line.
func NewFile(bytes int) unsafe.Pointer {
	const line = 64
	start := unsafe.Pointer(unsafe.SliceData(make([]byte, bytes+2*line)))
	return unsafe.Add(start, -uintptr(start)&(line-1))
}

// Each yields the positions of the set bits of a mask, lowest first.
func Each(mask uint32) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for rest := mask; rest != 0 && yield(bits.TrailingZeros32(rest)&31); {
			rest &= rest - 1
		}
	}
}
