package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterDRAMScheduler("fcfs", func(model.Setup, int) model.DRAMScheduler { return &firstCome{} })
}

// firstCome serves a bank's requests in order.
type firstCome struct{}

func (*firstCome) Pick(int, int64, []model.DRAMRequest) int { return 0 }
