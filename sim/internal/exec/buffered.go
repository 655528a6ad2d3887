package exec

import (
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/program"
)

// Buffers are where a timed SM's changes to global memory wait for the end of the epoch.
// While a Context has them, it has one active warp, and it never writes global memory itself.
type Buffers struct {
	Stores  memory.StoreBuffer `cbor:"stores"`
	Atomics []LaneAtomic       `cbor:"atomics"`
}

// LaneAtomic is one lane's part of an atomic that has not been performed yet.
type LaneAtomic struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	// A and B are its operands. Performing it replaces A with the value that memory had, and B with the bits that changed.
	A, B uint64
	Lane uint8
}

// Perform does a lane's part of an atomic to global memory.
func (a *Access) Perform(lane *LaneAtomic, arena *memory.Arena) {
	arena.Touch(lane.Address, a.Size)
	cell := unsafe.Pointer(unsafe.SliceData(arena.Bytes(lane.Address, a.Size)))
	switch a.Size {
	case 2:
		perform((*uint16)(cell), lane, a.update)
	case 4:
		perform((*uint32)(cell), lane, a.update)
	default:
		perform((*uint64)(cell), lane, a.update)
	}
}

func perform[Cell uint16 | uint32 | uint64](cell *Cell, lane *LaneAtomic, update scalar.Func) {
	old := *cell
	*cell = Cell(update(uint64(old), uint64(Cell(lane.A)), lane.B))
	lane.A = uint64(old)
	lane.B = uint64(old ^ *cell)
}

// staging is where a warp's bytes lie side by side on their way to or from the store buffer.
type staging struct {
	// bytes has room for the widest vector in each lane. It is made of words so that it is aligned.
	bytes   [lanes.WarpSize * 32 / 8]uint64
	offsets [lanes.WarpSize]uint32
}

func (s *staging) ofLanes(first, last int, size uint64) []byte {
	whole := unsafe.Slice((*byte)(unsafe.Pointer(&s.bytes)), unsafe.Sizeof(s.bytes))
	return whole[uint64(first)*size : uint64(last+1)*size]
}

// runBuffered does one warp's access to global memory through the buffers.
// A lane's address is origin plus its offset in the context's spread, and is known to be valid.
func (a *Access) runBuffered(s *Step, c *Context, origin uint64) {
	if a.Kind == Atomic {
		a.logAtomic(s, c, origin)
		return
	}
	stage, stores := &c.staging, &c.Buffers.Stores
	stage.offsets = c.spread.Offsets[0]
	follows, _ := c.Launch.Program.Routines.Steps32(&stage.offsets, uint32(a.Size))
	for lane := range c.spread.Offsets[0] {
		c.spread.Offsets[0][lane] = uint32(lane) * uint32(a.Size)
	}
	c.spread.Low = 0
	c.spread.High = (lanes.WarpSize - 1) * uint32(a.Size)

	if a.Kind == Store {
		a.transfer(s, c, unsafe.Pointer(&stage.bytes))
	}
	for rest := c.Members[0].Mask; rest != 0; {
		first, last, run := program.FirstRun(rest, follows)
		rest &^= run
		address, bytes := origin+uint64(stage.offsets[first]), stage.ofLanes(first, last, a.Size)
		if a.Kind == Store {
			stores.Write(address, bytes)
		} else {
			copy(bytes, c.Launch.Memory.Bytes(address, uint64(len(bytes))))
			stores.Overlay(address, bytes)
		}
	}
	if a.Kind == Load {
		a.transfer(s, c, unsafe.Pointer(&stage.bytes))
	}
}

// logAtomic notes each lane's operands. The result reads as zero until the timing engine's front end delivers it.
func (a *Access) logAtomic(s *Step, c *Context, origin uint64) {
	m := c.Members[0]
	for lane := range lanes.Each(m.Mask) {
		entry := LaneAtomic{Address: origin + uint64(c.spread.Offsets[0][lane]), A: c.Get(&s.A, m, lane), Lane: uint8(lane)}
		if len(s.Src) > 1 {
			entry.B = c.Get(&s.B, m, lane)
		}
		c.Buffers.Atomics = append(c.Buffers.Atomics, entry)
		c.Put(&s.D, m, lane, 0)
	}
	// Whether it changes memory is known only later.
	c.Changed |= 1 << (m.Warp & 31)
}

// Overlay brings bytes that have been read from global memory up to date with the SM's own stores.
func (c *Context) Overlay(address uint64, bytes []byte) {
	if c.Buffers != nil {
		c.Buffers.Stores.Overlay(address, bytes)
	}
}

// StoreGlobal writes bytes that are known to be valid.
func (c *Context) StoreGlobal(address uint64, bytes []byte) {
	if c.Buffers != nil {
		c.Buffers.Stores.Write(address, bytes)
		return
	}
	c.Launch.Memory.Touch(address, uint64(len(bytes)))
	copy(c.Launch.Memory.Bytes(address, uint64(len(bytes))), bytes)
}

// LoadGlobal reads bytes that are known to be valid.
func (c *Context) LoadGlobal(address uint64, into []byte) {
	copy(into, c.Launch.Memory.Bytes(address, uint64(len(into))))
	c.Overlay(address, into)
}
