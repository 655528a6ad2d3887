package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterBlockScheduler("consecutive", func(s model.Setup, _ int) model.BlockScheduler {
		return &consecutive{blocks: int64(s.Int("blocks", 2, 1, 256))}
	})
}

// consecutive puts runs of neighbouring blocks on one SM, where they can share lines of L1 (Lee et al., HPCA 2014).
// A run is cut short if its SM is full.
type consecutive struct {
	blocks int64
	others roundRobin
	// The latest block went to this SM, in this cycle.
	sm    int
	cycle int64
}

func (p *consecutive) Place(block model.Block, sms model.SMs) int {
	inRun := block.Index%p.blocks != 0
	switch {
	case inRun && sms.HasRoom(p.sm):
	case inRun && p.cycle == sms.Cycle():
		return model.None // the SM can take another in the next cycle
	default:
		sm := p.others.Place(block, sms)
		if sm == model.None {
			return model.None
		}
		p.sm = sm
	}
	p.cycle = sms.Cycle()
	return p.sm
}
