package sim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/x448/float16"
)

// MemoryDifference is where two devices' memories differ beyond rounding.
type MemoryDifference struct {
	_ struct{}
	// Words counts the 32-bit words that do. The first is at an Address, in an allocation that may have a Name.
	Words   int64  `json:"words"`
	Address uint64 `json:"address"`
	Name    string `json:"allocation,omitempty"`
}

// Reconcile gives the device the memory of another that has the same allocations, without a trace in its caches.
// It returns how they differed, or nil. Floating-point numbers of the given sizes in bytes may differ by rounding.
func (d *Device) Reconcile(with *Device, floatBytes []int) (*MemoryDifference, error) {
	allocations := d.memory.Allocations()
	if !slices.Equal(allocations, with.memory.Allocations()) {
		return nil, fmt.Errorf("%w: the two devices have different allocations", ErrBadArgument)
	}
	var difference MemoryDifference
	for _, a := range allocations {
		for at, end := a.Address, a.Address+a.Size; at < end; at += ChunkSize - at%ChunkSize {
			if d.memory.Version(at) == 0 && with.memory.Version(at) == 0 {
				continue // neither has been written
			}
			// An allocation is aligned, so the bytes that round its last piece up belong to no other.
			size := (min(end-at, ChunkSize-at%ChunkSize) + widestFloat - 1) &^ (widestFloat - 1)
			mine, theirs := d.memory.Bytes(at, size), with.memory.Bytes(at, size)
			if bytes.Equal(mine, theirs) {
				continue
			}
			words, first := differingWords(mine, theirs, floatBytes)
			if words > 0 && difference.Words == 0 {
				difference.Address, difference.Name = at+uint64(first), a.Name
			}
			difference.Words += words
			d.memory.Touch(at, size)
			copy(mine, theirs)
		}
	}
	if difference.Words == 0 {
		return nil, nil //nolint:nilnil // having none is no error
	}
	return &difference, nil
}

const widestFloat = 8

// differingWords counts those of two pieces of memory, and returns the offset of the first.
func differingWords(a, b []byte, floatBytes []int) (words int64, first int) {
	const word = 4
	for at := 0; at < len(a); at += word {
		if bytes.Equal(a[at:at+word], b[at:at+word]) {
			continue
		}
		if slices.ContainsFunc(floatBytes, func(size int) bool { return roundedApart(a, b, at, size) }) {
			continue
		}
		if words == 0 {
			first = at
		}
		words++
	}
	return words, first
}

// roundedApart reports whether the word at an offset, read as floats of some size, could be the same sums in another order.
func roundedApart(a, b []byte, offset, size int) bool {
	const word, neighbourhood = 4, 128
	tolerance := map[int]float64{2: 0.05, 4: 1e-3, 8: 1e-9}[size]
	for at := offset &^ (size - 1); at < offset+word; at += size {
		x, y := floatAt(a, at, size), floatAt(b, at, size)
		// A sum may have cancelled to nearly nothing, so its neighbours say how large its terms were.
		scale, start := max(math.Abs(x), math.Abs(y)), at&^(neighbourhood-1)
		for near := start; near < min(start+neighbourhood, len(a)); near += size {
			if neighbour := math.Abs(floatAt(a, near, size)); neighbour > scale && !math.IsInf(neighbour, 0) {
				scale = neighbour
			}
		}
		// Small integers read as floats that are far smaller than any that programs use.
		if x != y && (scale < 1e-30 || !(math.Abs(x-y) <= tolerance*scale)) {
			return false
		}
	}
	return true
}

func floatAt(data []byte, at, size int) float64 {
	switch size {
	case 2:
		return float64(float16.Frombits(binary.LittleEndian.Uint16(data[at:])).Float32())
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[at:])))
	default:
		return math.Float64frombits(binary.LittleEndian.Uint64(data[at:]))
	}
}
