// Package virtual is the driver's virtual memory management: ranges of addresses, and physical memory that is mapped into them.
//
// The device has no page tables. So a reserved range is an allocation, which holds the bytes of whatever is mapped there,
// and physical memory needs room of its own only while it is not mapped.
package virtual

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/ipc"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// granularity is the unit of sizes and addresses.
const granularity = 2 << 20

// Space is the program's reserved ranges and physical memory.
type Space struct {
	caller  *api.Caller
	gpu     *api.GPU
	streams *streams.Streams
	memory  *memory.Memory
	sharing *ipc.Sharing

	Reservations map[uint64]*reservation // by address
	Handles      api.Table[physical]
	Mapped       []*physical // by address
}

type reservation struct {
	shim.Range
	// Backing holds as much of the range as can be mapped.
	Backing *memory.Region
}

type physical struct {
	Handle     uint64
	Properties properties
	// Range has the address 0 while it is not mapped. If it has been, Parked has its bytes meanwhile.
	shim.Range
	Parked     *memory.Region
	References int
	Access     uint64
	// segment has its bytes if other processes may have it too.
	segment ipc.SegmentID
}

// location is a CUmemLocation.
type location struct{ Type, ID uint32 }

var theDevice = location{Type: 1}

// properties is a CUmemAllocationProp.
type properties struct {
	Type, HandleTypes uint32
	Location          location
	_                 uint64
	Compression       uint8
	Flags             [7]uint8
}

// New returns a Space with nothing reserved.
func New(caller *api.Caller, gpu *api.GPU, s *streams.Streams, m *memory.Memory, sharing *ipc.Sharing) *Space {
	return &Space{caller: caller, gpu: gpu, streams: s, memory: m, sharing: sharing, Reservations: map[uint64]*reservation{}}
}

// Calls are all those of virtual memory management.
func (s *Space) Calls() api.Calls {
	return api.Calls{
		"cuMemGetAllocationGranularity":  func(a api.Args) error { return api.Put(s.caller, a[0], uint64(granularity)) },
		"cuMemAddressReserve":            s.reserve,
		"cuMemAddressFree":               s.freeAddresses,
		"cuMemCreate":                    s.create,
		"cuMemRelease":                   s.ofHandle(0, s.release),
		"cuMemMap":                       s.ofHandle(3, s.mapAt),
		"cuMemExportToShareableHandle":   s.ofHandle(1, s.export),
		"cuMemImportFromShareableHandle": s.importShared,
		"cuMemUnmap":                     s.unmap,
		"cuMemSetAccess":                 s.setAccess,
		"cuMemGetAccess":                 s.ofAddress(2, func(p *physical, a api.Args) error { return api.Put(s.caller, a[0], p.Access) }),
		"cuMemRetainAllocationHandle": s.ofAddress(1, func(p *physical, a api.Args) error {
			p.References++
			s.Handles.Items[p.Handle] = p
			return api.Put(s.caller, a[0], p.Handle)
		}),
		"cuMemGetAllocationPropertiesFromHandle": s.ofHandle(1, func(p *physical, a api.Args) error { return api.Put(s.caller, a[0], p.Properties) }),
	}
}

func (s *Space) ofHandle(place int, handle func(*physical, api.Args) error) api.Handler {
	return func(a api.Args) error {
		p, err := s.Handles.Get(a[place], api.ErrInvalidValue)
		if err != nil {
			return err
		}
		return handle(p, a)
	}
}

func (s *Space) ofAddress(place int, handle func(*physical, api.Args) error) api.Handler {
	return func(a api.Args) error {
		if found := s.overlapping(a[place], 1); len(found) > 0 {
			return handle(found[0], a)
		}
		return api.ErrInvalidValue
	}
}

// overlapping returns the part of Mapped that touches a range.
func (s *Space) overlapping(address, size uint64) []*physical {
	first, _ := slices.BinarySearchFunc(s.Mapped, address, func(p *physical, at uint64) int { return cmp.Compare(p.Address+p.Size-1, at) })
	end, _ := slices.BinarySearchFunc(s.Mapped, address+size, func(p *physical, at uint64) int { return cmp.Compare(p.Address, at) })
	return s.Mapped[first:max(first, end)]
}

// covering returns the mappings that make up a range exactly, or nil.
func (s *Space) covering(address, size uint64) []*physical {
	found, next := s.overlapping(address, size), address
	for _, p := range found {
		if p.Address != next {
			return nil
		}
		next += p.Size
	}
	if next != address+size || size == 0 {
		return nil
	}
	return slices.Clone(found)
}

// reserve gives a range that is larger than half of the free memory only a quarter of that. Programs reserve more
// than their GPU has, several times over, and use the start of each range.
func (s *Space) reserve(a api.Args) error {
	size, alignment := a[1], max(a[2], granularity)
	if a[0] == 0 || size == 0 || size%granularity != 0 || bits.OnesCount64(alignment) != 1 || a[4] != 0 {
		return api.ErrInvalidValue
	}
	free, err := s.gpu.Do(&command.Command{Op: command.MemoryInfo})
	if err != nil {
		return err
	}
	backed := size
	if size > free.Size/2 {
		backed = free.Size / 4
	}
	backing, err := s.memory.Allocate(backed + alignment)
	if err != nil {
		return err
	}
	backing.Owner = memory.OfMapping
	s.memory.UnmappedBytes += backing.Size
	address := (backing.Address + alignment - 1) &^ (alignment - 1)
	s.Reservations[address] = &reservation{shim.Range{Address: address, Size: size}, backing}
	return api.Put(s.caller, a[0], address)
}

// usable is the part of the range that can be mapped.
func (r *reservation) usable() uint64 { return min(r.Size, r.Backing.Address+r.Backing.Size-r.Address) }

func (s *Space) freeAddresses(a api.Args) error {
	r := s.Reservations[a[0]]
	if r == nil || r.Size != a[1] || len(s.overlapping(r.Address, r.usable())) > 0 {
		return api.ErrInvalidValue
	}
	if err := s.memory.Free(r.Backing); err != nil {
		return err
	}
	s.memory.UnmappedBytes -= r.Backing.Size
	delete(s.Reservations, r.Address)
	return nil
}

func (s *Space) create(a api.Args) error {
	wanted, err := api.Read[properties](s.caller, a[2])
	switch {
	case err != nil:
		return err
	case a[1] == 0 || a[1]%granularity != 0:
		return api.ErrInvalidValue
	case wanted.Location != theDevice:
		return s.gpu.Unsupported("of memory anywhere but on device 0")
	}
	wanted.Compression = 0 // It is only a request, and the program can ask what it got.
	return s.putNew(a[0], &physical{Properties: wanted, Range: shim.Range{Size: a[1]}})
}

func (s *Space) putNew(result uint64, p *physical) error {
	p.Handle, p.References = s.Handles.Add(p), 1
	return api.Put(s.caller, result, p.Handle)
}

func (s *Space) release(p *physical, _ api.Args) error {
	if p.References > 1 {
		p.References--
		return nil
	}
	if p.Parked != nil {
		if err := s.memory.Free(p.Parked); err != nil {
			return err
		}
	}
	p.References, p.Parked = 0, nil
	delete(s.Handles.Items, p.Handle)
	return nil
}

func (s *Space) mapAt(p *physical, a api.Args) error {
	address, size := a[0], a[1]
	inside := func(usable func(*reservation) uint64) bool {
		for _, r := range s.Reservations {
			if offset := address - r.Address; offset < usable(r) && size <= usable(r)-offset {
				return true
			}
		}
		return false
	}
	switch {
	case address%granularity != 0 || !inside(func(r *reservation) uint64 { return r.Size }):
		return api.ErrInvalidValue
	case !inside((*reservation).usable):
		return s.gpu.Refuse(api.ErrMemoryAllocation, "of a range that is larger than half of the free memory, only a quarter of that can be mapped; raise dram.size")
	case len(s.overlapping(address, size)) > 0:
		return api.ErrInvalidValue
	case p.Address != 0 || a[2] != 0 || size != p.Size:
		return s.gpu.Unsupported("of a part of some memory, or of memory that is mapped already,")
	}
	if p.Parked != nil {
		if err := s.streams.WaitForAll(&command.Command{Op: command.Copy, Address: address, From: p.Parked.Address, Size: size}); err != nil {
			return err
		}
		if err := s.memory.Free(p.Parked); err != nil {
			return err
		}
	}
	p.Address, p.Parked, p.Access = address, nil, 0
	s.Mapped = append(s.Mapped, p)
	slices.SortFunc(s.Mapped, func(x, y *physical) int { return cmp.Compare(x.Address, y.Address) })
	s.memory.UnmappedBytes -= size
	if p.segment != 0 {
		return s.sharing.Map(p.segment, address)
	}
	return nil
}

func (s *Space) unmap(a api.Args) error {
	doomed := s.covering(a[0], a[1])
	if doomed == nil {
		return api.ErrInvalidValue
	}
	if err := s.streams.Synchronize(); err != nil {
		return err
	}
	for _, p := range doomed {
		if err := s.park(p); err != nil {
			return err
		}
		p.Address = 0
		s.Mapped = slices.DeleteFunc(s.Mapped, func(other *physical) bool { return other == p })
		s.memory.UnmappedBytes += p.Size
	}
	return nil
}

// park keeps the bytes of memory that can be mapped again.
func (s *Space) park(p *physical) error {
	if p.segment != 0 {
		return s.sharing.Detach(p.Address)
	}
	if p.References == 0 {
		return nil
	}
	parked, err := s.memory.Allocate(p.Size)
	if err != nil {
		return err
	}
	p.Parked, parked.Owner = parked, memory.OfMapping
	return s.gpu.Tell(&command.Command{Op: command.Copy, Address: parked.Address, From: p.Address, Size: p.Size})
}

// accessDescription is a CUmemAccessDesc.
type accessDescription struct {
	Location location
	Flags    uint32
}

func (s *Space) setAccess(a api.Args) error {
	descriptions, err := api.ReadList[accessDescription](s.caller, a[2], a[3])
	mappings := s.covering(a[0], a[1])
	if err != nil || mappings == nil {
		return cmp.Or(err, error(api.ErrInvalidValue))
	}
	for _, d := range descriptions {
		if d.Location != theDevice {
			return api.ErrInvalidDevice
		}
		for _, p := range mappings {
			p.Access = uint64(d.Flags)
		}
	}
	return nil
}
