package timed

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/model"
)

// smState is what the front end keeps for one SM. Only the host thread that runs the SM touches it during a step.
type smState struct {
	pending
	id, worker int
	// published says that what is pending has reached memory, and only the atomics' results are left to deliver.
	published bool
	// sectors has those of the first indexed Atomics. It is filled only when an access comes near one of them.
	sectors map[blockSector]struct{}
	indexed int

	keeper    keeper
	spareKept [][][]keptAccess
	zeros     [program.WarpSize]uint32
	addresses program.Addresses
	observer  Observer // or nil
	spare     []*simt.Block
	fault     *exec.Fault
	faulted   *launch
	_         [64]byte // so that no two host threads write one line of the host's cache
}

// pending is what an SM has done in this epoch that takes effect at its end.
type pending struct {
	Buffers   exec.Buffers `cbor:"buffers"`
	Atomics   []atomic     `cbor:"atomics"`
	Exclusive []exclusive  `cbor:"exclusive"`
}

// atomic is a warp's instruction. Its lanes follow those of the one before in Buffers.Atomics.
type atomic struct {
	Block blockID `cbor:"block"` // only in a checkpoint
	Warp  int     `cbor:"warp"`
	PC    exec.PC `cbor:"pc"`
	Lanes int     `cbor:"lanes"`

	block *block
	first int
}

// exclusive is a warp whose next instruction has to be executed while no SM runs.
type exclusive struct {
	Block blockID `cbor:"block"` // only in a checkpoint
	Warp  int     `cbor:"warp"`
	Clock uint64  `cbor:"clock"`

	block *block
}

type blockSector struct {
	block  *block
	sector uint64
}

func (s *smState) hasWrites() bool { return !s.Buffers.Stores.Empty() || len(s.Atomics) > 0 }

func (s *smState) isUnpublished() bool {
	return !s.published && (s.hasWrites() || len(s.Exclusive) > 0)
}

func (s *smState) lanesOf(a *atomic) []exec.LaneAtomic { return s.Buffers.Atomics[a.first:][:a.Lanes] }

func (a *atomic) traits() *traits { return &a.block.launch.code.traits[a.PC] }

func (s *smState) addAtomic(a atomic) {
	s.Atomics = append(s.Atomics, a)
	b, size := a.block, a.traits().inst.Access.Size
	if a.traits().result != nil {
		b.awaiting |= 1 << a.Warp
	}
	low, high := b.atomicsLow, b.atomicsHigh
	if high == 0 {
		low = s.lanesOf(&a)[0].Address
	}
	for _, lane := range s.lanesOf(&a) {
		low, high = min(low, lane.Address), max(high, lane.Address+size)
	}
	b.atomicsLow, b.atomicsHigh = low, high
}

// hasAtomicIn reports whether one of the block's atomics that have not been performed shares a sector with a range.
func (b *block) hasAtomicIn(address, end uint64) bool {
	if address >= b.atomicsHigh || end <= b.atomicsLow {
		return false
	}
	b.sm.indexAtomics()
	for sector := address / model.SectorBytes; sector*model.SectorBytes < end; sector++ {
		if _, found := b.sm.sectors[blockSector{b, sector}]; found {
			return true
		}
	}
	return false
}

func (s *smState) indexAtomics() {
	if s.sectors == nil {
		s.sectors = map[blockSector]struct{}{}
	}
	for ; s.indexed < len(s.Atomics); s.indexed++ {
		a := &s.Atomics[s.indexed]
		for _, lane := range s.lanesOf(a) {
			s.sectors[blockSector{a.block, lane.Address / model.SectorBytes}] = struct{}{}
		}
	}
}

// publish applies the SM's stores and then its atomics, in one share of the addresses.
func (s *smState) publish(arena *memory.Arena, share, shares int) {
	s.Buffers.Stores.Publish(arena, share, shares)
	for i := range s.Atomics {
		access, lanes := s.Atomics[i].traits().inst.Access, s.lanesOf(&s.Atomics[i])
		for lane := range lanes {
			if memory.ShareOf(lanes[lane].Address, shares) == share {
				access.Perform(&lanes[lane], arena)
			}
		}
	}
}

// deliver gives the warps the results of the atomics that have been performed, and empties the buffers.
// No warp has read those registers yet, since the replies that release them come in a later epoch.
func (s *smState) deliver() {
	if !s.published {
		return
	}
	for i := range s.Atomics {
		s.deliverResults(&s.Atomics[i])
	}
	s.Buffers.Stores.Clear()
	s.Buffers.Atomics, s.Atomics = s.Buffers.Atomics[:0], s.Atomics[:0]
	if s.indexed > 0 {
		clear(s.sectors)
	}
	s.published, s.indexed = false, 0
}

func (s *smState) deliverResults(a *atomic) {
	b, changes := a.block, uint64(0)
	b.awaiting, b.atomicsLow, b.atomicsHigh = 0, 0, 0
	for _, lane := range s.lanesOf(a) {
		changes |= lane.B
	}
	if changes == 0 {
		b.state.CountAtomicAsPoll(a.Warp)
	}
	if result := a.traits().result; result != nil {
		c, member := b.attach(), b.state.Member(a.Warp)
		for _, lane := range s.lanesOf(a) {
			c.Put(result, member, int(lane.Lane), lane.A)
		}
	}
}

// noteFault takes a fault out of a context, which other SMs will use before the engine says whose fault counts.
func (s *smState) noteFault(l *launch, c *exec.Context) {
	if s.fault == nil {
		s.fault, s.faulted = c.Fault, l
	}
	c.Fault = nil
}

// takeSpare returns the buffers of a block that has left the SM, or nil.
func (s *smState) takeSpare() *simt.Block {
	last := len(s.spare) - 1
	if last < 0 {
		return nil
	}
	spare := s.spare[last]
	s.spare = s.spare[:last]
	return spare
}
