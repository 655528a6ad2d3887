package memory

import (
	"math"
	"math/bits"
)

// Extent is a cudaExtent. Unless it is that of an array, its width is in bytes.
type Extent struct{ Width, Height, Depth uint64 }

// Row is the extent of so many bytes in a line.
func Row(width uint64) Extent { return Extent{width, 1, 1} }

// Rectangle is an extent with one slice.
func Rectangle(width, height uint64) Extent { return Extent{width, height, 1} }

// Box is where the rows of an extent lie.
type Box struct{ Address, Pitch, SlicePitch uint64 }

// At is the box that starts at a byte, row and slice of this one.
func (b Box) At(x, y, z uint64) Box {
	b.Address += x + y*b.Pitch + z*b.SlicePitch
	return b
}

// IsEmpty reports whether an extent has no bytes.
func (e Extent) IsEmpty() bool { return e.Width == 0 || e.Height == 0 || e.Depth == 0 }

// Span is the distance from a box's first byte to its end.
func (e Extent) Span(b Box) uint64 {
	const absurd = 1 << 60
	return min(Product(e.Depth-1, b.SlicePitch), absurd) + min(Product(e.Height-1, b.Pitch), absurd) + min(e.Width, absurd)
}

// Flatten joins the rows and the slices that follow each other in all of some boxes.
func (e Extent) Flatten(boxes ...Box) Extent {
	rowsJoin, slicesJoin := true, true
	for _, b := range boxes {
		rowsJoin = rowsJoin && (b.Pitch == e.Width || e.Height*e.Depth == 1)
		slicesJoin = slicesJoin && b.SlicePitch == e.Height*b.Pitch
	}
	if slicesJoin {
		e.Height, e.Depth = e.Height*e.Depth, 1
	}
	if rowsJoin {
		e.Width, e.Height = e.Width*e.Height, 1
	}
	return e
}

// EachPart cuts an extent into parts of one slice each, with at most so many bytes.
func (e Extent) EachPart(most uint64, do func(x, y, z, width, rows uint64) error) error {
	rows := max(most/e.Width, 1)
	for z := range e.Depth {
		for y := uint64(0); y < e.Height; y += rows {
			for x := uint64(0); x < e.Width; x += most {
				if err := do(x, y, z, min(e.Width-x, most), min(e.Height-y, rows)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Product saturates, so that an absurd size is refused like any other that is too large.
func Product(factors ...uint64) uint64 {
	result := uint64(1)
	for _, factor := range factors {
		high, low := bits.Mul64(result, factor)
		result = low
		if high != 0 {
			result = math.MaxUint64
		}
	}
	return result
}
