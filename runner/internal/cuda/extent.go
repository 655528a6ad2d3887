package cuda

import "math/bits"

// extent is a cudaExtent. Unless it is that of an array, its width is in bytes.
type extent struct{ Width, Height, Depth uint64 }

// box is where the rows of an extent lie.
type box struct{ address, pitch, slicePitch uint64 }

func (b box) at(x, y, z uint64) box {
	b.address += x + y*b.pitch + z*b.slicePitch
	return b
}

func (e extent) isEmpty() bool { return e.Width == 0 || e.Height == 0 || e.Depth == 0 }

// span is the distance from a box's first byte to its end.
func (e extent) span(b box) uint64 {
	const absurd = 1 << 60
	return min(product(e.Depth-1, b.slicePitch), absurd) + min(product(e.Height-1, b.pitch), absurd) + min(e.Width, absurd)
}

// flatten joins the rows and the slices that follow each other in all of some boxes.
func (e extent) flatten(boxes ...box) extent {
	rows, slices := true, true
	for _, b := range boxes {
		rows, slices = rows && (b.pitch == e.Width || e.Height*e.Depth == 1), slices && b.slicePitch == e.Height*b.pitch
	}
	if slices {
		e.Height, e.Depth = e.Height*e.Depth, 1
	}
	if rows {
		e.Width, e.Height = e.Width*e.Height, 1
	}
	return e
}

// eachPart cuts an extent into parts of one slice each, with at most so many bytes.
func (e extent) eachPart(most uint64, do func(x, y, z, width, rows uint64) error) error {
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

// product saturates, so that an absurd size is refused like any other that is too large.
func product(factors ...uint64) uint64 {
	result := uint64(1)
	for _, factor := range factors {
		var high uint64
		if high, result = bits.Mul64(result, factor); high != 0 {
			result = 1<<64 - 1
		}
	}
	return result
}
