package exec

import (
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/memory"
)

// Wide is the widest access, in a form that the compiler moves without a call.
type Wide [2]uint64

// Touch is one access of each of some lanes, as a part of a composite instruction.
type Touch struct {
	Space     ptx.Space
	Size      uint64
	Mask      uint32
	Addresses [lanes.WarpSize]uint64
}

// Record notes that a lane has made the access with an index among those of a composite instruction.
func (c *Context) Record(index int, space ptx.Space, size uint64, lane int, address uint64) {
	if c.Recording {
		c.recordTouch(index, space, size, lane, address)
	}
}

func (c *Context) recordTouch(index int, space ptx.Space, size uint64, lane int, address uint64) {
	for len(c.Touches) <= index {
		c.Touches = append(c.Touches, Touch{})
	}
	t := &c.Touches[index]
	t.Space = space
	t.Size = size
	t.Mask |= 1 << lane
	t.Addresses[lane] = address
}

// Reach returns the memory of one lane's access, or fails and returns nil.
func (c *Context) Reach(a *Access, at Site, address uint64) []byte {
	space := a.Space
	if space == ptx.Generic {
		space, address = ResolveGeneric(address)
	}
	var whole []byte
	offset := address
	switch {
	case address&(a.Size-1) != 0:
		c.Fail(ErrMisaligned, at, "%s is misaligned", a.describe(space, address))
		return nil
	case space == ptx.Shared:
		whole, offset = c.sharedAt(address)
		if whole == nil && IsRemote(address) && c.ClusterShared != nil {
			c.Fail(ErrIllegalAddress, at, "%s is in no block of the cluster, which has %d", a.describe(space, address), len(c.ClusterShared))
			return nil
		}
	case space == ptx.Local:
		whole = c.Local.of(at.Thread())
	case space == ptx.Param && a.Kind == Load:
		whole = c.Launch.Params
	case space != ptx.Param:
		return c.reachGlobal(a, at, space, address)
	}
	if Within(whole, offset, a.Size) != nil {
		return whole[offset:][:a.Size]
	}
	c.Fail(ErrIllegalAddress, at, "%s %s", a.describe(space, address), map[ptx.Space]string{
		ptx.Shared: fmt.Sprintf("is outside the block's %d bytes of shared memory", c.Launch.Program.SharedBytes+c.Launch.DynamicShared),
		ptx.Local:  fmt.Sprintf("is outside the thread's %d bytes of local memory", len(whole)),
		ptx.Param:  fmt.Sprintf("is not a read of the kernel's %d bytes of parameters", len(c.Launch.Params)),
	}[space])
	return nil
}

func (c *Context) reachGlobal(a *Access, at Site, space ptx.Space, address uint64) []byte {
	arena := c.Launch.Memory
	cause := func() string { return a.describe(space, address) + " " + relativeTo(arena.Nearest(address), address) }
	switch {
	case c.Allocated(at.PC, address, a.Size):
	case !arena.Mapped(address):
		c.Fail(ErrIllegalAddress, at, "%s", cause())
		return nil
	case !slices.ContainsFunc(c.Strays, func(f Fault) bool { return f.PC == at.PC }):
		c.Strays = append(c.Strays, Fault{PC: at.PC, Block: c.Block, Thread: at.Thread(), Cause: cause()})
	}
	if a.Kind != Load && c.Buffers == nil {
		arena.Touch(address, a.Size)
	}
	return arena.Bytes(address, a.Size)
}

// Allocated reports whether a range is inside one allocation.
func (c *Context) Allocated(pc PC, address, size uint64) bool {
	known := &c.allocation[pc&(knownPCs-1)]
	if !known.Holds(address, size) {
		*known = c.Launch.Memory.Nearest(address)
	}
	return known.Holds(address, size)
}

// LastAllocation returns the address and the bytes of the allocation that an instruction is likely to use, or none.
func (c *Context) LastAllocation(pc PC) (address uint64, bytes []byte) {
	known := &c.allocation[pc&(knownPCs-1)]
	if known.Size == 0 {
		return 0, nil
	}
	return known.Address, c.Launch.Memory.Bytes(known.Address, known.Size)
}

func (a *Access) describe(space ptx.Space, address uint64) string {
	return fmt.Sprintf("the %d-byte %s %s at address %#x", a.Size, space, a.Kind, address)
}

func relativeTo(nearest memory.Allocation, address uint64) string {
	if nearest.Size == 0 || address-nearest.Address > 2*nearest.Size+1<<32 {
		return "is outside every allocation"
	}
	name := nearest.Name
	if name == "" {
		name = fmt.Sprintf("the allocation at %#x", nearest.Address)
	}
	return fmt.Sprintf("is at offset %d of %s, which has only %d bytes", address-nearest.Address, name, nearest.Size)
}

// Recorded makes the step of an access a part of a composite instruction.
func (a *Access) Recorded(run StepFunc) StepFunc {
	return func(s *Step, c *Context) {
		if c.Recording && c.N > 0 {
			c.Touches = append(c.Touches, Touch{Space: a.Space, Size: a.Size, Mask: c.Members[0].Mask})
			c.Addresses(a, c.Members[0], &c.Touches[len(c.Touches)-1].Addresses)
		}
		run(s, c)
	}
}
