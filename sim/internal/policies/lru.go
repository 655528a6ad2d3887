package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterReplacement("lru", func(_ model.Setup, shape model.CacheShape) model.Replacement { return newLRU(shape) })
}

// lru evicts the line that was used longest ago. Each set's ways form a ring in order
// of age, so that no operation has to scan them: an L1 has hundreds.
type lru struct {
	sets  []ring
	links []link // by set and way
	ways  int
}

type ring struct{ oldest, newest, size uint16 }

// link has a way's neighbours in its ring. The one that is newer than the newest is the oldest.
type link struct{ older, newer uint16 }

func newLRU(shape model.CacheShape) *lru {
	return &lru{sets: make([]ring, shape.Sets), ways: shape.Ways}
}

func (*lru) Admit(int, *model.Access) bool { return true }

func (p *lru) Victim(set int, lines []model.Line) int {
	way := p.sets[set].oldest
	for range lines {
		if lines[way].Evictable() {
			return int(way)
		}
		way = p.links[set*p.ways+int(way)].newer
	}
	return model.None
}

func (p *lru) Inserted(set, way int, _ *model.Access) {
	r := &p.sets[set]
	if way < int(r.size) {
		p.makeNewest(set, uint16(way))
		return
	}
	if p.links == nil { // many runs never use some of their caches
		p.links = make([]link, len(p.sets)*p.ways)
	}
	r.size++
	p.linkAsNewest(set, uint16(way))
}

func (p *lru) Touched(set, way int, _ *model.Access) { p.makeNewest(set, uint16(way)) }

func (p *lru) Cleared(set int) { p.sets[set] = ring{} }

func (p *lru) makeNewest(set int, way uint16) {
	r, links := &p.sets[set], p.links[set*p.ways:]
	switch way {
	case r.newest:
	case r.oldest: // the ring only has to turn
		r.oldest = links[way].newer
		r.newest = way
	default:
		links[links[way].older].newer = links[way].newer
		links[links[way].newer].older = links[way].older
		p.linkAsNewest(set, way)
	}
}

func (p *lru) linkAsNewest(set int, way uint16) {
	r, links := &p.sets[set], p.links[set*p.ways:]
	links[way] = link{older: r.newest, newer: r.oldest}
	links[r.newest].newer = way
	links[r.oldest].older = way
	r.newest = way
}
