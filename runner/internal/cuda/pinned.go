package cuda

import (
	"cmp"
	"encoding/binary"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// mapped is the flag that asks for memory which kernels can reach.
const mapped = 2

func pinnedCalls() calls {
	return calls{
		"cudaMallocHost cuMemAllocHost_v2": withZero(2, notInCapture((*server).mallocHost)),
		"cudaHostAlloc cuMemHostAlloc":     notInCapture((*server).mallocHost),
		"cudaFreeHost cuMemFreeHost": notInCapture(func(s *server, a arguments) error {
			if r := s.regionAt(a[0]); r != nil && r.Address == a[0] && (r.kind == pinnedMemory || r.borrowed) {
				return s.freeRegion(r)
			} else if a[0] != 0 {
				return errInvalidValue
			}
			return nil
		}),
		"cudaHostRegister cuMemHostRegister_v2": (*server).register,
		"cudaHostUnregister cuMemHostUnregister": func(s *server, a arguments) error {
			if r := s.regionAt(a[0]); r != nil && r.Address == a[0] && r.kind == registeredMemory && !r.borrowed {
				return s.freeRegion(r)
			}
			return errNotRegistered
		},
		"cudaHostGetDevicePointer cuMemHostGetDevicePointer_v2": ofPinned(func(s *server, r *region, a arguments) error {
			address, err := s.devicePointer(r, a[1])
			return cmp.Or(err, put(s, a[0], address))
		}),
		"cudaHostGetFlags cuMemHostGetFlags": ofPinned(func(s *server, r *region, a arguments) error {
			return put(s, a[0], r.flags|mapped) // with unified addressing, all of it is
		}),
	}
}

func ofPinned(handle func(*server, *region, arguments) error) handler {
	return func(s *server, a arguments) error {
		if r := s.regionAt(a[1]); r != nil && r.kind != deviceMemory {
			return handle(s, r, a)
		}
		return errInvalidValue
	}
}

// mallocHost gives memory at a device address, since any kernel may be handed it. That takes
// room from the GPU, so what is beyond an allowance, and not asked for as mapped, is registered instead.
func (s *server) mallocHost(a arguments) (err error) {
	const allFlags, allowance = 7, 1 << 30
	if a[0] == 0 || uint32(a[2]) > allFlags {
		return errInvalidValue
	}
	if a[1] == 0 {
		return put(s, a[0], uint64(0))
	}
	reply := command.Reply{Refusal: command.OutOfMemory}
	if a[2]&mapped != 0 || a[1] <= allowance-min(s.pinnedBytes, allowance) {
		reply, err = s.attempt(&command.Command{Op: command.Allocate, Size: a[1]})
	}
	r := &region{Range: shim.Range{Address: reply.Address, Size: a[1]}, kind: pinnedMemory, flags: uint32(a[2])}
	switch {
	case err != nil:
	case reply.Refusal == "":
		s.pinnedBytes += r.Size
		err = s.link.Map(r.Address, r.Size)
	default:
		r.kind, r.borrowed = registeredMemory, true
		if r.Address, err = s.link.Allocate(r.Size); err == nil && r.Address == 0 {
			err = errMemoryAllocation
		}
	}
	if err != nil {
		return err
	}
	return put(s, a[0], s.addRegion(r).Address)
}

func (s *server) register(a arguments) error {
	next, _ := s.search(a[0])
	switch {
	case s.regionAt(a[0]) != nil || next < len(s.regions) && s.regions[next].Address-a[0] < a[1]:
		return errAlreadyRegistered
	case a[0] == 0 || a[1] == 0 || command.IsDeviceAddress(a[0]):
		return errInvalidValue
	}
	s.addRegion(&region{Range: shim.Range{Address: a[0], Size: a[1]}, kind: registeredMemory, flags: uint32(a[2])})
	return nil
}

// devicePointer returns where kernels find host memory, and sees that they do.
func (s *server) devicePointer(r *region, address uint64) (uint64, error) {
	if r.isExposed {
		return address, nil
	}
	if r.kind != registeredMemory {
		err := s.catchUp() // or what earlier jobs do would depend on when they start
		s.expose(r)
		return address, err
	}
	if r.mirror == nil {
		mirror, err := s.allocate(r.Size)
		if err == nil {
			err = s.link.Host.Reserve(mirror.Address, mirror.Size)
		}
		if err != nil {
			return 0, err
		}
		r.mirror, mirror.original, mirror.owner = mirror, r, ofRuntime
		s.expose(mirror)
	}
	return r.mirror.Address + address - r.Address, nil
}

// exposeArguments lets a kernel reach the host memory that its arguments point to.
func (s *server) exposeArguments(params []byte) error {
	for ; len(s.hidden) > 0 && len(params) >= 8; params = params[8:] {
		address := binary.LittleEndian.Uint64(params)
		if r := s.regionAt(address); r != nil && r.kind != deviceMemory {
			address, err := s.devicePointer(r, address)
			if err != nil {
				return err
			}
			binary.LittleEndian.PutUint64(params, address)
		}
	}
	return nil
}

// exposeTargets does the like for the pinned memory that data on its way to the device points to.
// Most pinned memory only stages copies, and need not be looked at before every launch.
func (s *server) exposeTargets(address uint64, data []byte) {
	if s.pinnedBytes == 0 {
		return
	}
	for i := int(-address % 8); i+8 <= len(data); i += 8 {
		if word := binary.LittleEndian.Uint64(data[i:]); command.IsDeviceAddress(word) {
			if r := s.regionAt(word); r != nil && r.kind == pinnedMemory {
				s.expose(r)
			}
		}
	}
}
