package dram

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

func init() {
	Schedulers.Register("frfcfs", func(*policy.Setup, int) Scheduler { return &firstReady{} })
}

// firstReady serves the oldest request for the open row, and otherwise the oldest (Rixner et al., ISCA 2000).
type firstReady struct{}

func (*firstReady) Pick(_ int, openRow int64, queue []Request) int {
	for i := range queue {
		if queue[i].Row == openRow {
			return i
		}
	}
	return 0
}
