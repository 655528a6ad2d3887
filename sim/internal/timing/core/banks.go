package core

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// sharedPasses is the cycles that shared memory needs: the most different words that one
// bank is asked for. Lanes that want one word share it, unless exclusive.
func sharedPasses(a *exec.AddressView, mask uint32, banks int, exclusive bool) int {
	// A wide access takes neighbouring banks together, as if there were fewer and wider ones.
	shift := max(bits.TrailingZeros64(a.Size), 2) & 63
	banks = max(banks>>(shift-2), 1)
	if !exclusive {
		if withinOneRow(a, mask, shift, banks) {
			return 1
		}
		mask &^= a.Repeats & (mask << 1)
	}
	var words [lanes.WarpSize]uint32
	var earlier [lanes.WarpSize]uint8 // one more than the previous entry for the same bank
	var latest, depth [64]uint8
	n, most := uint8(0), uint8(0)
lanes:
	for ; mask != 0; mask &= mask - 1 {
		word := uint32(a.At(bits.TrailingZeros32(mask)) >> shift)
		bank := word & uint32(banks-1) & 63
		for i := latest[bank]; i != 0 && !exclusive; i = earlier[(i-1)&31] {
			if words[(i-1)&31] == word {
				continue lanes
			}
		}
		words[n&31], earlier[n&31] = word, latest[bank]
		n++
		latest[bank], depth[bank] = n, depth[bank]+1
		most = max(most, depth[bank])
	}
	return int(most)
}

// withinOneRow reports whether the words of some lanes are too close together to share a bank.
func withinOneRow(a *exec.AddressView, mask uint32, shift, banks int) bool {
	low, high := uint64(math.MaxUint64), uint64(0)
	for mask != 0 {
		first, last, span := nextSpan(mask, a.Follows|a.Repeats)
		low, high = min(low, a.At(first)>>(shift&63)), max(high, a.At(last)>>(shift&63))
		if mask &^= span; high-low >= uint64(banks) {
			return false
		}
	}
	return true
}

// distinct counts the different addresses of some lanes.
func distinct(a *exec.AddressView, mask uint32) (n int) {
	for mask &^= a.Repeats & (mask << 1); mask != 0; n++ {
		address := a.At(bits.TrailingZeros32(mask))
		for lane := range lanes.Each(mask) {
			if a.At(lane) == address {
				mask &^= 1 << lane
			}
		}
	}
	return n
}
