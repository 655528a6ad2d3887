package streams

import (
	"fmt"
	"maps"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
)

// AttributeValue is a cudaLaunchAttributeValue.
type AttributeValue [8]uint64

// Hints are the attributes of a stream or a kernel's node, by cudaLaunchAttributeID. They are kept, and change nothing.
type Hints map[uint32]AttributeValue

// These are the attributes that are only hints.
const accessWindow, syncPolicy, priority, syncDomainMap, syncDomain, carveOut = 1, 3, 8, 9, 10, 14

func checkHint(gpu *api.GPU, id uint32) error {
	switch id {
	case accessWindow, syncPolicy, priority, syncDomainMap, syncDomain, carveOut:
		return nil
	default:
		return gpu.Unsupported(fmt.Sprintf("of attribute %d", id))
	}
}

// Set takes an attribute's number, and a pointer to its value.
func (h *Hints) Set(caller *api.Caller, gpu *api.GPU, id, pointer uint64) error {
	if err := checkHint(gpu, uint32(id)); err != nil {
		return err
	}
	value, err := api.Read[AttributeValue](caller, pointer)
	if err != nil || uint32(id) == priority { // There is one priority, to which any other is clamped.
		return err
	}
	if *h == nil {
		*h = Hints{}
	}
	(*h)[uint32(id)] = value
	return nil
}

// Get is the reverse of Set.
func (h *Hints) Get(caller *api.Caller, gpu *api.GPU, id, pointer uint64) error {
	const automatic = 1
	if err := checkHint(gpu, uint32(id)); err != nil {
		return err
	}
	value, isSet := (*h)[uint32(id)]
	if !isSet && uint32(id) == syncPolicy {
		value[0] = automatic
	}
	return api.Put(caller, pointer, value)
}

// AttributeCalls are those about the attributes of streams.
func (s *Streams) AttributeCalls() api.Calls {
	return api.Calls{
		"cudaStreamSetAttribute cuStreamSetAttribute": s.OfStream(func(in *Stream, a api.Args) error { return in.Hints.Set(s.caller, s.gpu, a[1], a[2]) }),
		"cudaStreamGetAttribute cuStreamGetAttribute": s.OfStream(func(in *Stream, a api.Args) error { return in.Hints.Get(s.caller, s.gpu, a[1], a[2]) }),
		"cudaStreamCopyAttributes cuStreamCopyAttributes": s.OfStream(func(to *Stream, a api.Args) error {
			from, err := s.Stream(a[1])
			if err == nil {
				to.Hints = maps.Clone(from.Hints)
			}
			return err
		}),
	}
}
