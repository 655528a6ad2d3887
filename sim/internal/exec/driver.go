package exec

import (
	"maps"

	"github.com/warpsim/warpsim/sim/internal/heap"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// Limits are the sizes that a program may set with cudaDeviceSetLimit.
type Limits struct {
	StackBytes uint64 `cbor:"stack_bytes"` // of each thread
	HeapBytes  uint64 `cbor:"heap_bytes"`  // for malloc in kernels
}

// Driver is what a GPU's driver keeps for all kernels. Only ordered instructions change it.
type Driver struct {
	Limits
	Textures    map[uint64]*texture.Descriptor `cbor:"textures,omitempty"` // by handle
	LastTexture uint64                         `cbor:"last_texture,omitempty"`
	// GridBarrier is the address of what cooperative groups count their blocks in, once there is one.
	GridBarrier uint64 `cbor:"grid_barrier,omitempty"`
	// Heap serves malloc, and Parameters the launches that kernels make.
	Heap       heap.Heap `cbor:"heap,omitzero"`
	Parameters heap.Heap `cbor:"parameters,omitzero"`
}

// Clone returns a copy that later changes do not reach.
func (d *Driver) Clone() Driver {
	c := *d
	c.Textures = maps.Clone(d.Textures)
	c.Heap = d.Heap.Clone()
	c.Parameters = d.Parameters.Clone()
	return c
}
