package exec

import (
	"math/bits"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/texture"
)

// knownPCs is the size of the tables that remember something for each instruction, by the low bits of its PC.
const knownPCs = 64

// Context is everything that steps work on. One thread of the host uses it, for
// one launch and one block at a time.
type Context struct {
	lanes.WarpSet
	Launch *Launch
	Shared []byte
	// ClusterShared has the shared memory of each block of the cluster, by rank. It is nil without clusters.
	ClusterShared [][]byte
	Local         *LocalMemory
	Block         int64  // index in the grid
	Core          int    // what %smid reads
	Clock         uint64 // what %clock64 reads
	// Buffers, unless nil, stand between the context and global memory.
	Buffers *Buffers

	// Changed has a bit for each warp whose latest atomic altered memory.
	Changed uint32
	// Suspended has a bit for each warp whose latest mbarrier.try_wait found the phase incomplete.
	Suspended uint32
	// Signals gets those of the latest instruction, if DefersSignals.
	DefersSignals bool
	Signals       []Signal
	CopyCheck     *CopyCheck // or nil
	// Slept is the cycles for which the latest instruction put its warps to sleep.
	Slept int64
	// Touches gets the accesses of a composite instruction, if Recording. There must then be only one active warp.
	Recording bool
	Touches   []Touch
	Profile   Profile
	Fault     *Fault
	// Strays are accesses that missed every allocation but did not fault: the first of each instruction.
	Strays []Fault

	unguarded     lanes.WarpSet
	spread        lanes.Spread
	meeting       meeting
	scratch       []byte
	scratchFloats []float64
	sampler       texture.Sampler
	sampled       uint64 // its handle
	Row           [lanes.WarpSize]uint64
	allocation    [knownPCs]memory.Allocation // the last that each instruction used
	knownRanges   [Store + 1][knownPCs]knownRange
	offsets       [lanes.WarpSize]uint32
	position      Position
	noRange       knownRange
	staging       staging
}

// Reset readies the context for a launch.
func (c *Context) Reset(l *Launch) {
	c.Launch = l
	c.position.Launch = l
	c.Fault = nil
	c.Strays = nil
	c.Signals = nil
	c.Files[lanes.LaunchFile] = l.file
	c.Profile.reset(len(l.Program.Code))
	c.ForgetAllocations()
}

// ForgetAllocations must be called after memory has been freed, cleared or frozen.
func (c *Context) ForgetAllocations() {
	clear(c.allocation[:])
	clear(c.knownRanges[:])
}

// Execute runs the steps of the instructions from pc up to end, for the active warps.
func (c *Context) Execute(pc, end PC) {
	p := c.Launch.Program
	c.runSteps(p.Steps[p.Code[pc].FirstStep:p.Code[end].FirstStep])
}

// ExecuteRun is Execute, but faster for a whole run.
func (c *Context) ExecuteRun(pc, end PC) {
	if p := c.Launch.Program; p.Runs[pc] != nil && end == p.Code[pc].RunEnd {
		c.runSteps(p.Runs[pc])
	} else {
		c.Execute(pc, end)
	}
}

func (c *Context) runSteps(steps []Step) {
	for left := len(steps); left > 0; {
		if s := &steps[len(steps)-left]; s.Routine != nil {
			left = lanes.Run(&s.Op, &c.WarpSet, unsafe.Sizeof(*s), left)
		} else {
			s.Run(s, c)
			left--
		}
	}
}

// Enabled returns those of a member's lanes that an instruction's guard lets through.
func (c *Context) Enabled(in *Inst, m lanes.Member) uint32 {
	if !in.Guarded {
		return m.Mask
	}
	return m.Mask & (*c.Bits(&in.Guard, m) ^ in.GuardFlip)
}

// First reads a register in the lowest active lane, for operands that a whole warp shares.
func (c *Context) First(r *lanes.Ref, m lanes.Member) uint64 {
	return c.Get(r, m, bits.TrailingZeros32(m.Mask))
}

// EnterGuard is the first step of a guarded instruction. It leaves only the enabled lanes active.
func EnterGuard(s *Step, c *Context) {
	in := &c.Launch.Program.Code[s.PC]
	c.unguarded.N = copy(c.unguarded.Members[:], c.Active())
	c.N = 0
	skipped := 0
	for _, m := range c.unguarded.Active() {
		enabled := c.Enabled(in, m)
		skipped += bits.OnesCount32(m.Mask &^ enabled)
		m.Mask = enabled
		if enabled != 0 {
			c.Members[c.N] = m
			c.N++
		}
	}
	c.Profile.Add(s.PC, s.PC+1, 0, -skipped)
}

// LeaveGuard is the last step of a guarded instruction.
func LeaveGuard(_ *Step, c *Context) {
	if c.Fault == nil {
		c.N = copy(c.Members[:], c.unguarded.Active())
	}
}
