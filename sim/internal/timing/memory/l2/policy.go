package l2

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// AccessPolicy is what programs have said of how L2 is to keep their lines.
type AccessPolicy struct {
	// SetAside is how much of all the slices may hold persisting lines.
	SetAside config.Bytes
	windows  []launchWindow
}

type launchWindow struct {
	launch int
	config.AccessWindow
}

// Add gives the launch with an ID its window.
func (p *AccessPolicy) Add(launch int, w config.AccessWindow) {
	p.windows = append(p.windows, launchWindow{launch, w})
}

// SetPolicy holds until it is next called. It is not a part of the slice's saved state.
func (s *Slice) SetPolicy(p AccessPolicy, size config.Bytes) {
	s.windows = p.windows
	s.persistingWays = int(int64(s.Cache.Ways) * int64(p.SetAside) / max(int64(size), 1))
}

// applyWindow gives the line of a request the property that its launch wants for it.
func (s *Slice) applyWindow(r *wire.Request) {
	for i := range s.windows {
		w := &s.windows[i]
		if property, inside := w.PropertyOf(r.Access.Start()); inside && w.launch == int(r.Access.Launch) {
			s.Cache.Mark(r.InSlice, &r.Access, property, s.persistingWays)
		}
	}
}
