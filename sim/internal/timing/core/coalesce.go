package core

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// spaces has the lanes whose addresses are in each.
type spaces [ptx.Param + 1]uint32

func (s *spaces) sort(a *exec.AddressView, space ptx.Space, mask uint32) {
	if space != ptx.Generic {
		s[space] = mask
		return
	}
	for rest, joined := mask, a.Follows|a.Repeats; rest != 0; {
		first, _, span := nextSpan(rest, joined)
		space, _ = exec.ResolveGeneric(a.At(first))
		s[space] |= span
		rest &^= span
	}
}

// nextSpan returns the lowest lane of a mask, with those after it that are each joined to the one before.
func nextSpan(mask, joined uint32) (first, last int, span uint32) {
	chain := mask&joined | mask&-mask
	span = chain &^ (chain + mask&-mask)
	return bits.TrailingZeros32(span), bits.Len32(span) - 1, span
}

// sector is one access of a memory instruction.
type sector struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	Bytes   uint32 // a bit for each that some lane touches
	Local   bool
}

// coalescer turns the addresses of a warp into accesses, in order of first touch.
type coalescer struct {
	sectors []sector
	// Bytes may join the sectors from first on. Those have a bit each in seen, by a hash of their address.
	first int
	seen  uint64
}

// gather appends the sectors that some lanes touch. With exclusive, as for
// atomics, lanes that touch the same byte need separate accesses.
func (co *coalescer) gather(a *exec.AddressView, mask uint32, exclusive bool) {
	joined := a.Follows | a.Repeats
	if exclusive {
		if _, _, span := nextSpan(mask, a.Follows); span != mask {
			joined = 0
		} else {
			joined = a.Follows
		}
	}
	for co.first, co.seen = len(co.sectors), 0; mask != 0; {
		first, last, span := nextSpan(mask, joined)
		co.add(a.At(first), a.At(last)+a.Size, exclusive, false)
		mask &^= span
	}
}

// gatherLocal does so for local memory, which interleaves the lanes word by word from base on.
func (co *coalescer) gatherLocal(a *exec.AddressView, mask uint32, base uint64) {
	const word, row = 4, 4 * lanes.WarpSize
	joined := a.Repeats
	if a.Size < word {
		joined = 0
	}
	for done := uint64(0); done < a.Size; done += word {
		co.first, co.seen = len(co.sectors), 0
		for rest := mask; rest != 0; {
			first, last, span := nextSpan(rest, joined)
			address := uint64(uint32(a.At(first))) + done
			start := base + address/word*row + address%word
			co.add(start+uint64(first)*word, start+uint64(last)*word+min(a.Size, word), false, true)
			rest &^= span
		}
	}
}

// add takes in the bytes from one address up to another, which are those of one warp at most.
func (co *coalescer) add(at, end uint64, exclusive, local bool) {
	for left := min(end-at, lanes.WarpSize*config.SectorBytes); left > 0; {
		base, skipped := at&^(config.SectorBytes-1), at%config.SectorBytes
		count := min(config.SectorBytes-skipped, left)
		bytes := uint32(uint64(1)<<(count&63)-1) << skipped
		at, left = at+count, left-count
		bit := uint64(1) << (base * 0x9e3779b97f4a7c15 >> 58)
		if co.seen&bit != 0 && co.join(base, bytes, exclusive) {
			continue
		}
		co.seen |= bit
		co.sectors = append(co.sectors, sector{})
		s := &co.sectors[len(co.sectors)-1]
		s.Address, s.Bytes, s.Local = base, bytes, local
	}
}

// join adds bytes to a sector that is already listed, if there is one that can take them.
func (co *coalescer) join(base uint64, bytes uint32, exclusive bool) bool {
	list := co.sectors[co.first:]
	for i := range list {
		if s := &list[i]; s.Address == base && (!exclusive || s.Bytes&bytes == 0) {
			s.Bytes |= bytes
			return true
		}
	}
	return false
}

// merge joins the sectors that several parts of an instruction share.
func (co *coalescer) merge() {
	kept := co.sectors[:0]
	for _, s := range co.sectors {
		if i := slices.IndexFunc(kept, func(other sector) bool { return other.Address == s.Address }); i >= 0 {
			kept[i].Bytes |= s.Bytes
		} else {
			kept = append(kept, s)
		}
	}
	co.sectors = kept
}
