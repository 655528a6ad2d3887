package lanes

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
)

// Filter is the set of primitives for a warp's texture fetches. They work on every lane, active or not.
type Filter struct {
	// LocateTexels finds the two texels around each coordinate of an axis, which it multiplies by scale. It moves them
	// to between 0 and last, multiplies them by stride, and gives their weights. For the nearest texel, which is then the
	// first, centre is 0; for a linear filter it is a half.
	// It returns the lanes whose first or second has been moved, and those that are too far out for their results to mean anything.
	LocateTexels func(offsets *[2][WarpSize]uint32, weights *[2][WarpSize]float32, coordinates *[WarpSize]uint32,
		scale float32, centre float64, last, stride uint64) (firstMoved, secondMoved, tooFar uint32)
	// AddTap adds singles times three weights to some sums, where the weights' product is not zero.
	AddTap func(sums *[WarpSize]float64, singles *[WarpSize]uint32, x, y, z *[WarpSize]float32)
	// RoundSums makes singles of them, and leaves them zero.
	RoundSums func(singles *[WarpSize]uint32, sums *[WarpSize]float64)
}

// A weight has so many bits, and a coordinate must be less than farthestTexel for a word to hold it with those.
const (
	weightBits    = 8
	farthestTexel = 1 << 22
)

func locateTexels(offsets *[2][WarpSize]uint32, weights *[2][WarpSize]float32, coordinates *[WarpSize]uint32,
	scale float32, centre float64, last, stride uint64,
) (firstMoved, secondMoved, tooFar uint32) {
	const steps = 1 << weightBits
	var moved [2]uint32
	for lane, word := range coordinates {
		x := float64(math.Float32frombits(word) * scale)
		if !(math.Abs(x) < farthestTexel) {
			tooFar |= 1 << lane
			x = 0
		}
		fixed := int32(math.Floor(float64((x-centre)*steps) + centre))
		weights[1][lane] = float32(fixed&(steps-1)) / steps
		weights[0][lane] = float32(steps-fixed&(steps-1)) / steps
		for side := range offsets {
			texel := fixed>>weightBits + int32(side)
			inside := min(max(texel, 0), int32(last))
			offsets[side][lane] = uint32(inside) * uint32(stride)
			if inside != texel {
				moved[side] |= 1 << lane
			}
		}
	}
	return moved[0], moved[1], tooFar
}

func addTap(sums *[WarpSize]float64, singles *[WarpSize]uint32, x, y, z *[WarpSize]float32) {
	for lane, bits := range singles {
		if weight := x[lane] * y[lane] * z[lane]; weight != 0 {
			sums[lane] += float64(float64(weight) * float64(math.Float32frombits(bits)))
		}
	}
}

func roundSums(singles *[WarpSize]uint32, sums *[WarpSize]float64) {
	for lane, sum := range sums {
		singles[lane] = fp.Bits32(float32(sum))
	}
	clear(sums[:])
}
