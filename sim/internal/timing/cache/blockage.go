package cache

import "github.com/warpsim/warpsim/sim/internal/stats"

// Blockage counts a reservation failure for each cycle that an access is blocked,
// without its owner having to try again in every one.
type Blockage struct {
	Active bool
	Since  int64
}

// Begin notes that the access is blocked, if it was not already.
func (b *Blockage) Begin(now int64) {
	if !b.Active {
		b.Active, b.Since = true, now
	}
}

// End notes that the access went through.
func (b *Blockage) End(now int64, counters *stats.Cache) {
	if b.Active {
		b.Active = false
		counters.ReservationFailures += now - b.Since
	}
}
