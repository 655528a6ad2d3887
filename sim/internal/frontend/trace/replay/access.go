package replay

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/pack"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/sass"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// access takes the operands of an instruction that has addresses, and restates those in the timing model's terms.
func (b *Block) access(s *pack.Stream, in *step, sink program.AddressSink) {
	decoded, a := &b.at.decoded, &b.at.told
	s.ReadAddresses(decoded, in.size)
	if in.hasValue {
		b.signal(s, in)
	}
	if !in.isAccess || s.Mask&in.lanes == 0 {
		return
	}
	*a = program.Addresses{Space: in.space, Size: in.size, Lanes: s.Mask & in.lanes, Follows: decoded.Follows, Repeats: decoded.Repeats, Wide: &decoded.ByLane}
	first := decoded.ByLane[bits.TrailingZeros32(s.Mask)%program.WarpSize]
	if a.Space == program.Generic {
		a.Space = b.grid.file.Header.SpaceOf(first)
	}
	if a.Space == program.Local {
		a.Offset = -(first/sass.WindowBytes*sass.WindowBytes + b.grid.localBase())
	}
	b.tell(s, sink)
}

// tell passes on the addresses that have just been restated.
func (b *Block) tell(s *pack.Stream, sink program.AddressSink) {
	if b.at.observer != nil {
		b.at.observer.Accessed(b.code.pcOf[s.ID], &b.at.told)
	}
	sink.Add(&b.at.told)
}

// signal follows the addresses of an instruction that may have to do with mbarriers.
func (b *Block) signal(s *pack.Stream, in *step) {
	switch value := s.ReadValue(); {
	case in.signal == sass.NoSignal:
	case value == pack.NoValue && in.signal.NeedsValue():
		entry := &b.grid.file.Entries[s.ID]
		b.check(fmt.Errorf("%s: %s cannot be timed without its registers' values; trace the kernel with them", b.grid.file.Locate(entry.Line), entry.Opcode))
	default:
		b.signalLanes(in.signal, s.Mask, &b.at.decoded, value)
	}
}

// copyInBulk takes the operands of a bulk copy, which its warp starts once, however many lanes are active.
func (b *Block) copyInBulk(s *pack.Stream, in *step, sink program.AddressSink) {
	c, a, lanes := &b.at.bulkCopy, &b.at.told, &b.at.decoded.ByLane
	s.ReadBulkCopy(c)
	if !in.isAccess {
		return
	}
	for sectors := range slices.Chunk(c.Sectors, program.WarpSize) {
		count := copy(lanes[:], sectors)
		*a = program.Addresses{Space: program.Global, Size: config.SectorBytes, Lanes: uint32(uint64(1)<<count - 1), Wide: lanes}
		b.tell(s, sink)
	}
	if in.signal == sass.CompletesCopy && c.Bytes > 0 {
		b.mbarriers.postpone(signal{Address: offsetOf(c.Mbarrier), Bytes: -int64(c.Bytes)})
	}
}
