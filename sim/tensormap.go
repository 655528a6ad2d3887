package sim

import (
	"fmt"
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/tensormap"
)

// TensorMapBytes is the size of an encoded TensorMap.
const TensorMapBytes = tensormap.Bytes

// TensorMap describes a tensor in global memory, and the box of it that a cp.async.bulk.tensor moves. It has the
// arguments of cuTensorMapEncodeTiled, or of cuTensorMapEncodeIm2col if Pixels is set. Lists start with the fastest dimension.
type TensorMap struct {
	_       struct{}
	Element TensorElement
	Address uint64
	// Sizes counts the elements along each dimension, and Strides the bytes between neighbours in each but the first.
	Sizes, Strides []uint64
	// Box is the extent of a copy. In im2col mode it has only the channels of a pixel.
	Box []uint32
	// ElementStrides takes every so many elements of the box. If nil, it takes them all.
	ElementStrides []uint32
	// Pixels is the number of them in a copy. The corners move those of the region over which the filter slides.
	Pixels                   uint32
	LowerCorner, UpperCorner []int32
	// SwizzleBytes is 0, 32, 64 or 128.
	SwizzleBytes int
	// FillsWithNaN says that what is outside the tensor reads as NaN, and not as zero.
	FillsWithNaN bool
}

// TensorElement is the type of a tensor's elements.
type TensorElement uint8

// The types, numbered as CUtensorMapDataType.
const (
	TensorU8 TensorElement = iota
	TensorU16
	TensorU32
	TensorS32
	TensorU64
	TensorS64
	TensorF16
	TensorF32
	TensorF64
	TensorBF16
	TensorF32Flushed
	TensorTF32
	TensorTF32Flushed
	TensorU4
	TensorU4Padded
	TensorU6Padded
)

// inPTX is the type's number in tensormap.replace, which differs for three.
func (e TensorElement) inPTX() tensormap.Element {
	switch e {
	case TensorF64:
		return tensormap.F64
	case TensorBF16:
		return tensormap.BF16
	case TensorF32Flushed:
		return tensormap.F32Flushed
	default:
		return tensormap.Element(e)
	}
}

// Encode returns the bytes to give a kernel, as a parameter or in memory. They start with the address.
// An error wraps ErrBadArgument.
func (t *TensorMap) Encode() ([]byte, error) {
	m, err := t.layOut()
	if err == nil {
		err = m.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: in a tensor map, %w", ErrBadArgument, err)
	}
	bytes := make([]byte, TensorMapBytes)
	m.Encode(bytes)
	return bytes, nil
}

func (t *TensorMap) layOut() (*tensormap.Map, error) {
	rank := len(t.Sizes)
	box := t.Box
	boxRank, corners := rank, 0
	if t.Pixels > 0 {
		box = append(slices.Clone(box), t.Pixels)
		boxRank, corners = 2, rank-2
	}
	swizzle := slices.Index([]int{0, 32, 64, 128}, t.SwizzleBytes)
	switch {
	case rank < 1 || rank > tensormap.MaxRank:
		return nil, fmt.Errorf("there are %d dimensions, not from 1 to %d", rank, tensormap.MaxRank)
	case len(t.Strides) != rank-1 || len(box) != boxRank || t.ElementStrides != nil && len(t.ElementStrides) != rank ||
		len(t.LowerCorner) != corners || len(t.UpperCorner) != corners:
		return nil, fmt.Errorf("the lengths of the lists do not suit %d dimensions", rank)
	case swizzle < 0:
		return nil, fmt.Errorf("there is no swizzle of %d bytes", t.SwizzleBytes)
	}

	m := &tensormap.Map{
		Address: t.Address, LastDimension: uint8(rank - 1), Element: t.Element.inPTX(), Swizzle: uint8(swizzle),
		FillsWithNaN: t.FillsWithNaN, Im2col: t.Pixels > 0, Steps: [...]uint8{1, 1, 1, 1, 1},
	}
	copy(m.Sizes[:], t.Sizes)
	copy(m.Strides[:], t.Strides)
	// A number that is too large for its field stays too large for Check.
	for axis, extent := range box {
		m.Box[axis] = uint16(min(extent, math.MaxUint16))
	}
	for axis, step := range t.ElementStrides {
		m.Steps[axis] = uint8(min(step, math.MaxUint8))
	}
	for axis := range corners {
		limit := int32(1) << (16/corners - 1) // the corners share 16 bits on hardware
		lower, upper := t.LowerCorner[axis], t.UpperCorner[axis]
		if min(lower, upper) < -limit || max(lower, upper) >= limit {
			return nil, fmt.Errorf("a corner of the pixel box is not from %d to %d", -limit, limit-1)
		}
		m.Lower[axis] = int16(lower)
		m.Upper[axis] = int16(upper)
	}
	return m, nil
}
