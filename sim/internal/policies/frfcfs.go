package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterDRAMScheduler("frfcfs", func(model.Setup, int) model.DRAMScheduler { return &firstReady{} })
}

// firstReady serves the oldest request for the open row, and otherwise the oldest (Rixner et al., ISCA 2000).
type firstReady struct{}

func (*firstReady) Pick(_ int, openRow int64, queue []model.DRAMRequest) int {
	for i := range queue {
		if queue[i].Row == openRow {
			return i
		}
	}
	return 0
}
