package dram

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

func init() { Schedulers.Register("fcfs", func(*policy.Setup, int) Scheduler { return &firstCome{} }) }

// firstCome serves a bank's requests in order.
type firstCome struct{}

func (*firstCome) Pick(int, int64, []Request) int { return 0 }
