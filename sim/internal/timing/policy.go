package timing

import "github.com/warpsim/warpsim/sim/internal/timing/memory/l2"

// AccessPolicy is what programs have said of how L2 is to keep their lines.
type AccessPolicy = l2.AccessPolicy

// SetAccessPolicy holds until it is next called. A restored engine has none.
func (e *Engine) SetAccessPolicy(p AccessPolicy) {
	for id := range e.gpu.Slices() {
		e.slice(id).SetPolicy(p, e.gpu.L2.Size)
	}
}

// ResetPersisting makes all the lines of L2 normal.
func (e *Engine) ResetPersisting() {
	for id := range e.gpu.Slices() {
		e.slice(id).Cache.ClearMarks()
	}
}
