package cache

import (
	"github.com/warpsim/warpsim/sim/internal/timing/policy"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// NoVictim says that no line of a set can be evicted now.
const NoVictim = -1

// Replacement decides what a cache keeps. The origin of an access gives its PC, warp and kind.
// A set's ways come into use in order, from 0.
type Replacement interface {
	// Admit says whether a missing line is to be cached or bypassed. An access that
	// is blocked asks again, any number of times, so this must change nothing.
	Admit(set int, address uint64, by *wire.Origin) bool
	// Victim picks an Evictable line of a full set. If it returns NoVictim it must change nothing.
	Victim(set int, lines []Line) int
	Inserted(set, way int, address uint64, by *wire.Origin)
	Touched(set, way int, address uint64, by *wire.Origin)
	// Cleared says that a set is empty again.
	Cleared(set int)
}

// Shape is the largest geometry that a cache will have.
type Shape struct{ Sets, Ways int }

// Replacements holds the policies by name.
var Replacements = policy.Registry[Replacement, Shape]{}
