package memory

import (
	"cmp"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
)

// memoryType is the cudaMemoryType of a region, which may be nil.
func (r *Region) memoryType() int32 {
	if r == nil {
		return 0
	}
	return map[Kind]int32{Pinned: 1, Registered: 1, Device: 2, Managed: 3}[r.Kind]
}

// pointerAttributes is a cudaPointerAttributes, up to what CUDA 13 reserves.
type pointerAttributes struct {
	Type, Device               int32
	DevicePointer, HostPointer uint64
}

func (m *Memory) describePointer(address uint64) (p pointerAttributes, err error) {
	const noDevice = -2
	r := m.RegionAt(address)
	p = pointerAttributes{Type: r.memoryType(), DevicePointer: address, HostPointer: address}
	switch {
	case r == nil:
		p.Device, p.DevicePointer = noDevice, 0
	case r.Kind == Device:
		p.HostPointer = 0
	case r.Kind == Registered:
		p.DevicePointer, err = m.DevicePointer(r, address)
	}
	return p, err
}

// PointerCalls are those that say what a pointer points to. Every pointer belongs to the current context.
func (m *Memory) PointerCalls(currentContext func() uint64) api.Calls {
	return api.Calls{
		"cudaPointerGetAttributes": func(a api.Args) error {
			p, err := m.describePointer(a[1])
			return cmp.Or(err, api.Put(m.caller, a[0], p))
		},
		"cuPointerGetAttribute": func(a api.Args) error {
			if m.RegionAt(a[2]) == nil {
				return api.ErrInvalidValue
			}
			return m.pointerAttribute(a[0], uint32(a[1]), a[2], currentContext())
		},
		"cuPointerGetAttributes": func(a api.Args) error {
			count := uint64(uint32(a[0]))
			which, whichErr := api.ReadList[uint32](m.caller, a[1], count)
			places, placesErr := api.ReadList[uint64](m.caller, a[2], count)
			err := cmp.Or(whichErr, placesErr)
			for i := 0; err == nil && i < len(which); i++ {
				err = m.pointerAttribute(places[i], which[i], a[3], currentContext())
			}
			return err
		},
		"cuMemGetAddressRange_v2": func(a api.Args) error {
			r := m.RegionAt(a[2])
			if r == nil {
				return api.ErrNotFound
			}
			return cmp.Or(api.Offer(m.caller, a[0], r.Address), api.Offer(m.caller, a[1], r.Size))
		},
	}
}

func (m *Memory) pointerAttribute(result uint64, which uint32, address, currentContext uint64) error {
	const context, memoryType, devicePointer, hostPointer, isManaged, ordinal, start, size = 1, 2, 3, 4, 8, 9, 11, 12
	p, err := m.describePointer(address)
	r := cmp.Or(m.RegionAt(address), &Region{})
	narrow := map[uint32]int32{memoryType: min(p.Type, 2), isManaged: api.AsInt(r.Kind == Managed), ordinal: p.Device}
	if value, known := narrow[which]; known {
		return cmp.Or(err, api.Put(m.caller, result, value))
	}
	wide := map[uint32]uint64{context: currentContext, devicePointer: p.DevicePointer, hostPointer: p.HostPointer, start: r.Address, size: r.Size}
	if value, known := wide[which]; known {
		return cmp.Or(err, api.Put(m.caller, result, value))
	}
	return m.gpu.Unsupported(fmt.Sprintf("of attribute %d", which))
}
