package transfers

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// driverMemory is the part of the driver's descriptions of copies that says whose bytes an end is.
type driverMemory struct {
	Type, _             uint32
	Host, Device, Array uint64
}

// planeEnd is one end of a CUDA_MEMCPY2D.
type planeEnd struct {
	X, Y   uint64
	Memory driverMemory
	Pitch  uint64
}

// volumeEnd is one end of a CUDA_MEMCPY3D.
type volumeEnd struct {
	X, Y, Z, _       uint64
	Memory           driverMemory
	_, Pitch, Height uint64
}

func (e planeEnd) volume() volumeEnd {
	return volumeEnd{X: e.X, Y: e.Y, Memory: e.Memory, Pitch: e.Pitch}
}

func (c *Copier) driverBox(e volumeEnd, size memory.Extent) (memory.Box, error) {
	const hostType, arrayType = 1, 3 // These are CUmemorytypes.
	whole := memory.Box{Address: e.Memory.Device, Pitch: e.Pitch, SlicePitch: e.Pitch * e.Height}
	switch e.Memory.Type {
	case hostType:
		whole.Address = e.Memory.Host
	case arrayType:
		array, err := c.memory.Arrays.Get(e.Memory.Array, api.ErrInvalidHandle)
		if err != nil {
			return memory.Box{}, err
		}
		return array.Box(e.X, e.Y, e.Z, size)
	}
	return whole.At(e.X, e.Y, e.Z), nil
}

func (c *Copier) driverCopy(to, from volumeEnd, size memory.Extent) (streams.Work, error) {
	toBox, toErr := c.driverBox(to, size)
	fromBox, fromErr := c.driverBox(from, size)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return nil, err
	}
	return c.prepare(toBox, fromBox, size, inferred)
}

func (c *Copier) driverCopy2D(a api.Args) (streams.Work, error) {
	p, err := api.Read[struct {
		From, To      planeEnd
		Width, Height uint64
	}](c.caller, a[0])
	if err != nil {
		return nil, err
	}
	return c.driverCopy(p.To.volume(), p.From.volume(), memory.Rectangle(p.Width, p.Height))
}

// DriverCopy3D takes the argument of cuMemcpy3D.
func (c *Copier) DriverCopy3D(a api.Args) (streams.Work, error) {
	p, err := api.Read[struct {
		From, To volumeEnd
		Size     memory.Extent
	}](c.caller, a[0])
	if err != nil {
		return nil, err
	}
	return c.driverCopy(p.To, p.From, p.Size)
}
