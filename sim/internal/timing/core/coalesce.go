package core

import (
	"math"
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/lanes"
)

// sector is one access of a memory instruction.
type sector struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	Bytes   uint32 // a bit for each that some lane touches
	Local   bool
}

// coalescer turns the addresses of a warp into accesses.
type coalescer struct {
	addresses [lanes.WarpSize]uint64
	sectors   []sector
}

// gather appends the sectors that some lanes touch, in order of first touch. With
// exclusive, as for atomics, lanes that touch the same byte need separate accesses.
func (co *coalescer) gather(mask uint32, size, offset uint64, exclusive, local bool) {
	if mask == lanes.AllLanes && co.gatherRun(size, offset, local) {
		return
	}
	list, first, seen := co.sectors, len(co.sectors), uint64(0)
	touched := uint32(1<<size - 1)
lanes:
	for ; mask != 0; mask &= mask - 1 {
		address := co.addresses[bits.TrailingZeros32(mask)&31] + offset
		base, bytes := address&^(config.SectorBytes-1), touched<<(address%config.SectorBytes)
		if bit := uint64(1) << (base * 0x9e3779b97f4a7c15 >> 58); seen&bit == 0 {
			seen |= bit
		} else if exclusive {
			for i := first; i < len(list); i++ {
				if list[i].Address == base && list[i].Bytes&bytes == 0 {
					list[i].Bytes |= bytes
					continue lanes
				}
			}
		} else {
			for i := len(list) - 1; i >= first; i-- {
				if list[i].Address == base {
					list[i].Bytes |= bytes
					continue lanes
				}
			}
		}
		list = appendSector(list, base, bytes, local)
	}
	co.sectors = list
}

func appendSector(list []sector, address uint64, bytes uint32, local bool) []sector {
	list = append(list, sector{})
	s := &list[len(list)-1]
	s.Address, s.Bytes, s.Local = address, bytes, local
	return list
}

// gatherRun is gather for the usual case, in which each lane's bytes follow the last's. It reports whether they do.
func (co *coalescer) gatherRun(size, offset uint64, local bool) bool {
	start := co.addresses[0]
	if co.addresses[lanes.WarpSize-1] != start+(lanes.WarpSize-1)*size || start%size != 0 {
		return false
	}
	differences, next := uint64(0), start
	for _, address := range &co.addresses {
		differences, next = differences|(address^next), next+size
	}
	for at, end := start+offset, next+offset; at < end && differences == 0; {
		base := at &^ (config.SectorBytes - 1)
		upTo := min(base+config.SectorBytes, end)
		co.sectors, at = appendSector(co.sectors, base, uint32((1<<(upTo-at)-1)<<(at-base)), local), upTo
	}
	return differences == 0
}

// gatherLocal does so for local memory, which interleaves the lanes word by word from base on.
func (co *coalescer) gatherLocal(mask uint32, size, base uint64) {
	const word, row = 4, 4 * lanes.WarpSize
	for lane := range lanes.Each(mask) {
		address := co.addresses[lane]
		co.addresses[lane] = base + address/word*row + uint64(lane)*word + address%word
	}
	for done := uint64(0); done < size; done += word {
		co.gather(mask, min(size, word), done/word*row, false, true)
	}
}

func (co *coalescer) bounds(mask uint32) (low, high uint64) {
	for low = math.MaxUint64; mask != 0; mask &= mask - 1 {
		address := co.addresses[bits.TrailingZeros32(mask)&31]
		low, high = min(low, address), max(high, address)
	}
	return low, high
}

// passes is the cycles that shared memory needs: the most different words that one
// bank is asked for. Lanes that want one word share it, unless exclusive.
func (co *coalescer) passes(mask uint32, size uint64, banks int, exclusive bool) int {
	// A wide access takes neighbouring banks together, as if there were fewer and wider ones.
	shift := max(bits.TrailingZeros64(size), 2) & 63
	bankMask := uint32(max(banks>>(shift-2), 1) - 1)
	if low, high := co.bounds(mask); !exclusive && high>>shift-low>>shift <= uint64(bankMask) {
		return 1
	}
	var words [lanes.WarpSize]uint32
	var earlier [lanes.WarpSize]uint8 // one more than the previous entry for the same bank
	var latest, depth [64]uint8
	n, most := uint8(0), uint8(0)
lanes:
	for ; mask != 0; mask &= mask - 1 {
		word := uint32(co.addresses[bits.TrailingZeros32(mask)&31] >> shift)
		bank := word & bankMask & 63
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
