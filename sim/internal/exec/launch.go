package exec

import (
	"fmt"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/memory"
)

// Dim3 is a size or a position in x, y and z.
type Dim3 [3]uint32

// Volume is the product of the dimensions.
func (d Dim3) Volume() int64 { return int64(d[0]) * int64(d[1]) * int64(d[2]) }

// At is the position of the element with a linear index, x varying fastest.
func (d Dim3) At(index int64) Dim3 {
	if index < int64(d[0]) {
		return Dim3{uint32(index)}
	}
	rows := index / int64(d[0])
	return Dim3{uint32(index % int64(d[0])), uint32(rows % int64(d[1])), uint32(rows / int64(d[1]))}
}

func (d Dim3) String() string { return fmt.Sprintf("(%d,%d,%d)", d[0], d[1], d[2]) }

// SharedGranule is the unit in which shared memory is mapped; as on hardware, only an access beyond it faults.
const SharedGranule = 256

// ReservedSharedBytes is the shared memory that the driver keeps in each block, for cooperative groups.
const ReservedSharedBytes = 1024

// Launch is what all the blocks of a kernel launch share. It is read-only once prepared.
type Launch struct {
	Program       *Program
	Memory        *memory.Arena
	Driver        *Driver
	ID            int
	Cooperative   bool
	Grid, Block   Dim3
	Cluster       Dim3 // in blocks; zero if the launch has none
	DynamicShared int
	Allotment     Allotment
	Params        []byte
	Cores         int
	WarpsPerCore  int
	ClockMHz      float64
	// Output gets what the kernel prints. Printing is an ordered operation, so only one thread of the host does it.
	Output *[]byte
	// Offspring gets the launches that it makes, once Spawner has accepted them.
	Offspring *Offspring
	Spawner   Spawner

	// Sizes is known once it has been prepared.
	Sizes BlockSizes
	file  unsafe.Pointer
}

// BlockSizes has the results of some of a launch's methods, since starting a block must be quick.
type BlockSizes struct {
	Threads, Warps, FileBytes, SharedBytes int
	// Whole is a block's warps as they start.
	Whole []lanes.Member
}

// Allotment is what the real assembler has given each thread of a kernel. Only the timing of a launch depends on it.
type Allotment struct {
	Registers int
	// StackBytes is its local memory, spilled registers included, or 0 if that is not known.
	StackBytes int
}

// Threads is the size of a block.
func (l *Launch) Threads() int { return int(l.Block.Volume()) }

// Warps is the size of a block in warps.
func (l *Launch) Warps() int { return (l.Threads() + lanes.WarpSize - 1) / lanes.WarpSize }

// OwnSharedBytes is the shared memory of a block, without the driver's, which follows it.
func (l *Launch) OwnSharedBytes() int {
	return config.RoundUp(l.Program.SharedBytes+l.DynamicShared, SharedGranule)
}

// SharedBytes is the shared memory that a block may address.
func (l *Launch) SharedBytes() int {
	if l.Program.ReservesShared {
		return l.OwnSharedBytes() + ReservedSharedBytes
	}
	return l.OwnSharedBytes()
}

// BlockFileBytes is the size of a block's register file.
func (l *Launch) BlockFileBytes() int {
	return l.Program.Files.fileBytes(lanes.BlockFile, l.Warps())
}

// File is the launch's register file, which never changes once it is prepared.
func (l *Launch) File() unsafe.Pointer { return l.file }

// Member describes a warp of a block to a WarpSet.
func (l *Launch) Member(warp int, mask uint32) lanes.Member {
	return lanes.Member{Offset: uint32(warp) * l.Program.Files.warpStride, Mask: mask, Warp: uint32(warp)}
}

// Prepare computes the values that are the same in every block, using c as scratch space.
func (l *Launch) Prepare(c *Context) {
	files := &l.Program.Files
	l.Sizes = BlockSizes{Threads: l.Threads(), Warps: l.Warps(), FileBytes: l.BlockFileBytes(), SharedBytes: l.SharedBytes(), Whole: make([]lanes.Member, l.Warps())}
	for warp := range l.Sizes.Whole {
		l.Sizes.Whole[warp] = l.Member(warp, uint32(scalar.Ones(min(l.Threads()-warp*lanes.WarpSize, lanes.WarpSize))))
	}
	l.file = lanes.NewFile(files.fileBytes(lanes.LaunchFile, l.Warps()))
	c.Reset(l)
	c.N = 1
	c.Members[0] = l.Member(0, lanes.AllLanes)
	for i := range files.constants {
		c.Fill(&files.constants[i].ref, c.Members[0], files.constants[i].bits)
	}
	c.prepare(PerLaunch)

	c.N = l.Warps()
	for warp := range c.N {
		c.Members[warp] = l.Member(warp, lanes.AllLanes)
	}
	c.prepare(PerThread)
}

// PrepareBlock computes the values that all of a block's threads share, in the context's block file,
// and clears the registers that the kernel may read before it writes them.
func (c *Context) PrepareBlock() {
	c.N = 1
	c.Members[0] = c.Launch.Member(0, lanes.AllLanes)
	c.position.moveToBlock(c.Block)
	c.prepare(PerBlock)
	undefined := c.Launch.Program.Functions[0].Undefined
	for i := range undefined {
		for warp := range c.Launch.Warps() {
			c.Fill(&undefined[i], c.Launch.Member(warp, lanes.AllLanes), 0)
		}
	}
}

func (c *Context) prepare(s Scope) {
	l := c.Launch
	setup := &l.Program.Files.setups[s]
	at := &c.position
	for i := range setup.specials {
		special := &setup.specials[i]
		if s != PerThread {
			c.Fill(&special.ref, c.Members[0], special.read(at))
			continue
		}
		at.Thread, at.Index = Dim3{}, 0
		for ; at.Index < c.N*lanes.WarpSize; at.advance() {
			c.Put(&special.ref, c.Members[at.Index/lanes.WarpSize], at.Lane(), special.read(at))
		}
	}
	if len(setup.steps) > 0 {
		c.RunSteps(setup.steps)
	}
}
