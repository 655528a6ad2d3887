package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterBlockScheduler("round_robin", func(model.Setup, int) model.BlockScheduler { return &roundRobin{} })
}

// roundRobin gives each block to the next SM that has room.
type roundRobin struct{ next int }

func (p *roundRobin) Place(_ model.Block, sms model.SMs) int {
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
