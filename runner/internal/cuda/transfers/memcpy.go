package transfers

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// direction is a cudaMemcpyKind.
type direction uint32

const (
	hostToHost direction = iota
	hostToDevice
	deviceToHost
	deviceToDevice
	inferred
)

// CopyCalls are those that copy between pointers and variables.
func (c *Copier) CopyCalls() api.Calls {
	blocking, inStream := c.streams.Blocking, c.streams.InStream
	return api.Calls{
		"cudaMemcpy": blocking(c.Linear), "cudaMemcpyAsync": inStream(4, c.Linear),
		"cudaMemcpy2D": blocking(c.copy2D), "cudaMemcpy2DAsync": inStream(7, c.copy2D),
		"cudaMemcpy3D": blocking(c.Copy3D), "cudaMemcpy3DAsync": inStream(1, c.Copy3D),
		"cudaMemcpyPeer": blocking(c.peerCopy), "cudaMemcpyPeerAsync": inStream(5, c.peerCopy),
		"cudaMemcpyToSymbol": blocking(c.ToSymbol), "cudaMemcpyToSymbolAsync": inStream(5, c.ToSymbol),
		"cudaMemcpyFromSymbol": blocking(c.FromSymbol), "cudaMemcpyFromSymbolAsync": inStream(5, c.FromSymbol),

		"cuMemcpy": blocking(c.directed(inferred)), "cuMemcpyAsync": inStream(3, c.directed(inferred)),
		"cuMemcpyHtoD_v2": blocking(c.directed(hostToDevice)), "cuMemcpyHtoDAsync_v2": inStream(3, c.directed(hostToDevice)),
		"cuMemcpyDtoH_v2": blocking(c.directed(deviceToHost)), "cuMemcpyDtoHAsync_v2": inStream(3, c.directed(deviceToHost)),
		"cuMemcpyDtoD_v2": blocking(c.directed(deviceToDevice)), "cuMemcpyDtoDAsync_v2": inStream(3, c.directed(deviceToDevice)),
		"cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2": blocking(c.driverCopy2D), "cuMemcpy2DAsync_v2": inStream(1, c.driverCopy2D),
		"cuMemcpy3D_v2": blocking(c.DriverCopy3D), "cuMemcpy3DAsync_v2": inStream(1, c.DriverCopy3D),
	}
}

// prepare goes by where the pointers are, as CUDA does with unified addressing, and only checks the stated direction.
func (c *Copier) prepare(to, from memory.Box, size memory.Extent, kind direction) (streams.Work, error) {
	reachable := func(b memory.Box) bool {
		return command.IsDeviceAddress(b.Address) || c.memory.RegionAt(b.Address) != nil
	}
	toDevice := kind == hostToDevice || kind == deviceToDevice
	fromDevice := kind == deviceToHost || kind == deviceToDevice
	switch {
	case kind > inferred:
		return nil, api.ErrInvalidMemcpyDirection
	case size.IsEmpty():
		return &streams.NoWork{}, nil
	case size.Height*size.Depth > 1 && size.Width > min(to.Pitch, from.Pitch):
		return nil, api.ErrInvalidPitch
	case to.Address == 0, from.Address == 0, toDevice && !reachable(to), fromDevice && !reachable(from):
		return nil, c.gpu.Refuse(api.ErrInvalidValue, "a pointer is null, or is not a device pointer where it should be")
	default:
		return &CopyWork{c, to, from, size}, cmp.Or(c.checkInside(to, size), c.checkInside(from, size))
	}
}

func (c *Copier) prepareLinear(to, from, size uint64, kind direction) (streams.Work, error) {
	return c.prepare(memory.Box{Address: to}, memory.Box{Address: from}, memory.Row(size), kind)
}

// Linear takes the arguments of cudaMemcpy.
func (c *Copier) Linear(a api.Args) (streams.Work, error) {
	return c.prepareLinear(a[0], a[1], a[2], direction(a[3]))
}

// directed is for the driver's copies, which have their direction in their names.
func (c *Copier) directed(kind direction) streams.Maker {
	return func(a api.Args) (streams.Work, error) { return c.prepareLinear(a[0], a[1], a[2], kind) }
}

func (c *Copier) peerCopy(a api.Args) (streams.Work, error) {
	if uint32(a[1]) != 0 || uint32(a[3]) != 0 {
		return nil, api.ErrInvalidDevice
	}
	return c.prepareLinear(a[0], a[2], a[4], deviceToDevice)
}

// Rows copies a rectangle between any two kinds of memory.
func (c *Copier) Rows(to, from memory.Box, size memory.Extent) (streams.Work, error) {
	return c.prepare(to, from, size, inferred)
}

func (c *Copier) copy2D(a api.Args) (streams.Work, error) {
	to, from := memory.Box{Address: a[0], Pitch: a[1]}, memory.Box{Address: a[2], Pitch: a[3]}
	size := memory.Rectangle(a[4], a[5])
	if size.Width > min(to.Pitch, from.Pitch) && size.Height > 0 {
		return nil, api.ErrInvalidPitch
	}
	return c.prepare(to, from, size, direction(a[6]))
}

// copyEnd is one end of a copy in three dimensions: an array, or else a pointer.
type copyEnd struct {
	Array   uint64
	X, Y, Z uint64
	Pointer memory.PitchedPointer
}

// copyParams is a cudaMemcpy3DParms.
type copyParams struct {
	From, To copyEnd
	Extent   memory.Extent
	Kind, _  direction
}

// Copy3D takes the argument of cudaMemcpy3D.
func (c *Copier) Copy3D(a api.Args) (streams.Work, error) {
	p, err := api.Read[copyParams](c.caller, a[0])
	if err != nil {
		return nil, err
	}
	// Widths are in elements if an array takes part, and so are the positions in an array.
	size := p.Extent
	if array := c.memory.Arrays.Items[cmp.Or(p.From.Array, p.To.Array)]; array != nil {
		size.Width = memory.Product(size.Width, array.ElementBytes())
	}
	to, toErr := c.boxOf(p.To, size)
	from, fromErr := c.boxOf(p.From, size)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return nil, err
	}
	return c.prepare(to, from, size, p.Kind)
}

func (c *Copier) boxOf(end copyEnd, size memory.Extent) (memory.Box, error) {
	pointer := end.Pointer
	switch array := c.memory.Arrays.Items[end.Array]; {
	case (end.Array == 0) == (pointer.Address == 0), end.Array == 0 && size.Depth > 1 && end.Y+size.Height > pointer.Height:
		return memory.Box{}, api.ErrInvalidValue
	case end.Array == 0:
		whole := memory.Box{Address: pointer.Address, Pitch: pointer.Pitch, SlicePitch: pointer.Pitch * pointer.Height}
		return whole.At(end.X, end.Y, end.Z), nil
	case array == nil:
		return memory.Box{}, api.ErrInvalidHandle
	default:
		return array.Box(memory.Product(end.X, array.ElementBytes()), end.Y, end.Z, size)
	}
}

func (c *Copier) insideSymbol(symbol, offset, size uint64) (uint64, error) {
	r, err := c.modules.Symbol(symbol)
	if err == nil && (offset > r.Size || size > r.Size-offset) {
		err = api.ErrInvalidValue
	}
	return r.Address + offset, err
}

// ToSymbol takes the arguments of cudaMemcpyToSymbol.
func (c *Copier) ToSymbol(a api.Args) (streams.Work, error) {
	to, err := c.insideSymbol(a[0], a[3], a[2])
	if err != nil {
		return nil, err
	}
	kind := direction(a[4])
	if kind == hostToHost || kind == deviceToHost {
		return nil, api.ErrInvalidMemcpyDirection
	}
	return c.prepareLinear(to, a[1], a[2], kind)
}

// FromSymbol takes the arguments of cudaMemcpyFromSymbol.
func (c *Copier) FromSymbol(a api.Args) (streams.Work, error) {
	from, err := c.insideSymbol(a[1], a[3], a[2])
	if err != nil {
		return nil, err
	}
	kind := direction(a[4])
	if kind == hostToHost || kind == hostToDevice {
		return nil, api.ErrInvalidMemcpyDirection
	}
	return c.prepareLinear(a[0], from, a[2], kind)
}
