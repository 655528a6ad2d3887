package sim

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/heap"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// Texture describes a texture or a surface over device memory, with the fields of CUDA's descriptors.
type Texture texture.Descriptor

// TexelBytes is the size of one texel.
func (t *Texture) TexelBytes() uint64 { return (*texture.Descriptor)(t).TexelBytes() }

// ReadsFloats reports whether a fetch returns floats rather than integers.
func (t *Texture) ReadsFloats() bool { return (*texture.Descriptor)(t).ReadsFloats() }

type (
	// TexelKind is what the bits of a texture's channels mean.
	TexelKind = texture.Kind
	// AddressMode is what a coordinate outside a texture reads.
	AddressMode = texture.Mode
	// Limits are the sizes of a thread's stack and of the heap that kernels allocate from.
	Limits = exec.Limits
)

// The kinds of texel and the address modes, each numbered as in CUDA.
const (
	TexelSigned   = texture.Signed
	TexelUnsigned = texture.Unsigned
	TexelFloat    = texture.Float

	AddressWrap   = texture.Wrap
	AddressClamp  = texture.Clamp
	AddressMirror = texture.Mirror
	AddressBorder = texture.Border
)

// CreateTexture returns a handle by which kernels can use memory as a texture or a surface. Handles count from 1.
func (d *Device) CreateTexture(description *Texture) (uint64, error) {
	t := texture.Descriptor(*description)
	if err := t.Validate(); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrBadArgument, err)
	}
	if err := d.CheckRange(t.Address, t.Bytes()); err != nil {
		return 0, err
	}
	if d.driver.Textures == nil {
		d.driver.Textures = map[uint64]*texture.Descriptor{}
	}
	d.driver.LastTexture++
	d.driver.Textures[d.driver.LastTexture] = &t
	return d.driver.LastTexture, nil
}

// DestroyTexture frees a handle at once. A kernel that uses it later faults.
func (d *Device) DestroyTexture(handle uint64) error {
	if d.driver.Textures[handle] == nil {
		return fmt.Errorf("%w: there is no texture or surface %d", ErrBadArgument, handle)
	}
	delete(d.driver.Textures, handle)
	return nil
}

// DefaultLimits are those of a new device, as in CUDA.
func DefaultLimits() Limits { return Limits{StackBytes: 1 << 10, HeapBytes: 8 << 20} }

// SetLimits changes the limits at once. The heap's size is fixed by the first launch of a kernel that can use it.
func (d *Device) SetLimits(l Limits) error {
	switch {
	case l.StackBytes > exec.MaxLocalBytes:
		return fmt.Errorf("%w: a thread's stack may have at most %d bytes", ErrBadArgument, exec.MaxLocalBytes)
	case l.HeapBytes == d.driver.HeapBytes:
	case d.driver.Heap.Address != 0:
		return fmt.Errorf("%w: the heap's size cannot change once a kernel that uses it has been launched", ErrBadArgument)
	case l.HeapBytes > d.memory.Size():
		return fmt.Errorf("%w: a heap of %d bytes is larger than the GPU's memory", ErrBadArgument, l.HeapBytes)
	}
	d.driver.Limits = l
	return nil
}

// provide allocates, once, the memory that the driver keeps for a kind of launch.
func (ld *loader) provide(l *launch) (err error) {
	const barrierBytes, parameterBytes = 8, 32 << 20
	allocate := func(size uint64, name string) (uint64, error) {
		a, err := ld.memory.Allocate(size, 0, name)
		return a.Address, err
	}
	makeHeap := func(h *heap.Heap, needed bool, size uint64, name string) {
		if needed && h.Address == 0 && err == nil {
			var address uint64
			address, err = allocate(size, name)
			if err == nil {
				*h = heap.New(address, size)
			}
		}
	}
	if l.SASS != nil {
		return nil
	}
	if l.Cooperative && ld.driver.GridBarrier == 0 {
		ld.driver.GridBarrier, err = allocate(barrierBytes, "the grid barrier")
	}
	makeHeap(&ld.driver.Heap, l.kernel.program.UsesHeap, ld.driver.HeapBytes, "the heap of malloc")
	makeHeap(&ld.driver.Parameters, l.kernel.program.Spawns, parameterBytes, "the parameters of child launches")
	return err
}

func (d restorer) restoreDriver(s *Snapshot) error {
	d.driver = s.saved.Driver.Clone()
	for handle, t := range d.driver.Textures {
		if t == nil {
			return fmt.Errorf("texture %d is missing", handle)
		}
		if err := t.Validate(); err != nil {
			return fmt.Errorf("texture %d: %w", handle, err)
		}
	}
	return nil
}
