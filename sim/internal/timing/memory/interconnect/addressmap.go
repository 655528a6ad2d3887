package interconnect

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/mechanism"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// AddressMap deals addresses out to DRAM channels, and each channel's to its L2 slices.
type AddressMap struct {
	channels, slices         cache.Spreader
	channelShift, sliceShift int
	slicesPerChannel         int
	// half is the number of slices in each half of a split L2, or 0.
	half int
}

// NewAddressMap builds a GPU's map. Its hashes are mechanisms, so each site has a map of its own.
func NewAddressMap(site *mechanism.Site, g *config.GPU) AddressMap {
	hash := mechanism.Choice{Key: "l2.hash", Name: g.L2.Hash, Options: g.L2.HashOptions}
	return AddressMap{
		channels:         cache.NewSpreader(site, hash, g.DRAM.Channels),
		slices:           cache.NewSpreader(site, hash, g.L2.SlicesPerChannel),
		channelShift:     bits.TrailingZeros64(uint64(g.DRAM.ChannelInterleave)),
		sliceShift:       bits.TrailingZeros64(uint64(g.L2.SliceInterleave)),
		slicesPerChannel: g.L2.SlicesPerChannel,
		half:             g.Slices() / 2 * (g.L2.Partitions - 1),
	}
}

// Home returns the slice in front of an address's DRAM, and the address among that slice's.
func (m *AddressMap) Home(address uint64) (slice int, inSlice uint64) {
	channel, inChannel := deal(&m.channels, address, m.channelShift)
	slice, inSlice = deal(&m.slices, inChannel, m.sliceShift)
	return channel*m.slicesPerChannel + slice, inSlice
}

func deal(among *cache.Spreader, address uint64, shift int) (bucket int, within uint64) {
	shift &= 63
	bucket, row := among.Place(address >> shift)
	return bucket, row<<shift | address&(1<<shift-1)
}

// AddressOf is the inverse of Home.
func (m *AddressMap) AddressOf(slice int, inSlice uint64) uint64 {
	inChannel := gather(&m.slices, slice%m.slicesPerChannel, inSlice, m.sliceShift)
	return gather(&m.channels, slice/m.slicesPerChannel, inChannel, m.channelShift)
}

func gather(among *cache.Spreader, bucket int, within uint64, shift int) (address uint64) {
	return among.UnitAt(bucket, within>>shift)<<shift | within&(1<<shift-1)
}

// Route fills in where a request goes. In a split L2, a load goes to its SM's own half, and anything else to its home.
func (m *AddressMap) Route(r *wire.Request) {
	home, inSlice := m.Home(r.Access.Address)
	r.Slice, r.InSlice, r.Far = uint16(home), inSlice, false
	if m.half == 0 {
		return
	}
	near := home%m.half + int(r.Access.SM%2)*m.half
	r.Far = near != home
	if r.Access.Kind == model.Load {
		r.Slice = uint16(near)
	}
}

// Partitions counts the parts of the memory system that never touch each other, and so can run on different host threads.
// Each is one DRAM channel with its slices or, in a split L2, a channel from each half.
// Channel i is in partition i modulo their number.
func Partitions(g *config.GPU) int {
	if g.DRAM.Channels%g.L2.Partitions != 0 {
		return 1 // since the halves part in the middle of a channel, twins tie all the channels together
	}
	return g.DRAM.Channels / g.L2.Partitions
}
