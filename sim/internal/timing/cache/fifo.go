package cache

import (
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

func init() {
	Replacements.Register("fifo", func(_ *policy.Setup, s Shape) Replacement { return &fifo{lru{Sets: make([]ring, s.Sets)}} })
}

// fifo evicts the line that came in first: it is lru that takes no notice of hits.
type fifo struct{ lru }

func (*fifo) Touched(int, int, uint64, *wire.Origin) {}
