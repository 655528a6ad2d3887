package l2

import (
	"github.com/warpsim/warpsim/sim/internal/timing/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// When L2 is in two partitions, as on the A100, each slice has a twin in the other.
// A core loads through its own partition, which keeps a copy of what is at home in the
// twin. The link between them has a latency and no limit on its bandwidth.

// forTwin marks a DRAM read whose MSHR is the twin's.
const forTwin = 1 << 31

// Pair makes two slices twins.
func Pair(a, b *Slice) {
	a.twin, b.twin = b, a
	a.memory.AlsoWake(b.id)
	b.memory.AlsoWake(a.id)
}

// homeOf returns the slice whose DRAM holds an address.
func (s *Slice) homeOf(address uint64) *Slice {
	if address&interconnect.Far != 0 {
		return s.twin
	}
	return s
}

// fetchForTwin serves a miss of the twin. It takes no MSHR here, or each could wait for
// the other's; so on a miss the sector counts as present a little before it is.
func (s *Slice) fetchForTwin(address uint64, mshr uint32, by *wire.Origin, now int64) {
	if address &^= interconnect.Far; s.Cache.Install(address, 1, by) {
		s.passToTwin(mshr, now)
		return
	}
	s.toDRAM(address, mshr|forTwin, false, by)
	s.writeBackEvicted(by)
}

func (s *Slice) passToTwin(mshr uint32, now int64) {
	*s.twin.FromTwin.Push() = dram.Return{ReadyAt: now + s.farLatency, MSHR: mshr}
	s.common.Agenda.Slices.Wake(s.twin.id, now+s.farLatency)
}
