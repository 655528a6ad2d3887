package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterBlockScheduler("round_robin", func(model.Setup, int) model.BlockScheduler { return &roundRobin{} })
}

// roundRobin gives each block to the next SM that has room. An idle GPU starts from its first,
// so that a launch takes the same time whatever ran before it, and a sample of it can be believed.
type roundRobin struct{ next int }

func (p *roundRobin) Place(block model.Block, sms model.SMs) int {
	if block.Index == 0 && isIdle(sms) {
		p.next = 0
	}
	count := sms.Count()
	for offset := range count {
		sm := (p.next + offset) % count
		if sms.HasRoom(sm) {
			p.next = sm + 1
			return sm
		}
	}
	return model.None
}

func isIdle(sms model.SMs) bool {
	for sm := range sms.Count() {
		if sms.Blocks(sm) > 0 {
			return false
		}
	}
	return true
}
