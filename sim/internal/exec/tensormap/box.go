package tensormap

import "iter"

// A swizzle permutes the chunks of each line of shared memory's banks.
const chunkBytes, lineBytes = 16, 128

// SwizzleSpan is the bytes within which a swizzle, numbered as in a Map, moves chunks.
func SwizzleSpan(swizzle uint8) uint64 { return chunkBytes << swizzle }

// Swizzled is where the byte that belongs at an address of shared memory lies instead.
// The pattern starts in line firstLine, modulo 8.
func Swizzled(address, span, firstLine uint64) uint64 {
	return address ^ (address/lineBytes-firstLine)*chunkBytes&(span-1)
}

// Point is a position in a tensor, with the fastest dimension first. It may lie outside.
type Point [MaxRank]int64

// RowBytes is the size in shared memory of one row of the box.
func (m *Map) RowBytes() int64 { return int64(m.Box[0]) * m.Element.sharedBits() / 8 }

// Rows counts the rows of the box.
func (m *Map) Rows() int64 {
	if m.Im2col {
		return int64(m.Box[1])
	}
	rows := int64(1)
	for axis := 1; axis < m.Rank(); axis++ {
		rows *= (int64(m.Box[axis]) + int64(m.Steps[axis]) - 1) / int64(m.Steps[axis])
	}
	return rows
}

// Tile yields where each row of the box starts, in the order in which they lie in shared memory.
func (m *Map) Tile(corner Point) iter.Seq[Point] {
	return func(yield func(Point) bool) {
		at := corner
		for range m.Rows() {
			if !yield(at) {
				return
			}
			for axis := 1; axis < m.Rank(); axis++ {
				at[axis] += int64(m.Steps[axis])
				if at[axis] < corner[axis]+int64(m.Box[axis]) {
					break
				}
				at[axis] = corner[axis]
			}
		}
	}
}

// lastBase is the last position of the filter's base along W, H or D.
func (m *Map) lastBase(axis int) int64 { return int64(m.Sizes[axis+1]) - 1 + int64(m.Upper[axis]) }

// Pixels is Tile for im2col mode, in which a row has the channels of one pixel. The filter's base slides through the
// pixel box and on into the next image, and each row is at some offsets from it.
func (m *Map) Pixels(base Point, offsets [MaxRank - 2]int64) iter.Seq[Point] {
	spatial := m.Rank() - 2
	return func(yield func(Point) bool) {
		for range m.Rows() {
			at := base
			for axis := range spatial {
				at[axis+1] += offsets[axis]
			}
			if !yield(at) {
				return
			}
			m.slide(&base)
		}
	}
}

func (m *Map) slide(base *Point) {
	for axis := range m.Rank() - 2 {
		base[axis+1] += int64(m.Steps[axis+1])
		if base[axis+1] <= m.lastBase(axis) {
			return
		}
		base[axis+1] = int64(m.Lower[axis])
	}
	base[m.LastDimension]++
}

// Span is the part of a row that is inside the tensor.
type Span struct {
	Address uint64
	// Bytes is its size in global memory, and Skipped the bytes of the row in shared memory that come before it.
	Bytes, Skipped int64
}

// Inside returns the span of the row that starts at a point. It has no bytes if the row is all outside.
func (m *Map) Inside(start Point) Span {
	address := m.Address
	for axis := 1; axis < m.Rank(); axis++ {
		if uint64(start[axis]) >= m.Sizes[axis] {
			return Span{}
		}
		address += uint64(start[axis]) * m.Strides[axis-1]
	}
	first := max(start[0], 0)
	end := min(start[0]+int64(m.Box[0]), int64(m.Sizes[0]))
	if first >= end {
		return Span{}
	}
	return Span{
		Address: address + uint64(first*m.Element.Bits()/8),
		Bytes:   (end - first) * m.Element.Bits() / 8,
		Skipped: (first - start[0]) * m.Element.sharedBits() / 8,
	}
}
