// Package tensormap is the descriptor that a tensor copy reads: where a tensor lies in global memory, which box of it
// a copy moves, and how that box is laid out in shared memory.
package tensormap

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Limits that CUDA sets.
const (
	Bytes     = 128
	Alignment = 64
	MaxRank   = 5
	maxBox    = 256
	maxPixels = 1024
	maxStep   = 8
	maxStride = 1 << 40
	maxSize   = 1 << 32
)

// ErrUnsupported marks a map that hardware would accept.
var ErrUnsupported = errors.New("not supported")

// Element is the type of a tensor's elements, numbered as tensormap.replace does.
type Element uint8

// The types of element. The last three are groups of sixteen, and the last two of those are padded to 16 bytes in shared memory.
const (
	U8 Element = iota
	U16
	U32
	S32
	U64
	S64
	F16
	F32
	F32Flushed
	F64
	BF16
	TF32
	TF32Flushed
	B4
	B4Padded
	B6Padded
)

// Bits is the size of an element in global memory.
func (e Element) Bits() int64 {
	return [...]int64{8, 16, 32, 32, 64, 64, 16, 32, 32, 64, 16, 32, 32, 4, 4, 6}[e]
}

// Padded reports whether an element takes more room in shared memory.
func (e Element) Padded() bool { return e >= B4Padded }

// sharedBits is the room that an element takes in shared memory.
func (e Element) sharedBits() int64 {
	if e.Padded() {
		return 8
	}
	return e.Bits()
}

// Map has the layout of the 128 bytes, which CUDA leaves opaque. Checkpoints hold them, so it must not change.
// Programs that build a map on the device start from zeros.
type Map struct {
	Address uint64
	// CUTLASS and Triton clear a bit in these bytes, to work around a fault of some drivers.
	_ [8]byte
	// Sizes counts elements along each dimension, and Strides the bytes between neighbours in each dimension but the first.
	Sizes   [MaxRank]uint64
	Strides [MaxRank - 1]uint64
	// Box is the extent of a copy, within which it takes every Steps-th element. In im2col mode it has the
	// channels of a pixel, and then the pixels.
	Box   [MaxRank]uint16
	Steps [MaxRank]uint8

	LastDimension uint8 // one less than the rank
	// Lower and Upper move the corners of the region over which im2col slides its filter, in W, H and D.
	Lower, Upper [MaxRank - 2]int16
	Element      Element
	Interleave   uint8
	// Swizzle is 0 for none, or 1, 2 or 3 for rows of 32, 64 or 128 bytes. Atomicity is 0 for chunks of 16 bytes.
	Swizzle, Atomicity uint8
	FillsWithNaN       bool
	Im2col             bool
	_                  [6]byte
}

// Decode reads a map from its bytes.
func Decode(bytes []byte) *Map {
	m := new(Map)
	_, _ = binary.Decode(bytes[:Bytes], binary.LittleEndian, m) // the size is right
	return m
}

// Encode writes its bytes.
func (m *Map) Encode(bytes []byte) { _, _ = binary.Encode(bytes[:Bytes], binary.LittleEndian, m) }

// Rank counts the dimensions.
func (m *Map) Rank() int { return int(m.LastDimension) + 1 }

// Check applies the rules of cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col.
func (m *Map) Check() error {
	switch {
	case m.Rank() > MaxRank || m.Im2col && m.Rank() < 3:
		return fmt.Errorf("a tensor cannot have %d dimensions in this mode", m.Rank())
	case m.Element > B6Padded:
		return fmt.Errorf("there is no type of element numbered %d", m.Element)
	case m.Interleave != 0:
		return fmt.Errorf("interleaved layouts are %w", ErrUnsupported)
	case m.Swizzle > 3 || m.Atomicity != 0:
		return fmt.Errorf("swizzles other than those of 16-byte chunks in 32, 64 or 128 bytes are %w", ErrUnsupported)
	case m.Address%chunkBytes != 0:
		return fmt.Errorf("the tensor's address %#x is not a multiple of 16", m.Address)
	case m.FillsWithNaN && (m.Element < F16 || m.Element > TF32Flushed):
		return errors.New("only floating-point elements can be filled with NaN")
	}
	for axis := range m.Rank() {
		switch {
		case m.Sizes[axis] == 0 || m.Sizes[axis] > maxSize:
			return fmt.Errorf("dimension %d has %d elements, not from 1 to 2^32", axis, m.Sizes[axis])
		case axis > 0 && (m.Strides[axis-1]%chunkBytes != 0 || m.Strides[axis-1] >= maxStride):
			return fmt.Errorf("the stride of dimension %d, %d bytes, is not a multiple of 16 below 2^40", axis, m.Strides[axis-1])
		case m.Steps[axis] == 0 || m.Steps[axis] > maxStep:
			return fmt.Errorf("the element stride of dimension %d is not from 1 to %d", axis, maxStep)
		}
	}
	return m.checkBox()
}

func (m *Map) checkBox() error {
	limits := []uint16{maxBox, maxBox, maxBox, maxBox, maxBox}[:m.Rank()]
	if m.Im2col {
		limits = []uint16{maxBox, maxPixels}
		for axis := range m.Rank() - 2 {
			if m.lastBase(axis) < int64(m.Lower[axis]) {
				return errors.New("the corners of the pixel box leave it no area")
			}
		}
	}
	for axis, limit := range limits {
		if m.Box[axis] == 0 || m.Box[axis] > limit {
			return fmt.Errorf("dimension %d of the box is not from 1 to %d", axis, limit)
		}
	}
	switch span := int64(SwizzleSpan(m.Swizzle)); {
	case int64(m.Box[0])*m.Element.sharedBits()%(8*chunkBytes) != 0:
		return fmt.Errorf("a row of the box, of %d elements, is not a multiple of 16 bytes", m.Box[0])
	case m.Swizzle != 0 && m.RowBytes() > span:
		return fmt.Errorf("a row of the box has %d bytes, more than the %d of its swizzle", m.RowBytes(), span)
	}
	return nil
}
