package sm

import "github.com/warpsim/warpsim/sim/internal/config"

// Tenancy is what some blocks take of an SM. The SM keeps one, and the dispatcher its own picture of it.
type Tenancy struct {
	Blocks int
	Used   config.Footprint
	// SharedLimit is the shared memory that is set aside, for the kernel that last found the SM empty.
	SharedLimit config.Bytes
	// Kernel is the ID of the last to arrive.
	Kernel int
}

// Fits reports whether there is room for another block of a kernel.
func (t *Tenancy) Fits(g *config.GPU, k *Kernel) bool {
	if t.Blocks == 0 {
		return true
	}
	mayMix := t.Kernel == k.ID || g.Launch.KernelsShareCores
	return mayMix && t.Blocks < g.Core.MaxBlocks && g.Holds(t.Used.Plus(k.Footprint), t.SharedLimit)
}

// Repartitions reports whether a block of a kernel would find the SM empty, and set up for another kernel.
func (t *Tenancy) Repartitions(k *Kernel) bool { return t.Blocks == 0 && t.Kernel != k.ID }

// Repartition sets an empty SM up for a kernel, and returns the size that is left for L1.
func (t *Tenancy) Repartition(g *config.GPU, k *Kernel) (l1 config.Bytes) {
	t.SharedLimit, l1 = g.Split(k.Footprint)
	t.Kernel = k.ID
	return l1
}

// Add counts in a block of a kernel.
func (t *Tenancy) Add(k *Kernel) {
	t.Blocks++
	t.Used = t.Used.Plus(k.Footprint)
	t.Kernel = k.ID
}

// Remove counts out a block.
func (t *Tenancy) Remove(f config.Footprint) {
	t.Blocks--
	t.Used = t.Used.Minus(f)
}
