package streams

import (
	"fmt"
	"maps"
	"math"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/sim"
)

// AttributeValue is a cudaLaunchAttributeValue.
type AttributeValue [8]uint64

// Hints are the attributes of a stream, a launch or a kernel's node that change no result, by cudaLaunchAttributeID.
type Hints map[uint32]AttributeValue

// These are the attributes that are only hints. Those about synchronisation change nothing, and only a launch can be dependent.
const accessWindow, syncPolicy, dependent, priority, syncDomainMap, syncDomain, carveOut = 1, 3, 6, 8, 9, 10, 14

func checkHint(gpu *api.GPU, id uint32) error {
	switch id {
	case accessWindow, syncPolicy, priority, syncDomainMap, syncDomain, carveOut:
		return nil
	default:
		return gpu.Unsupported(fmt.Sprintf("of attribute %d", id))
	}
}

// highestPriority is the most urgent. The least is 0.
func highestPriority(gpu *api.GPU) int32 {
	if gpu.Dialect < api.QueuedCopies {
		return 0
	}
	return -5
}

func (v *AttributeValue) window() sim.AccessWindow {
	return sim.AccessWindow{
		Address: v[0], Bytes: v[1], HitRatio: math.Float32frombits(uint32(v[2])), Hit: sim.AccessProperty(v[2] >> 32), Miss: sim.AccessProperty(v[3]),
	}
}

func (v *AttributeValue) isValidFor(id uint32) bool {
	switch w := v.window(); id {
	case accessWindow:
		return w.Bytes == 0 || w.HitRatio >= 0 && w.HitRatio <= 1 && w.Hit <= sim.AccessPersisting && w.Miss <= sim.AccessPersisting
	case carveOut:
		return int32(v[0]) <= 100
	default:
		return true
	}
}

// Put keeps the value of a hint. A priority is clamped to the GPU's range.
func (h *Hints) Put(gpu *api.GPU, id uint32, value AttributeValue) error {
	if !value.isValidFor(id) && gpu.Dialect >= api.QueuedCopies {
		return api.ErrInvalidValue
	}
	if id == priority {
		value = AttributeValue{uint64(uint32(min(max(int32(value[0]), highestPriority(gpu)), 0)))}
	}
	if *h == nil {
		*h = Hints{}
	}
	(*h)[id] = value
	return nil
}

// Priority is 0 unless one has been put.
func (h Hints) Priority() int { return int(int32(h[priority][0])) }

// Over returns the hints together with those of some others that they lack.
func (h Hints) Over(others Hints) Hints {
	if len(others) == 0 {
		return h
	}
	both := maps.Clone(others)
	maps.Copy(both, h)
	return both
}

// ApplyTo gives a launch those that the device heeds.
func (h Hints) ApplyTo(l *sim.Hints) {
	l.Priority, l.Dependent = h.Priority(), uint32(h[dependent][0]) != 0
	if value := h[accessWindow]; value.window().Bytes > 0 {
		l.Window = value.window()
	}
	if value, isSet := h[carveOut]; isSet && int32(value[0]) >= 0 {
		l.CarveOut = new(int(int32(value[0])))
	}
}

// Set takes an attribute's number, and a pointer to its value.
func (h *Hints) Set(caller *api.Caller, gpu *api.GPU, id, pointer uint64) error {
	if err := checkHint(gpu, uint32(id)); err != nil {
		return err
	}
	value, err := api.Read[AttributeValue](caller, pointer)
	if err != nil {
		return err
	}
	*h = maps.Clone(*h) // a graph or another stream may share them
	return h.Put(gpu, uint32(id), value)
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
				to.Hints = from.Hints
			}
			return err
		}),
	}
}
