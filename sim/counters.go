package sim

import "github.com/warpsim/warpsim/sim/internal/stats"

// Extent is a range of device memory.
type Extent = stats.Extent

// Counters is all that the timing model counts, users' mechanisms included.
type Counters = stats.Counters

// CombineCounters returns counters in which each count is a function of the same count in some others.
// The function may not keep its slice.
func CombineCounters(parts []*Counters, of func(counts []int64) int64) *Counters {
	return stats.Combine(parts, of)
}
