package sm

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/program"
)

// sharedPasses is the cycles that shared memory needs: the most different words that one
// bank is asked for. Lanes that want one word share it, unless the access is atomic.
func sharedPasses(a *program.Addresses, banks int, atomic bool) int {
	// A wide access takes neighbouring banks together, as if there were fewer and wider ones.
	wordShift := max(bits.TrailingZeros64(a.Size), 2) & 63
	banks = max(banks>>(wordShift-2), 1)
	lanes := a.Lanes
	if !atomic {
		if withinOneRow(a, wordShift, banks) {
			return 1
		}
		lanes &^= a.Repeats & (lanes << 1)
	}

	var wanted bankQueues
	most := uint8(0)
	for ; lanes != 0; lanes &= lanes - 1 {
		word := uint32(a.At(bits.TrailingZeros32(lanes)) >> wordShift)
		bank := word & uint32(banks-1) % mostBanks
		if atomic || !wanted.has(bank, word) {
			most = max(most, wanted.add(bank, word))
		}
	}
	return int(most)
}

// splitPasses is sharedPasses where a wide access is served in parts, each of as many lanes as would fill the banks once.
// Parts go two at a time if the lanes come in pairs that want the same, as they do in a broadcast.
func splitPasses(a *program.Addresses, banks int) (passes int) {
	width := max(4*banks/int(a.Size), 1)
	if comesInPairs(a, 1) || comesInPairs(a, 2) {
		width *= 2
	}
	part := *a
	for first := 0; first < program.WarpSize; first += width {
		part.Lanes = a.Lanes & uint32((1<<width-1)<<first)
		if part.Lanes != 0 {
			passes += sharedPasses(&part, banks, false)
		}
	}
	return passes
}

// comesInPairs reports whether each lane has the address of the one whose number differs in a bit, if both take part.
func comesInPairs(a *program.Addresses, bit int) bool {
	const oddLanes = 0xaaaaaaaa
	if bit == 1 && a.Repeats&oddLanes == oddLanes {
		return true
	}
	for lanes := a.Lanes; lanes != 0; lanes &= lanes - 1 {
		lane := bits.TrailingZeros32(lanes)
		if lane&bit == 0 && a.Lanes>>(lane|bit)&1 != 0 && a.At(lane) != a.At(lane|bit) {
			return false
		}
	}
	return true
}

const mostBanks = 64

// bankQueues has the words that each bank is asked for, as a linked list. A link is an index plus one.
type bankQueues struct {
	words         [program.WarpSize]uint32
	earlier       [program.WarpSize]uint8
	latest, depth [mostBanks]uint8
	count         uint8
}

func (q *bankQueues) has(bank, word uint32) bool {
	for link := q.latest[bank]; link != 0; link = q.earlier[(link-1)%program.WarpSize] {
		if q.words[(link-1)%program.WarpSize] == word {
			return true
		}
	}
	return false
}

// add returns how many words the bank is then asked for.
func (q *bankQueues) add(bank, word uint32) uint8 {
	q.words[q.count%program.WarpSize] = word
	q.earlier[q.count%program.WarpSize] = q.latest[bank]
	q.count++
	q.latest[bank] = q.count
	q.depth[bank]++
	return q.depth[bank]
}

// withinOneRow reports whether the lanes' words are too close together for any two to share a bank.
func withinOneRow(a *program.Addresses, wordShift, banks int) bool {
	low, high := uint64(math.MaxUint64), uint64(0)
	for rest := a.Lanes; rest != 0; {
		first, last, run := program.FirstRun(rest, a.Follows|a.Repeats)
		rest &^= run
		low, high = min(low, a.At(first)>>(wordShift&63)), max(high, a.At(last)>>(wordShift&63))
		if high-low >= uint64(banks) {
			return false
		}
	}
	return true
}

// distinctAddresses counts the different addresses of the lanes.
func distinctAddresses(a *program.Addresses) (count int) {
	for lanes := a.Lanes &^ (a.Repeats & (a.Lanes << 1)); lanes != 0; count++ {
		address := a.At(bits.TrailingZeros32(lanes))
		for rest := lanes; rest != 0; rest &= rest - 1 {
			if a.At(bits.TrailingZeros32(rest)) == address {
				lanes &^= rest & -rest
			}
		}
	}
	return count
}
