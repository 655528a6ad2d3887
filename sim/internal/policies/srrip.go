package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterReplacement("srrip", func(s model.Setup, shape model.CacheShape) model.Replacement {
		return &srrip{
			predictions:  make([]uint8, shape.Sets*shape.Ways),
			ways:         shape.Ways,
			distant:      uint8(1<<s.Int("bits", 2, 1, 8) - 1),
			bypassStores: s.Bool("bypass_stores", false),
			agings:       s.Counter("agings"),
		}
	})
}

// srrip is static re-reference interval prediction (Jaleel et al., ISCA 2010): a
// line has to be used again to outlive a scan.
type srrip struct {
	predictions []uint8 // by set and way: how far off the line's next use is

	ways         int
	distant      uint8
	bypassStores bool
	agings       *model.Counter
}

func (p *srrip) Admit(_ int, access *model.Access) bool {
	return !p.bypassStores || access.Kind != model.Store
}

// Victim takes the line whose next use is most distant, and ages the others by as much as that one fell short.
func (p *srrip) Victim(set int, lines []model.Line) int {
	predictions := p.predictions[set*p.ways:][:len(lines)]
	victim := model.None
	for way := range lines {
		if lines[way].Evictable() && (victim == model.None || predictions[way] > predictions[victim]) {
			victim = way
		}
	}
	if victim != model.None && predictions[victim] < p.distant {
		p.agings.Add(1)
		age := p.distant - predictions[victim]
		for way, prediction := range predictions {
			predictions[way] += min(age, p.distant-prediction)
		}
	}
	return victim
}

func (p *srrip) Inserted(set, way int, _ *model.Access) {
	p.predictions[set*p.ways+way] = p.distant - 1
}

func (p *srrip) Touched(set, way int, _ *model.Access) { p.predictions[set*p.ways+way] = 0 }

func (*srrip) Cleared(int) {}
