package interconnect

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/hash"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
)

// Far marks an address, within a slice, whose home is that slice's twin in the other partition of L2.
const Far = 1 << 56

// AddressMap deals addresses out to DRAM channels, and each channel's to its L2 slices.
type AddressMap struct {
	Channels, Slices hash.Spreader

	channelShift, sliceShift, slicesPerChannel int
	half                                       int // of the slices, if L2 has two partitions

	// The latest piece of memory to be located, which is all in one slice: the next sector is usually in it too.
	pieceMask, piece, pieceWithin uint64
	pieceSlice                    int
}

// NewAddressMap builds a GPU's map.
func NewAddressMap(b *policy.Builder, g *config.GPU) *AddressMap {
	spread := func(buckets int) hash.Spreader {
		return hash.NewSpreader(policy.Build(b, hash.Hashes, "l2.hash", g.L2.Hash, g.L2.HashOptions, buckets), buckets)
	}
	return &AddressMap{
		Channels: spread(g.DRAM.Channels), Slices: spread(g.L2.SlicesPerChannel),
		channelShift:     bits.TrailingZeros64(uint64(g.DRAM.ChannelInterleave)),
		sliceShift:       bits.TrailingZeros64(uint64(g.L2.SliceInterleave)),
		slicesPerChannel: g.L2.SlicesPerChannel,
		half:             g.Slices() / 2 * (g.L2.Partitions - 1),
		pieceMask:        uint64(min(g.DRAM.ChannelInterleave, g.L2.SliceInterleave)) - 1,
	}
}

// Locate returns an address's slice, and the address within it. Each slice's addresses are dense.
func (m *AddressMap) Locate(address uint64) (slice int, within uint64) {
	if address|m.pieceMask != m.piece {
		m.locatePiece(address &^ m.pieceMask)
	}
	return m.pieceSlice, m.pieceWithin | address&m.pieceMask
}

func (m *AddressMap) locatePiece(start uint64) {
	channel, within := deal(&m.Channels, start, m.channelShift)
	slice, within := deal(&m.Slices, within, m.sliceShift)
	m.piece, m.pieceSlice, m.pieceWithin = start|m.pieceMask, channel*m.slicesPerChannel+slice, within
}

// Route returns where a core sends an access. A load goes to the core's own partition of L2.
// Anything else goes to its home, and far says that that is in the other one.
func (m *AddressMap) Route(address uint64, core int, load bool) (slice int, within uint64, far bool) {
	if slice, within = m.Locate(address); m.half == 0 {
		return slice, within, false
	}
	near := slice + core%2*m.half
	if slice >= m.half {
		near -= m.half
	}
	if near != slice && load {
		return near, within | Far, false
	}
	return slice, within, near != slice
}

func deal(s *hash.Spreader, address uint64, shift int) (int, uint64) {
	shift &= 63
	bucket, row := s.Place(address >> shift)
	return bucket, row<<shift | address&(1<<shift-1)
}
