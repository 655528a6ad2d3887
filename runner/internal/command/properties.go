package command

import (
	"cmp"
	"fmt"

	"github.com/warpsim/warpsim/sim"
)

// Properties is what a program can learn of its GPU.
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
	// DoubleRatio is how many times faster it does single precision than double.
	DoubleRatio int `cbor:"double_ratio"`
}

// PropertiesOf describes a GPU.
func PropertiesOf(g *sim.Config) *Properties {
	single, double := g.Instructions.FP32Fma, g.Instructions.FP64Fma
	// CUDA gives the clock at which the bus would have its rate with two transfers in a cycle.
	transfers := cmp.Or(g.DRAM.TransfersPerCycle, 2)
	return &Properties{
		Name: g.Name, ComputeCapability: g.ComputeCapability, Cores: g.Core.Count, ClockKHz: int(g.Core.ClockMHz * 1000),
		ThreadsPerCore: g.Core.MaxThreads, BlocksPerCore: g.Core.MaxBlocks,
		RegistersPerCore: g.Core.Registers, RegistersPerBlock: g.Core.RegistersPerBlock,
		SharedPerCore: int(g.Shared.Size), SharedPerBlock: int(g.Shared.PerBlock), SharedReserved: int(g.Shared.Reserved),
		L2Bytes: int(g.L2.Size), MemoryBytes: int(g.DRAM.Size), MemoryClockKHz: int(g.DRAM.ClockMHz * 500 * float64(transfers)),
		MemoryBusBits: g.DRAM.Channels * g.DRAM.BytesPerCycle * 8 / transfers,
		DoubleRatio:   double.Interval * g.Pipelines.Units(single.Pipeline) / max(single.Interval*g.Pipelines.Units(double.Pipeline), 1),
	}
}

// Property names one number of Properties, so that a program that asks for it depends on no other.
type Property string

// The properties.
const (
	ComputeCapability Property = "compute_capability"
	Cores             Property = "cores"
	ClockKHz          Property = "clock_khz"
	ThreadsPerCore    Property = "threads_per_core"
	BlocksPerCore     Property = "blocks_per_core"
	RegistersPerCore  Property = "registers_per_core"
	RegistersPerBlock Property = "registers_per_block"
	SharedPerCore     Property = "shared_per_core"
	SharedPerBlock    Property = "shared_per_block"
	SharedReserved    Property = "shared_reserved"
	L2Bytes           Property = "l2_bytes"
	MemoryBytes       Property = "memory_bytes"
	MemoryClockKHz    Property = "memory_clock_khz"
	MemoryBusBits     Property = "memory_bus_bits"
	DoubleRatio       Property = "double_ratio"
	// PersistingL2Bytes is not among Properties, whose replies old recordings hold whole.
	PersistingL2Bytes Property = "persisting_l2_bytes"
)

func valueOf(g *sim.Config, name Property) (int, error) {
	if name == PersistingL2Bytes {
		return int(min(g.L2.MaxPersisting, g.L2.Size)), nil
	}
	return PropertiesOf(g).Value(name)
}

// Value returns a property.
func (p *Properties) Value(name Property) (int, error) {
	value, known := map[Property]int{
		ComputeCapability: p.ComputeCapability, Cores: p.Cores, ClockKHz: p.ClockKHz,
		ThreadsPerCore: p.ThreadsPerCore, BlocksPerCore: p.BlocksPerCore, RegistersPerCore: p.RegistersPerCore,
		RegistersPerBlock: p.RegistersPerBlock, SharedPerCore: p.SharedPerCore, SharedPerBlock: p.SharedPerBlock,
		SharedReserved: p.SharedReserved, L2Bytes: p.L2Bytes, MemoryBytes: p.MemoryBytes,
		MemoryClockKHz: p.MemoryClockKHz, MemoryBusBits: p.MemoryBusBits, DoubleRatio: p.DoubleRatio,
	}[name]
	if !known {
		return 0, fmt.Errorf("the property %q is unknown; was it recorded by a newer warpsim?", name)
	}
	return value, nil
}
