package dispatch

import "math"

// subcycles is the parts of a cycle in which a pace counts, so that its sums are exact.
const subcycles = 1024

// pace limits the rate at which blocks are dispatched to one in an interval, which need not be a whole number of cycles.
type pace struct {
	// FreeAt is the subcycle in which the next block may go.
	FreeAt int64

	interval int64 // in subcycles; 0 for no limit
}

func newPace(cycles float64) pace { return pace{interval: int64(math.Round(cycles * subcycles))} }

// nextCycle is the first in which a block may go.
func (p *pace) nextCycle() int64 { return p.FreeAt / subcycles }

// allows is how many blocks may go in a cycle.
func (p *pace) allows(now int64) int {
	if p.interval == 0 {
		return math.MaxInt
	}
	left := (now+1)*subcycles - max(p.FreeAt, now*subcycles)
	return int(max(left+p.interval-1, 0) / p.interval)
}

// spend notes that some blocks have gone.
func (p *pace) spend(now int64, blocks int) {
	p.FreeAt = max(p.FreeAt, now*subcycles) + int64(blocks)*p.interval
}
