package config

import "fmt"

const warpSize = 32

// Footprint is what a block takes of a core, or what several take together.
type Footprint struct {
	Warps int
	// Registers includes the block's share of those that are left over in each part of the register file.
	Registers int
	Shared    Bytes
	// Barriers counts named barriers. The caller of [GPU.Footprint] sets it, since no rounding applies.
	Barriers int `cbor:",omitempty"`
	// Forgone is the shared memory that a core leaves to L1 because the kernel prefers that, if Prefers says that it has a preference.
	// Both are those of one block, and not summed.
	Forgone Bytes `cbor:",omitempty"`
	Prefers bool  `cbor:",omitempty"`
}

// Plus is the footprint after another block has arrived.
func (f Footprint) Plus(block Footprint) Footprint {
	return Footprint{Warps: f.Warps + block.Warps, Registers: f.Registers + block.Registers, Shared: f.Shared + block.Shared, Barriers: f.Barriers + block.Barriers}
}

// Minus is the footprint after a block has left.
func (f Footprint) Minus(block Footprint) Footprint {
	return Footprint{Warps: f.Warps - block.Warps, Registers: f.Registers - block.Registers, Shared: f.Shared - block.Shared, Barriers: f.Barriers - block.Barriers}
}

// Holds reports whether a core that has set so much shared memory aside has room for blocks that together have a footprint.
// It does not count the blocks.
func (g *GPU) Holds(all Footprint, shared Bytes) bool {
	barriersSuffice := g.Core.Barriers == 0 || all.Barriers <= g.Core.Barriers
	return barriersSuffice && all.Warps <= g.WarpsPerCore() && all.Registers <= g.Core.Registers && all.Shared <= shared
}

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp[N ~int | ~int64 | ~uint64](n, unit N) N { return (n + unit - 1) / unit * unit }

// chargedThreads is how many threads' registers a block must have room for. Its warps go round the parts
// of the register file, and it is charged as if it had as many in each part as in the fullest.
func (c *Core) chargedThreads(threads int) int {
	return RoundUp(threads, warpSize*max(c.RegisterPartitions, 1))
}

// MostRegisters is the most registers that each thread of a block can have.
func (g *GPU) MostRegisters(threads int) int {
	c := &g.Core
	return c.RegistersPerBlock / c.chargedThreads(threads) / c.RegisterGranule * c.RegisterGranule
}

// registersTaken is what a block makes unavailable to others. A warp's registers lie in one part of the
// register file, so what is left in each part once it is full of such warps is lost, and the warps share that loss.
func (c *Core) registersTaken(warps, perWarp int) int {
	if c.RegisterPartitions <= 1 || perWarp == 0 {
		return warps * perWarp
	}
	warpsInAll := c.Registers / c.RegisterPartitions / perWarp * c.RegisterPartitions
	if warpsInAll == 0 {
		return warps * max(perWarp, c.Registers+1)
	}
	return warps * c.Registers / warpsInAll
}

// Footprint applies the core's granularities to a block, or says why it cannot fit on one.
func (g *GPU) Footprint(threads, registersPerThread int, shared Bytes) (Footprint, error) {
	rounded := RoundUp(registersPerThread, g.Core.RegisterGranule)
	f := Footprint{Warps: RoundUp(threads, warpSize) / warpSize, Shared: RoundUp(shared+g.Shared.Reserved, g.Shared.Granule)}
	f.Registers = g.Core.registersTaken(f.Warps, warpSize*rounded)
	switch needed := g.Core.chargedThreads(threads) * rounded; {
	case threads > g.Core.MaxThreads:
		return f, fmt.Errorf("it has %d threads, and core.max_threads is %d", threads, g.Core.MaxThreads)
	case needed > g.Core.RegistersPerBlock:
		return f, fmt.Errorf("its %d threads of %d registers need %d, and core.registers_per_block is %d",
			threads, registersPerThread, needed, g.Core.RegistersPerBlock)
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
	consider("shared memory", int(g.Shared.Size-f.Forgone), int(f.Shared))
	if g.Core.Barriers > 0 {
		consider("barriers", g.Core.Barriers, f.Barriers)
	}
	return blocks, limit
}

// Preferring is the footprint of a kernel that asks for a percentage of the most shared memory. As in CUDA's
// occupancy calculator, it gets the least carve-out that has so much and also holds a block.
func (g *GPU) Preferring(f Footprint, percent int) Footprint {
	for _, size := range g.Shared.CarveOuts {
		if size >= max(g.Shared.Size*Bytes(percent)/100, f.Shared) {
			f.Forgone, f.Prefers = g.Shared.Size-size, true
			break
		}
	}
	return f
}

// Split divides a core's storage for a kernel: the shared memory that it prefers, or else the least
// that does not lower its occupancy, and the L1 that is left.
func (g *GPU) Split(f Footprint) (shared, l1 Bytes) {
	blocks, _ := g.BlocksPerCore(f)
	needed := Bytes(blocks) * f.Shared
	if f.Prefers {
		needed = g.Shared.Size - f.Forgone
	}
	for _, size := range g.Shared.CarveOuts {
		if size >= needed {
			return size, g.L1.Size - size
		}
	}
	return g.Shared.Size, g.L1.Size
}
