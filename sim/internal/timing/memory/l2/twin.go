package l2

import (
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// When L2 is split in two halves, as on the A100, each slice has a twin in the other.
// An SM loads through its own half, which keeps a copy of what is at home in the
// twin. The link between them has a latency and no limit on its bandwidth.

// forTwin marks the tag of a DRAM read whose MSHR is the twin's.
const forTwin = 1 << 31

// Pair makes two slices twins.
func Pair(a, b *Slice) { a.twin, b.twin = b, a }

// homeOf returns the slice whose DRAM holds a request's line.
func (s *Slice) homeOf(r *wire.Request) *Slice {
	if r.Far && r.Access.Kind == model.Load {
		return s.twin
	}
	return s
}

// fetchForTwin serves a miss of the twin. It takes no MSHR here, or each could wait for
// the other's; so on a miss the sectors count as present a little before they are.
func (s *Slice) fetchForTwin(r *wire.Request, sectors model.Sectors, mshr cache.MSHR) {
	asked := r.Access.Sectors
	r.Access.Sectors = sectors
	present := s.Cache.Install(r.InSlice, &r.Access, 0)
	r.Access.Sectors = asked
	s.applyWindow(r)
	if present != 0 {
		s.passToTwin(mshr, uint8(present.Count()), r.Access.Cycle)
	}
	if present != sectors {
		s.readDRAM(r, sectors&^present, uint32(mshr)|forTwin)
	}
	s.writeBackEvicted(r)
}

func (s *Slice) passToTwin(mshr cache.MSHR, sectors uint8, now int64) {
	if s.warming() {
		s.twin.fill(uint32(mshr), sectors, now)
		return
	}
	at := now + s.farLatency
	*s.twin.FromTwin.Push() = fill{At: at, Tag: uint32(mshr), Sectors: sectors}
	s.twin.NextAt = min(s.twin.NextAt, at)
}
