package cuda

import (
	"cmp"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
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

// pitchedPointer is a cudaPitchedPtr.
type pitchedPointer struct{ Address, Pitch, Width, Height uint64 }

func copyCalls() calls {
	all := calls{
		"cudaMemcpy": blocking((*server).linearCopy), "cudaMemcpyAsync": inStream(4, (*server).linearCopy),
		"cudaMemcpy2D": blocking((*server).copy2D), "cudaMemcpy2DAsync": inStream(7, (*server).copy2D),
		"cudaMemcpy3D": blocking((*server).copy3D), "cudaMemcpy3DAsync": inStream(1, (*server).copy3D),
		"cudaMemcpyPeer": blocking((*server).peerCopy), "cudaMemcpyPeerAsync": inStream(5, (*server).peerCopy),
		"cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2": blocking((*server).driverCopy2D), "cuMemcpy2DAsync_v2": inStream(1, (*server).driverCopy2D),
	}
	for form, kind := range map[string]direction{"%s": inferred, "HtoD%s_v2": hostToDevice, "DtoH%s_v2": deviceToHost, "DtoD%s_v2": deviceToDevice} {
		fixedKind := func(s *server, a arguments) (work, error) {
			return s.linearCopy(&shim.Arguments{a[0], a[1], a[2], uint64(kind)})
		}
		all["cuMemcpy"+fmt.Sprintf(form, "")], all["cuMemcpy"+fmt.Sprintf(form, "Async")] = blocking(fixedKind), inStream(3, fixedKind)
	}
	return all
}

// prepareCopy goes by where the pointers are, as CUDA does with unified addressing, and only checks the stated direction.
func (s *server) prepareCopy(to, from box, size extent, kind direction) (work, error) {
	reachable := func(b box) bool { return command.IsDeviceAddress(b.address) || s.regionAt(b.address) != nil }
	switch w := (&copyWork{to, from, size}); {
	case kind > inferred:
		return nil, errInvalidMemcpyDirection
	case size.isEmpty():
		return noWork{}, nil
	case size.Height*size.Depth > 1 && size.Width > min(to.pitch, from.pitch):
		return nil, errInvalidPitch
	case to.address == 0, from.address == 0,
		!reachable(to) && (kind == hostToDevice || kind == deviceToDevice), !reachable(from) && (kind == deviceToHost || kind == deviceToDevice):
		return nil, s.refuse(errInvalidValue, "a pointer is null, or is not a device pointer where it should be")
	default:
		return w, cmp.Or(s.checkInside(to, size), s.checkInside(from, size))
	}
}

func (s *server) linearCopy(a arguments) (work, error) {
	return s.prepareCopy(box{address: a[0]}, box{address: a[1]}, extent{a[2], 1, 1}, direction(a[3]))
}

func (s *server) peerCopy(a arguments) (work, error) {
	if uint32(a[1]) != 0 || uint32(a[3]) != 0 {
		return nil, errInvalidDevice
	}
	return s.linearCopy(&shim.Arguments{a[0], a[2], a[4], uint64(deviceToDevice)})
}

func (s *server) copy2D(a arguments) (work, error) {
	if a[4] > min(a[1], a[3]) && a[5] > 0 {
		return nil, errInvalidPitch
	}
	return s.prepareCopy(box{address: a[0], pitch: a[1]}, box{address: a[2], pitch: a[3]}, extent{a[4], a[5], 1}, direction(a[6]))
}

// copyEnd is one end of a copy in three dimensions: an array, or else a pointer.
type copyEnd struct {
	Array   uint64
	X, Y, Z uint64
	Pointer pitchedPointer
}

// copyParams is a cudaMemcpy3DParms.
type copyParams struct {
	From, To copyEnd
	Extent   extent
	Kind, _  direction
}

func (s *server) copy3D(a arguments) (work, error) {
	p, err := read[copyParams](s, a[0])
	if err != nil {
		return nil, err
	}
	// Widths are in elements if an array takes part, and so are the positions in an array.
	size := p.Extent
	if array := s.arrays.items[cmp.Or(p.From.Array, p.To.Array)]; array != nil {
		size.Width = product(size.Width, array.elementBytes())
	}
	var boxes [2]box
	for i, end := range []copyEnd{p.To, p.From} {
		switch array := s.arrays.items[end.Array]; {
		case (end.Array == 0) == (end.Pointer.Address == 0):
			return nil, errInvalidValue
		case end.Array == 0 && size.Depth > 1 && end.Y+size.Height > end.Pointer.Height:
			return nil, errInvalidValue
		case end.Array == 0:
			boxes[i] = box{end.Pointer.Address, end.Pointer.Pitch, end.Pointer.Pitch * end.Pointer.Height}.at(end.X, end.Y, end.Z)
		case array == nil:
			return nil, errInvalidHandle
		default:
			if boxes[i], err = array.box(product(end.X, array.elementBytes()), end.Y, end.Z, size); err != nil {
				return nil, err
			}
		}
	}
	return s.prepareCopy(boxes[0], boxes[1], size, p.Kind)
}

func (s *server) driverCopy2D(a arguments) (work, error) {
	const onHost, inArray = 1, 3
	p, err := read[struct {
		Ends [2]struct {
			X, Y                       uint64
			Type, _                    uint32
			Host, Device, Array, Pitch uint64
		}
		Width, Height uint64
	}](s, a[0])
	if err != nil {
		return nil, err
	}
	var boxes [2]box
	for i, end := range p.Ends {
		if end.Type == inArray {
			return nil, s.unsupported("with an array")
		}
		if end.Type == onHost {
			end.Device = end.Host
		}
		boxes[i] = box{address: end.Device, pitch: end.Pitch}.at(end.X, end.Y, 0)
	}
	return s.prepareCopy(boxes[1], boxes[0], extent{p.Width, p.Height, 1}, inferred)
}
