package dram

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

// Scheduler orders each bank's requests. Among banks, the command that can issue first does.
type Scheduler interface {
	// Pick returns the index of the request that a bank serves next. The queue is oldest first, and not empty.
	Pick(bank int, openRow int64, queue []Request) int
}

// Schedulers holds them by name. Their shape is the number of banks.
var Schedulers = policy.Registry[Scheduler, int]{}
