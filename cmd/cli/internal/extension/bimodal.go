package main

import "github.com/warpsim/warpsim/sim/model"

// A config chooses this with l1.replacement = "bimodal", and sets l1.replacement_options.share.
func init() {
	model.RegisterReplacement("bimodal", func(s model.Setup, shape model.CacheShape) model.Replacement {
		return &bimodal{
			usedAt: make([]int64, shape.Sets*shape.Ways),
			ways:   shape.Ways,
			share:  s.Float("share", 1.0/32, 0, 1),
			kept:   s.Energy("kept", 0.5), // picojoules for each
		}
	})
}

// bimodal is LRU, except that most new lines start as the least recently used (Qureshi et al., ISCA 2007).
// So a part of a working set that is too large stays in the cache. Checkpoints save all these fields by themselves.
type bimodal struct {
	usedAt []int64 // by set and way
	clock  int64
	credit float64

	ways  int
	share float64 // of new lines that start as the most recently used
	kept  *model.Counter
}

func (*bimodal) Admit(int, *model.Access) bool { return true }

func (p *bimodal) Victim(set int, lines []model.Line) int {
	usedAt, victim := p.usedAt[set*p.ways:], model.None
	for way := range lines {
		if lines[way].Evictable() && (victim == model.None || usedAt[way] < usedAt[victim]) {
			victim = way
		}
	}
	return victim
}

func (p *bimodal) Inserted(set, way int, access *model.Access) {
	p.usedAt[set*p.ways+way] = 0
	p.credit += p.share
	if p.credit >= 1 {
		p.credit--
		p.kept.Add(1)
		p.Touched(set, way, access)
	}
}

func (p *bimodal) Touched(set, way int, _ *model.Access) {
	p.clock++
	p.usedAt[set*p.ways+way] = p.clock
}

func (*bimodal) Cleared(int) {}
