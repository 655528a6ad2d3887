package tensor

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// adder is the adder of a real tensor core. It takes the sum so far and a group of exact products, which it does not
// normalise. It aligns them all to the largest exponent, cuts off what falls below its width, adds, and rounds once.
// The figures are the measurements of Khattak and Mikaitis (north-numerical-computing/MATLAB-tensor-core).
type adder struct {
	group int
	// fractionBits is its width below the point.
	fractionBits int
	// leastExponent is the lowest that it aligns to, and leastA and leastB are those of the multiplicands' subnormal numbers.
	leastExponent, leastA, leastB int
	toHalf                        bool
	// viaHalves says that fp8 is widened and goes through the adder of halves: see dotViaHalves.
	viaHalves bool
}

// singleFraction and leastSingle describe fp32.
const singleFraction, leastSingle = 23, -126

// generation has the adders of one generation of tensor cores. A group of 0 says that it has not been measured.
type generation struct {
	extraBits                    int
	halves, bfloats, tf32s, fp8s int // in a group
	// fp8FractionBits is the width of the adder of fp8. Where mma does not reach that, it widens them.
	fp8FractionBits            int
	mmaWidensFP8               bool
	leastToSingle, leastToHalf int
}

var generations = map[config.TensorSums]generation{
	config.VoltaSums:     {halves: 4, leastToSingle: leastSingle, leastToHalf: -19},
	config.AmpereSums:    {extraBits: 1, halves: 8, bfloats: 8, tf32s: 4, fp8s: 16, fp8FractionBits: 13, leastToSingle: -132, leastToHalf: -20},
	config.HopperSums:    {extraBits: 2, halves: 16, bfloats: 16, tf32s: 8, fp8s: 32, fp8FractionBits: 13, mmaWidensFP8: true, leastToSingle: -133, leastToHalf: -21},
	config.BlackwellSums: {extraBits: 2, halves: 16, bfloats: 16, tf32s: 8, mmaWidensFP8: true, leastToSingle: -133, leastToHalf: -21},
}

var leastExponents = map[ptx.Type]int{ptx.F16: -14, ptx.BF16: leastSingle, ptx.TF32: leastSingle, ptx.E4M3: -6, ptx.E5M2: -14}

// adderOf returns nil if a generation's adder for those types is not known.
func adderOf(sums config.TensorSums, a, b, d ptx.Type, isWgmma bool) *adder {
	g := generations[sums]
	viaHalves := g.mmaWidensFP8 && !isWgmma && a.Bits() == 8 && leastExponents[a] != 0 && leastExponents[b] != 0
	if viaHalves {
		a, b = ptx.F16, ptx.F16
	}
	made := &adder{
		group:        map[ptx.Type]int{ptx.F16: g.halves, ptx.BF16: g.bfloats, ptx.TF32: g.tf32s, ptx.E4M3: g.fp8s, ptx.E5M2: g.fp8s}[a],
		fractionBits: singleFraction + g.extraBits, leastExponent: g.leastToSingle,
		leastA: leastExponents[a], leastB: leastExponents[b], toHalf: d == ptx.F16, viaHalves: viaHalves,
	}
	if a.Bits() == 8 {
		made.fractionBits = g.fp8FractionBits
	}
	if made.toHalf {
		made.leastExponent = g.leastToHalf
	}
	if made.group == 0 || made.leastB == 0 {
		return nil
	}
	return made
}

// exponentOf is that of a number which is not zero, in a format that has none below the least.
func exponentOf(x float64, least int) int {
	const fractionBits, bias = 52, 1023
	return max(int(math.Float64bits(x)>>fractionBits&0x7ff)-bias, least)
}

// dot adds the products of a row and a column to a sum.
func (ad *adder) dot(sum float64, row, column []float64) float64 {
	if ad.viaHalves {
		return ad.dotViaHalves(sum, row, column)
	}
	for first := 0; first < len(row); first += ad.group {
		end := min(first+ad.group, len(row))
		sum = ad.add(sum, row[first:end], column[first:end])
	}
	return sum
}

// dotViaHalves makes two groups, of the lower and of the upper two bytes of each register, and starts from zero.
// An ordinary addition then brings in the sum.
func (ad *adder) dotViaHalves(sum float64, row, column []float64) float64 {
	var x, y [2][mostAlignedDepth / 2]float64
	for k := range row {
		upper, place := k/2%2, k/4*2+k%2
		x[upper][place], y[upper][place] = row[k], column[k]
	}
	sum += ad.add(ad.add(0, x[0][:], y[0][:]), x[1][:], y[1][:])
	if ad.toHalf {
		return ad.round(sum)
	}
	return float64(float32(sum))
}

// add takes one group. Doubles hold all its steps exactly.
func (ad *adder) add(sum float64, row, column []float64) float64 {
	largest, unrounded := ad.leastExponent, sum
	if sum != 0 {
		largest = max(largest, exponentOf(sum, leastSingle))
	}
	for k, x := range row {
		unrounded = math.FMA(x, column[k], unrounded)
		if x != 0 && column[k] != 0 {
			largest = max(largest, exponentOf(x, ad.leastA)+exponentOf(column[k], ad.leastB))
		}
	}
	if math.IsNaN(unrounded) || math.IsInf(unrounded, 0) {
		return unrounded
	}

	scale := math.Ldexp(1, ad.fractionBits-largest)
	units := int64(sum * scale)
	for k, x := range row {
		units += int64(x * column[k] * scale)
	}
	return ad.round(float64(units) / scale)
}

// round goes to the nearest half, or cuts a single off at the adder's width. One that is too large becomes infinite.
func (ad *adder) round(x float64) float64 {
	if ad.toHalf {
		return fp.Binary16.Value(fp.Binary16.Round(x, fp.Nearest))
	}
	unit := math.Ldexp(1, exponentOf(x, leastSingle)-min(ad.fractionBits, singleFraction))
	return float64(float32(math.Trunc(x/unit) * unit))
}
