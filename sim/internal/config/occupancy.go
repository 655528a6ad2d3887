package config

import "fmt"

// Footprint is what a block takes of a core.
type Footprint struct {
	Warps, Registers int
	Shared           Bytes
}

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp[N ~int | ~int64 | ~uint64](n, unit N) N { return (n + unit - 1) / unit * unit }

// Footprint applies the core's granularities to a block, or says why it cannot fit on one.
func (g *GPU) Footprint(threads, registersPerThread int, shared Bytes) (Footprint, error) {
	f := Footprint{Warps: RoundUp(threads, 32) / 32, Shared: RoundUp(shared+g.Shared.Reserved, g.Shared.Granule)}
	f.Registers = f.Warps * 32 * RoundUp(registersPerThread, g.Core.RegisterGranule)
	switch {
	case threads > g.Core.MaxThreads:
		return f, fmt.Errorf("it has %d threads, and core.max_threads is %d", threads, g.Core.MaxThreads)
	case f.Registers > g.Core.RegistersPerBlock:
		return f, fmt.Errorf("its %d threads of %d registers need %d, and core.registers_per_block is %d",
			threads, registersPerThread, f.Registers, g.Core.RegistersPerBlock)
	case shared > g.Shared.PerBlock || f.Shared > g.Shared.Size:
		return f, fmt.Errorf("it needs %d bytes of shared memory, and shared.per_block is %d", shared, g.Shared.PerBlock)
	}
	return f, nil
}

// BlocksPerCore is how many such blocks a core can hold at once, and what limits that.
func (g *GPU) BlocksPerCore(f Footprint) (blocks int, limit string) {
	blocks, limit = g.Core.MaxBlocks, "blocks"
	consider := func(name string, capacity, each int) {
		if each > 0 && capacity/each < blocks {
			blocks, limit = capacity/each, name
		}
	}
	consider("threads", g.WarpsPerCore(), f.Warps)
	consider("registers", g.Core.Registers, f.Registers)
	consider("shared memory", int(g.Shared.Size), int(f.Shared))
	return blocks, limit
}

// Split divides a core's storage for a kernel: the least shared memory that does
// not lower its occupancy, and the L1 that is left.
func (g *GPU) Split(f Footprint) (shared, l1 Bytes) {
	blocks, _ := g.BlocksPerCore(f)
	for _, size := range g.Shared.CarveOuts {
		if size >= Bytes(blocks)*f.Shared {
			return size, g.L1.Size - size
		}
	}
	return g.Shared.Size, g.L1.Size
}
