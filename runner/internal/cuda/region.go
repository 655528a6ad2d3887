package cuda

import (
	"cmp"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// memory is what the program has allocated or registered.
type memory struct {
	regions []*region // by address
	// exposed are those of which both the host and kernels have a copy, which are kept alike.
	exposed []*region
	// hidden are the pinned and registered ones whose addresses kernels have not been given as they are.
	hidden []shim.Range
	// stale says that kernels may have changed exposed memory since it was last pulled.
	stale       bool
	pinnedBytes uint64
	threshold   uint64 // of the memory pool
	buffer      []byte
	polling
}

type regionKind uint8

const (
	deviceMemory regionKind = iota
	// The program has these two at their device addresses.
	pinnedMemory
	managedMemory
	// registeredMemory is the program's own. Kernels reach it through a mirror in device memory.
	registeredMemory
)

// owner is who may free a region.
type owner uint8

const (
	ofProgram owner = iota
	ofRuntime
	ofGraph  // it stays for the next launch, whatever the program frees
	ofModule // it outlives a reset
)

type region struct {
	shim.Range
	kind  regionKind
	flags uint32
	owner owner
	// borrowed says that warpsim took registered memory from the program's heap.
	borrowed bool

	mirror, original *region
	isExposed        bool
	known            []checkpoint.Data // what the device had in each chunk, when it was last pulled
}

func (r *region) isMirror() bool { return r.original != nil }

func (r *region) holds(address, size uint64) bool {
	return r != nil && address-r.Address < r.Size && size <= r.Size-(address-r.Address)
}

// isShared reports whether warpsim can reach the host's copy at any time.
func (r *region) isShared() bool {
	return r != nil && (r.kind == pinnedMemory || r.kind == managedMemory)
}

func (m *memory) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(m.regions, address, func(r *region, address uint64) int { return cmp.Compare(r.Address, address) })
}

// regionAt returns the one that holds an address, or nil.
func (m *memory) regionAt(address uint64) *region {
	i, found := m.search(address)
	if !found {
		i--
	}
	if i < 0 || !m.regions[i].holds(address, 0) {
		return nil
	}
	return m.regions[i]
}

func (s *server) addRegion(r *region) *region {
	i, _ := s.search(r.Address)
	s.regions = slices.Insert(s.regions, i, r)
	if r.kind == pinnedMemory || r.kind == registeredMemory {
		s.hidden, s.launchesChanged = append(s.hidden, r.Range), true
	}
	return r
}

func (s *server) unhide(r *region) {
	s.hidden = slices.DeleteFunc(s.hidden, func(other shim.Range) bool { return other == r.Range })
	s.launchesChanged = true
}

func (s *server) expose(r *region) {
	if !r.isExposed {
		r.isExposed, s.exposed = true, append(s.exposed, r)
		s.unhide(r)
	}
}

// dropRegion forgets a region, and zeroes the host's copy for whatever is allocated there next.
func (s *server) dropRegion(r *region) error {
	i, _ := s.search(r.Address)
	if s.regions = slices.Delete(s.regions, i, i+1); r.kind == deviceMemory && !r.isMirror() {
		return nil
	}
	s.unhide(r)
	s.exposed = slices.DeleteFunc(s.exposed, func(other *region) bool { return other == r })
	if r.kind == registeredMemory {
		return nil
	}
	if r.kind == pinnedMemory {
		s.pinnedBytes -= r.Size
	}
	return s.link.Host.Discard(r.Address, r.Size)
}
