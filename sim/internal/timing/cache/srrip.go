package cache

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

func init() {
	Replacements.Register("srrip", func(setup *policy.Setup, s Shape) Replacement {
		return &srrip{
			Predictions:  make([][]uint8, s.Sets),
			distant:      uint8(1<<setup.Int("bits", 2, 1, 8) - 1),
			bypassStores: setup.Int("bypass_stores", 0, 0, 1) == 1,
			agings:       setup.Counter("agings"),
		}
	})
}

// srrip is static re-reference interval prediction (Jaleel et al., ISCA 2010): a
// line has to be used again to outlive a scan.
type srrip struct {
	Predictions [][]uint8 // by set and way: how far off its next use is

	distant      uint8
	bypassStores bool
	agings       *int64
}

func (p *srrip) Admit(_ int, _ uint64, by *wire.Origin) bool {
	return !p.bypassStores || by.Kind != exec.Store
}

func (p *srrip) Victim(set int, lines []Line) int {
	predictions, victim := p.Predictions[set], NoVictim
	for way := range lines {
		if lines[way].Evictable() && (victim == NoVictim || predictions[way] > predictions[victim]) {
			victim = way
		}
	}
	if victim != NoVictim && predictions[victim] < p.distant {
		*p.agings++
		age := p.distant - predictions[victim]
		for way, prediction := range predictions {
			predictions[way] += min(age, p.distant-prediction)
		}
	}
	return victim
}

func (p *srrip) Inserted(set, way int, _ uint64, _ *wire.Origin) {
	if way == len(p.Predictions[set]) {
		p.Predictions[set] = append(p.Predictions[set], 0)
	}
	p.Predictions[set][way] = p.distant - 1
}

func (p *srrip) Touched(set, way int, _ uint64, _ *wire.Origin) { p.Predictions[set][way] = 0 }

func (p *srrip) Cleared(set int) { p.Predictions[set] = p.Predictions[set][:0] }
