package l2

import (
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/memory/dram"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// instant stands in for a slice's neighbours while it is warmed: DRAM answers at once, and no reply is wanted.
type instant struct{ slice *Slice }

func (instant) Accepted(*wire.Request)   {}
func (instant) RoomAt() int64            { return 0 }
func (instant) Reply(int64, wire.Ticket) {}
func (instant) HasRoom() bool            { return true }

func (i instant) Send(now int64, r dram.Request) {
	if !r.Write {
		i.slice.fill(r.Tag, r.Sectors, now)
	}
}

func (s *Slice) warming() bool {
	_, warming := s.neighbours.Memory.(instant)
	return warming
}

// SetWarming says whether the requests to come are given to Warm. In between, the slice must not be ticked.
func (s *Slice) SetWarming(warming bool) {
	switch {
	case warming == s.warming():
	case warming:
		s.timed = s.neighbours
		s.neighbours.Network, s.neighbours.Memory = instant{s}, instant{s}
	default:
		s.neighbours = s.timed
	}
}

// Warm serves a request in no time, and counts nothing.
func (s *Slice) Warm(r *wire.Request) {
	var uncounted stats.Cache
	for rest := r.Access.Sectors; rest != 0; rest &^= r.Access.Sectors {
		r.Access.Sectors = s.Cache.FirstPiece(rest)
		s.lookUp(r, &uncounted)
	}
}

// Install puts sectors in the cache as a copy from the host does. Copies take no time, and so neither do their write-backs.
func (s *Slice) Install(inSlice uint64, access *model.Access, dirty model.Sectors) {
	for rest := access.Sectors; rest != 0; rest &^= access.Sectors {
		access.Sectors = s.Cache.FirstPiece(rest)
		s.Cache.Install(inSlice, access, dirty)
		for s.Cache.HasWriteBack() {
			s.Cache.TakeWriteBack()
		}
	}
}
