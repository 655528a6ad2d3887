package cache

import (
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

func init() {
	Replacements.Register("lru", func(_ *policy.Setup, s Shape) Replacement { return &lru{Sets: make([]ring, s.Sets)} })
}

// lru evicts the line that was used longest ago.
type lru struct{ Sets []ring }

// ring is a circular list of a set's ways by age, so that no operation scans them.
type ring struct {
	_      struct{} `cbor:",toarray"`
	Oldest uint16
	newest uint32      // plus one, or 0 if that is not known
	Links  [][2]uint16 // by way: the next older and the next newer
}

const older, newer = 0, 1

func (r *ring) makeNewest(way uint16) {
	if r.newest != uint32(way)+1 {
		r.moveUp(way)
	}
}

func (r *ring) moveUp(way uint16) {
	r.newest = uint32(way) + 1
	switch links := r.Links; {
	case int(way) == len(links):
		r.Links = append(r.Links, [2]uint16{way, way})
	case way == r.Oldest:
		r.Oldest = links[way][newer]
		return
	default:
		links[links[way][older]][newer], links[links[way][newer]][older] = links[way][newer], links[way][older]
	}
	newest := r.Links[r.Oldest][older]
	r.Links[way] = [2]uint16{older: newest, newer: r.Oldest}
	r.Links[newest][newer], r.Links[r.Oldest][older] = way, way
}

func (*lru) Admit(int, uint64, *wire.Origin) bool { return true }

func (p *lru) Victim(set int, lines []Line) int {
	r := &p.Sets[set]
	for way, left := r.Oldest, len(lines); left > 0; way, left = r.Links[way][newer], left-1 {
		if lines[way].Evictable() {
			return int(way)
		}
	}
	return NoVictim
}

func (p *lru) Inserted(set, way int, _ uint64, _ *wire.Origin) { p.Sets[set].makeNewest(uint16(way)) }

func (p *lru) Touched(set, way int, _ uint64, _ *wire.Origin) { p.Sets[set].makeNewest(uint16(way)) }

func (p *lru) Cleared(set int) { p.Sets[set] = ring{Links: p.Sets[set].Links[:0]} }
