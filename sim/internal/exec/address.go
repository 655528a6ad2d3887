package exec

import (
	"math/bits"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/model"
)

// A generic address is a global one unless it falls in the window of another space.
// Constant variables live in global memory.
const (
	sharedWindow = 0x1000_0000_0000
	localWindow  = sharedWindow + WindowSize
	paramWindow  = localWindow + WindowSize
	WindowSize   = 1 << 32
)

// WindowOf is where a space starts among generic addresses, or 0 if it has no window.
func WindowOf(space ptx.Space) uint64 {
	return [ptx.Param + 1]uint64{ptx.Shared: sharedWindow, ptx.Local: localWindow, ptx.Param: paramWindow}[space]
}

// ResolveGeneric returns the space that a generic address points into, and the address there.
func ResolveGeneric(address uint64) (ptx.Space, uint64) {
	switch address &^ (WindowSize - 1) {
	case sharedWindow:
		return ptx.Shared, address - sharedWindow
	case localWindow:
		return ptx.Local, address - localWindow
	case paramWindow:
		return ptx.Param, address - paramWindow
	}
	return ptx.Global, address
}

// AccessKind is what an instruction does to memory.
type AccessKind = model.AccessKind

// The kinds of access.
const (
	Load   = model.Load
	Store  = model.Store
	Atomic = model.Atomic
)

// WidestAccess is the most bytes that a lane moves at once through sm_89, and so the alignment of frames.
const WidestAccess = 16

// Access describes an instruction's use of memory.
type Access struct {
	Kind       AccessKind
	Space      ptx.Space
	Size       uint64     // bytes for each lane; a power of two
	Element    ptx.Type   // of a load or a store
	WordUpdate WordUpdate // of an atomic
	Address    lanes.Ref
	Offset     uint64
	SkipsL1    bool // .cg, .cv, volatile and ordered loads
	ReadOnly   bool // .nc
	Texture    bool // or a surface

	narrow          bool // its address has 32 bits
	resolve         lanes.Resolver
	transfer        transfer
	update          scalar.Func // of an atomic, in global memory
	direct, byIndex lanes.Direct
}

// transfer does an access for all the active warps, whose lowest address is at low.
type transfer func(s *Step, c *Context, low unsafe.Pointer)

// SetAddressWidth must be called before the access can run.
func (a *Access) SetAddressWidth(routines *lanes.Set, width lanes.Width) {
	a.narrow = width == lanes.Word
	a.resolve = routines.Resolve64
	if a.narrow {
		a.resolve = routines.Resolve32
	}
}

// AddressOf returns one lane's address.
func (c *Context) AddressOf(a *Access, m lanes.Member, lane int) uint64 {
	if a.Address.Width == lanes.Word {
		return uint64(c.Words(&a.Address, m)[lane] + uint32(a.Offset))
	}
	return c.Doubles(&a.Address, m)[lane] + a.Offset
}

// LeavesCore reports whether the access may go through a cache.
func (a *Access) LeavesCore() bool { return a.Space != ptx.Shared && a.Space != ptx.Param }

// Addresses gives a member's addresses in every lane, active or not.
func (c *Context) Addresses(a *Access, m lanes.Member, out *[lanes.WarpSize]uint64) {
	if a.Address.Width == lanes.Word {
		for lane, base := range c.Words(&a.Address, m) {
			out[lane] = uint64(base + uint32(a.Offset))
		}
		return
	}
	for lane, base := range c.Doubles(&a.Address, m) {
		out[lane] = base + a.Offset
	}
}

// Run does the access for all the active warps at once if it lies within one allocation,
// as it nearly always does, and otherwise in ever smaller parts.
func (a *Access) Run(s *Step, c *Context) {
	if c.N == 0 {
		return
	}
	low, global := a.locate(s, c)
	switch {
	case global != 0:
		a.runBuffered(s, c, global-uint64(c.spread.Low))
		return
	case low != nil:
		a.transfer(s, c, low)
		return
	}
	if c.N == 1 && bits.OnesCount32(c.Members[0].Mask) == 1 {
		a.stray(s, c)
		return
	}
	whole := c.WarpSet
	for _, m := range whole.Active() {
		for rest := m.Mask; rest != 0; rest &^= m.Mask {
			m.Mask = rest
			if whole.N == 1 {
				m.Mask &= -rest
			}
			c.RunOnly(m)
			a.Run(s, c)
			if c.Fault != nil {
				return
			}
		}
	}
	c.WarpSet = whole
}

// locate fills the context's spread. It returns the memory at the lowest address,
// or nil unless all the addresses are aligned and in one valid range.
// For an access that has to go through the context's buffers, it returns that address instead.
func (a *Access) locate(s *Step, c *Context) (_ unsafe.Pointer, buffered uint64) {
	x, origin := &c.spread, uint64(0)
	x.Delta = a.Offset
	if a.Address.Width == lanes.Double {
		// Centring on one lane leaves 2 GiB on either side for the others.
		x.Delta = 1<<31 - c.First(&a.Address, c.Members[0])
		origin = a.Offset - x.Delta
	}
	a.resolve(&a.Address, &c.WarpSet, x)
	if x.Overflow != 0 || (uint64(x.Union)|origin)&(a.Size-1) != 0 {
		return nil, 0
	}
	space := a.Space
	low := origin + uint64(x.Low)
	size := uint64(x.High-x.Low) + a.Size
	if space == ptx.Generic {
		space, low = ResolveGeneric(low)
	}
	switch space {
	case ptx.Shared:
		shared, offset := c.sharedAt(low)
		return Within(shared, offset, size), 0
	case ptx.Local:
		return c.locateLocal(low, size), 0
	case ptx.Param:
		if a.Kind != Load {
			return nil, 0
		}
		return Within(c.Launch.Params, low, size), 0
	default:
	}
	if !c.Allocated(s.PC, low, size) {
		return nil, 0
	}
	if c.Buffers != nil {
		return nil, low
	}
	allMarked := true
	if a.Kind != Load {
		allMarked = c.touch(low, size)
	}
	if allMarked && s.Meaning.Access != nil {
		c.remember(a.Kind, s, low, size)
	}
	return unsafe.Pointer(&c.Launch.Memory.Bytes(low, size)[0]), 0
}

// Within returns a pointer to a range of some memory, or nil if that is not all inside it.
func Within(space []byte, address, size uint64) unsafe.Pointer {
	if address >= uint64(len(space)) || size > uint64(len(space))-address {
		return nil
	}
	return unsafe.Pointer(&space[address])
}

// locateLocal moves each lane's offset into its own thread's frame.
func (c *Context) locateLocal(low, size uint64) unsafe.Pointer {
	frame := uint32(c.Local.PerThread)
	start := Within(c.Local.of(0), low, size)
	for i, m := range c.Active() {
		shift := m.Warp*lanes.WarpSize*frame - c.spread.Low
		for lane := range c.spread.Offsets[i] {
			c.spread.Offsets[i][lane] += shift + uint32(lane)*frame
		}
	}
	c.spread.Low = 0
	c.spread.High = uint32(len(c.Local.Bytes))
	return start
}

// touch marks what the active warps will write: lane by lane if that is scattered, so that checkpoints stay small.
// It reports whether the whole range is known to be marked.
func (c *Context) touch(low, size uint64) bool {
	if size <= memory.ChunkSize {
		c.Launch.Memory.Touch(low, size)
		return true
	}
	if size/memory.ChunkSize <= uint64(c.N*lanes.WarpSize) && c.Launch.Memory.Touched(low, size) {
		return true
	}
	for i, m := range c.Active() {
		for lane := range lanes.Each(m.Mask) {
			c.Launch.Memory.Touch(low+uint64(c.spread.Offsets[i][lane]-c.spread.Low), 1)
		}
	}
	return false
}

// stray handles one lane whose address is misaligned, or in no allocation.
func (a *Access) stray(s *Step, c *Context) {
	m := c.Members[0]
	lane := bits.TrailingZeros32(m.Mask)
	address := c.AddressOf(a, m, lane)
	bytes := c.Reach(a, s.Site(m, lane), address)
	switch {
	case bytes == nil:
	case c.Buffers != nil && c.Launch.Memory.Mapped(address):
		a.runBuffered(s, c, address-uint64(c.spread.Offsets[0][lane]))
	default:
		a.transfer(s, c, unsafe.Pointer(&bytes[0]))
	}
}
