package memory

import (
	"cmp"
	"encoding/binary"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// mappedFlag asks for host memory that kernels can reach.
const mappedFlag = 2

// PinnedCalls are those about pinned and registered memory.
func (m *Memory) PinnedCalls() api.Calls {
	notInCapture := m.streams.NotInCapture
	return api.Calls{
		"cudaMallocHost cuMemAllocHost_v2":       api.WithZero(2, notInCapture(m.mallocHost)),
		"cudaHostAlloc cuMemHostAlloc":           notInCapture(m.mallocHost),
		"cudaFreeHost cuMemFreeHost":             notInCapture(m.freeHost),
		"cudaHostRegister cuMemHostRegister_v2":  m.register,
		"cudaHostUnregister cuMemHostUnregister": m.unregister,
		"cudaHostGetDevicePointer cuMemHostGetDevicePointer_v2": m.ofPinned(func(r *Region, a api.Args) error {
			address, err := m.DevicePointer(r, a[1])
			return cmp.Or(err, api.Put(m.caller, a[0], address))
		}),
		"cudaHostGetFlags cuMemHostGetFlags": m.ofPinned(func(r *Region, a api.Args) error {
			return api.Put(m.caller, a[0], r.Flags|mappedFlag) // With unified addressing, all of it is mapped.
		}),
	}
}

func (m *Memory) ofPinned(handle func(*Region, api.Args) error) api.Handler {
	return func(a api.Args) error {
		if r := m.RegionAt(a[1]); r != nil && r.Kind != Device {
			return handle(r, a)
		}
		return api.ErrInvalidValue
	}
}

// mallocHost gives memory at a device address, since any kernel may be handed it. That takes
// room from the GPU, so what is beyond an allowance, and not asked for as mapped, is registered instead.
func (m *Memory) mallocHost(a api.Args) (err error) {
	const allFlags, allowance = 7, 1 << 30
	result, size, flags := a[0], a[1], uint32(a[2])
	if result == 0 || flags > allFlags {
		return api.ErrInvalidValue
	}
	if size == 0 {
		return api.Put(m.caller, result, uint64(0))
	}
	reply := command.Reply{Refusal: command.OutOfMemory}
	if flags&mappedFlag != 0 || size <= allowance-min(m.PinnedBytes, allowance) {
		reply, err = m.gpu.Attempt(&command.Command{Op: command.Allocate, Size: size})
	}
	if err != nil {
		return err
	}
	r := &Region{Range: shim.Range{Address: reply.Address, Size: size}, Kind: Pinned, Flags: flags}
	if reply.Refusal == "" {
		m.PinnedBytes += size
		err = m.caller.Link.Map(r.Address, size)
	} else {
		r.Kind, r.Borrowed = Registered, true
		r.Address, err = m.caller.Link.Allocate(size)
	}
	if err != nil {
		return err
	}
	if r.Address == 0 {
		return api.ErrMemoryAllocation
	}
	m.Add(r)
	return api.Put(m.caller, result, r.Address)
}

func (m *Memory) freeHost(a api.Args) error {
	if a[0] == 0 {
		return nil
	}
	if r := m.RegionAt(a[0]); r != nil && r.Address == a[0] && (r.Kind == Pinned || r.Borrowed) {
		return m.Free(r)
	}
	return api.ErrInvalidValue
}

func (m *Memory) register(a api.Args) error {
	address, size := a[0], a[1]
	next, _ := m.search(address)
	switch {
	case m.RegionAt(address) != nil || next < len(m.Regions) && m.Regions[next].Address-address < size:
		return api.ErrAlreadyRegistered
	case address == 0 || size == 0 || command.IsDeviceAddress(address):
		return api.ErrInvalidValue
	}
	m.Add(&Region{Range: shim.Range{Address: address, Size: size}, Kind: Registered, Flags: uint32(a[2])})
	return nil
}

func (m *Memory) unregister(a api.Args) error {
	if r := m.RegionAt(a[0]); r != nil && r.Address == a[0] && r.Kind == Registered && !r.Borrowed {
		return m.Free(r)
	}
	return api.ErrNotRegistered
}

// DevicePointer returns where kernels find an address of host memory, and sees that they do.
func (m *Memory) DevicePointer(r *Region, address uint64) (uint64, error) {
	if r.IsExposed {
		return address, nil
	}
	if r.Kind != Registered {
		err := m.streams.CatchUp() // Otherwise what earlier jobs do would depend on when they start.
		m.expose(r)
		return address, err
	}
	if r.Mirror == nil {
		mirror, err := m.Allocate(r.Size)
		if err != nil {
			return 0, err
		}
		if err := m.caller.Link.Host.Reserve(mirror.Address, mirror.Size); err != nil {
			return 0, err
		}
		r.Mirror = mirror
		mirror.Original, mirror.Owner = r, OfRuntime
		m.expose(mirror)
	}
	return r.Mirror.Address + address - r.Address, nil
}

// ExposeArguments lets a kernel reach the host memory that its arguments point to.
func (m *Memory) ExposeArguments(params []byte) error {
	for ; len(m.Hidden) > 0 && len(params) >= 8; params = params[8:] {
		address := binary.LittleEndian.Uint64(params)
		if r := m.RegionAt(address); r != nil && r.Kind != Device {
			address, err := m.DevicePointer(r, address)
			if err != nil {
				return err
			}
			binary.LittleEndian.PutUint64(params, address)
		}
	}
	return nil
}

// ExposeTargets does the like for the pinned memory that data on its way to a device address points to.
// Most pinned memory only stages copies, and need not be looked at before every launch.
func (m *Memory) ExposeTargets(address uint64, data []byte) {
	if m.PinnedBytes == 0 {
		return
	}
	for i := int(-address % 8); i+8 <= len(data); i += 8 {
		if word := binary.LittleEndian.Uint64(data[i:]); command.IsDeviceAddress(word) {
			if r := m.RegionAt(word); r != nil && r.Kind == Pinned {
				m.expose(r)
			}
		}
	}
}
