package l2

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/cache"
	"github.com/warpsim/warpsim/sim/internal/timing/interconnect"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// Warm does to the tags what serving a request would, in no time.
func (s *Slice) Warm(address uint64, written uint32, by *wire.Origin) {
	if by.Kind == exec.Store {
		s.Cache.Write(address, written, by, s.writeMode, new(stats.Cache))
	} else if home := s.homeOf(address); s.Cache.Fetch(address, by, by.Kind == exec.Atomic) != cache.Hit && home != s {
		home.Cache.Install(address&^interconnect.Far, 1, by)
		home.Cache.Evicted.Dirty = 0
	}
	s.Cache.Evicted.Dirty = 0
}
