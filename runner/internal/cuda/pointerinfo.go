package cuda

import (
	"cmp"
	"fmt"
)

// memoryType is a cudaMemoryType.
func (r *region) memoryType() int32 {
	if r == nil {
		return 0
	}
	return map[regionKind]int32{pinnedMemory: 1, registeredMemory: 1, deviceMemory: 2, managedMemory: 3}[r.kind]
}

// pointerAttributes is a cudaPointerAttributes, up to what CUDA 13 reserves.
type pointerAttributes struct {
	Type, Device               int32
	DevicePointer, HostPointer uint64
}

func (s *server) describePointer(address uint64) (pointerAttributes, error) {
	const noDevice = -2
	r := s.regionAt(address)
	p := pointerAttributes{Type: r.memoryType(), DevicePointer: address, HostPointer: address}
	switch {
	case r == nil:
		p.Device, p.DevicePointer = noDevice, 0
	case r.kind == deviceMemory:
		p.HostPointer = 0
	case r.kind == registeredMemory:
		var err error
		p.DevicePointer, err = s.devicePointer(r, address)
		return p, err
	}
	return p, nil
}

func pointerCalls() calls {
	return calls{
		"cudaPointerGetAttributes": func(s *server, a arguments) error {
			p, err := s.describePointer(a[1])
			return cmp.Or(err, put(s, a[0], p))
		},
		"cuPointerGetAttribute": func(s *server, a arguments) error {
			if s.regionAt(a[2]) == nil {
				return errInvalidValue
			}
			return s.pointerAttribute(a[0], uint32(a[1]), a[2])
		},
		"cuPointerGetAttributes": func(s *server, a arguments) error {
			which, whichErr := readList[uint32](s, a[1], uint64(uint32(a[0])))
			places, err := readList[uint64](s, a[2], uint64(uint32(a[0])))
			for i := 0; whichErr == nil && err == nil && i < len(which); i++ {
				err = s.pointerAttribute(places[i], which[i], a[3])
			}
			return cmp.Or(whichErr, err)
		},
		"cuMemGetAddressRange_v2": func(s *server, a arguments) error {
			r := s.regionAt(a[2])
			if r == nil {
				return errNotFound
			}
			return cmp.Or(offer(s, a[0], r.Address), offer(s, a[1], r.Size))
		},
	}
}

func (s *server) pointerAttribute(result uint64, which uint32, address uint64) error {
	const context, memoryType, devicePointer, hostPointer, isManaged, ordinal, start, size = 1, 2, 3, 4, 8, 9, 11, 12
	p, err := s.describePointer(address)
	r := cmp.Or(s.regionAt(address), &region{})
	if value, known := map[uint32]int32{memoryType: min(p.Type, 2), isManaged: asInt(r.kind == managedMemory), ordinal: p.Device}[which]; known {
		return cmp.Or(err, put(s, result, value))
	}
	if value, known := map[uint32]uint64{
		context: s.currentContext(), devicePointer: p.DevicePointer, hostPointer: p.HostPointer, start: r.Address, size: r.Size,
	}[which]; known {
		return cmp.Or(err, put(s, result, value))
	}
	return s.unsupported(fmt.Sprintf("of attribute %d", which))
}
