package command

import "github.com/warpsim/warpsim/sim"

// Properties is what a program can learn of its GPU. Two GPUs with the same properties can share a recording.
type Properties struct {
	Name              string `cbor:"name"`
	ComputeCapability int    `cbor:"compute_capability"`
	Cores             int    `cbor:"cores"`
	ClockKHz          int    `cbor:"clock_khz"`
	ThreadsPerCore    int    `cbor:"threads_per_core"`
	BlocksPerCore     int    `cbor:"blocks_per_core"`
	RegistersPerCore  int    `cbor:"registers_per_core"`
	RegistersPerBlock int    `cbor:"registers_per_block"`
	SharedPerCore     int    `cbor:"shared_per_core"`
	SharedPerBlock    int    `cbor:"shared_per_block"`
	SharedReserved    int    `cbor:"shared_reserved"`
	L2Bytes           int    `cbor:"l2_bytes"`
	MemoryBytes       int    `cbor:"memory_bytes"`
	MemoryClockKHz    int    `cbor:"memory_clock_khz"`
	MemoryBusBits     int    `cbor:"memory_bus_bits"`
}

// PropertiesOf describes a GPU.
func PropertiesOf(g *sim.Config) *Properties {
	return &Properties{
		Name: g.Name, ComputeCapability: g.ComputeCapability, Cores: g.Core.Count, ClockKHz: int(g.Core.ClockMHz * 1000),
		ThreadsPerCore: g.Core.MaxThreads, BlocksPerCore: g.Core.MaxBlocks,
		RegistersPerCore: g.Core.Registers, RegistersPerBlock: g.Core.RegistersPerBlock,
		SharedPerCore: int(g.Shared.Size), SharedPerBlock: int(g.Shared.PerBlock), SharedReserved: int(g.Shared.Reserved),
		L2Bytes: int(g.L2.Size), MemoryBytes: int(g.DRAM.Size), MemoryClockKHz: int(g.DRAM.ClockMHz * 1000),
		// CUDA's convention is two transfers in a cycle.
		MemoryBusBits: g.DRAM.Channels * g.DRAM.BytesPerCycle * 8 / 2,
	}
}
