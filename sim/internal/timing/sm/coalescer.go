package sm

import (
	"math/bits"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/program"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/model"
)

// localBase is where local memory lies among the addresses that the caches see.
const localBase = 1 << 40

// segment is the part of a memory operation that lies in one line.
type segment struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	Bytes   wire.ByteMask
	Local   bool
}

// coalescer is told the addresses of a memory operation, and works out what the load/store unit has to do for it.
type coalescer struct {
	// segments go through a cache, in the order in which lanes first touched them.
	segments []segment
	// passes is the cycles that the operation holds the unit without a cache, and latency what it takes after them.
	passes, latency int32
	// remoteBytes go to or come from other SMs.
	remoteBytes int
	// lanes has those that have accessed each space.
	lanes [program.Param + 1]uint32

	sm     *SM
	kernel *Kernel
	warp   int
	atomic bool
	// counts says that it is not warming, and so that shared memory's passes are counted.
	counts bool
	// latest has the newest segment whose address has each hash. It is never cleared, so an entry may be stale.
	latest [256]uint8
	// whole has the segments while they are divided.
	whole []segment
}

// begin readies the coalescer for an operation of the warp in a slot.
func (c *coalescer) begin(s *SM, k *Kernel, warp int, o *opRest) {
	c.remoteBytes = 0
	c.segments, c.passes, c.latency, c.lanes = c.segments[:0], 0, 0, [len(c.lanes)]uint32{}
	c.sm, c.kernel, c.warp, c.atomic, c.counts = s, k, warp, o.Access.Kind == model.Atomic, true
}

// Add is program.AddressSink.
func (c *coalescer) Add(a *program.Addresses) {
	c.lanes[a.Space] |= a.Lanes
	switch g := c.sm.gpu; a.Space {
	case program.Shared:
		c.addShared(a)
	case program.Local:
		c.addLocal(a)
	case program.Constant, program.Param:
		// The constant cache serves one address in a cycle.
		c.passes += int32(distinctAddresses(a))
		c.latency = int32(g.ConstantCache.Latency)
		if a.Space == program.Constant && g.ConstantCache.Size > 0 {
			c.addGlobal(a)
		}
	default:
		c.addGlobal(a)
	}
}

func (c *coalescer) addShared(a *program.Addresses) {
	if !c.counts {
		return
	}
	shared := &c.sm.gpu.Shared
	var passes int
	if shared.SplitsWideAccesses && a.Size > 4 && !c.atomic {
		passes = splitPasses(a, shared.Banks)
	} else {
		passes = sharedPasses(a, shared.Banks, c.atomic)
	}
	if c.atomic {
		passes *= shared.AtomicPasses
	}
	c.passes += int32(passes)
	c.latency = int32(shared.Latency)
	if a.Remote {
		c.remoteBytes += bits.OnesCount32(a.Lanes) * int(a.Size)
	}
	c.sm.Counters.Of(c.kernel.Slot).SharedPasses.Add(passes, 1)
}

func (c *coalescer) addGlobal(a *program.Addresses) {
	joined := a.Follows | a.Repeats
	if c.atomic {
		// Lanes that touch the same byte need separate accesses, which only a look at each can tell.
		joined = a.Follows
		if _, _, run := program.FirstRun(a.Lanes, joined); run != a.Lanes {
			joined = 0
		}
	}
	const fewRuns = 4
	if !c.atomic && a.Wide != nil && a.Size <= model.SectorBytes && bits.OnesCount32(a.Lanes&^joined) > fewRuns {
		c.addScattered(a)
		return
	}
	for rest := a.Lanes; rest != 0; {
		first, last, run := program.FirstRun(rest, joined)
		rest &^= run
		c.addBytes(a.At(first), a.At(last)+a.Size, false)
	}
}

// addScattered goes lane by lane, and looks for a segment only when the line changes.
func (c *coalescer) addScattered(a *program.Addresses) {
	var bytes wire.ByteMask
	ofLane, line := uint64(1)<<(a.Size&63)-1, a.At(bits.TrailingZeros32(a.Lanes))&^(config.LineBytes-1)
	for lanes := a.Lanes; lanes != 0; lanes &= lanes - 1 {
		address := a.Wide[bits.TrailingZeros32(lanes)%program.WarpSize] + a.Offset
		if address&^(config.LineBytes-1) != line {
			c.addToLine(line, bytes, false)
			line, bytes = address&^(config.LineBytes-1), wire.ByteMask{}
		}
		bytes[address/64%2] |= ofLane << (address % 64)
	}
	c.addToLine(line, bytes, false)
}

// addLocal lays out local memory as hardware does: word by word, with the lanes of a warp side by side.
func (c *coalescer) addLocal(a *program.Addresses) {
	const word, row = 4, 4 * program.WarpSize
	base := localBase + uint64(c.sm.id*len(c.sm.Warps)+c.warp)*c.kernel.warpLocalBytes
	joined := a.Repeats
	if a.Size < word {
		joined = 0
	}
	for done := uint64(0); done < a.Size; done += word {
		for rest := a.Lanes; rest != 0; {
			first, last, run := program.FirstRun(rest, joined)
			rest &^= run
			address := uint64(uint32(a.At(first))) + done
			start := base + address/word*row + address%word
			c.addBytes(start+uint64(first)*word, start+uint64(last)*word+min(a.Size, word), true)
		}
	}
}

// addBytes takes in the bytes from one address up to another.
func (c *coalescer) addBytes(at, end uint64, local bool) {
	// The addresses of an access that is about to fault can be anything.
	const mostBytes = program.WarpSize * model.SectorBytes
	for left := min(end-at, mostBytes); left > 0; {
		offset := at % config.LineBytes
		count := min(config.LineBytes-offset, left)
		c.addToLine(at-offset, wire.BytesBetween(offset, offset+count), local)
		at += count
		left -= count
	}
}

func hashOfLine(address uint64) uint8 { return uint8(address * 0x9e3779b97f4a7c15 >> 56) }

func (c *coalescer) addToLine(address uint64, bytes wire.ByteMask, local bool) {
	hash := hashOfLine(address)
	latest := int(c.latest[hash])
	mayBeListed := latest < len(c.segments) && hashOfLine(c.segments[latest].Address) == hash || len(c.segments) > len(c.latest)
	if mayBeListed {
		if s := c.find(address, bytes, latest); s != nil {
			s.Bytes.Add(bytes)
			return
		}
	}
	c.latest[hash] = uint8(len(c.segments))
	c.segments = append(c.segments, segment{})
	s := &c.segments[len(c.segments)-1]
	s.Address, s.Bytes, s.Local = address, bytes, local
}

// find returns the first segment that can take some bytes of a line, or nil.
func (c *coalescer) find(address uint64, bytes wire.ByteMask, likely int) *segment {
	if s := &c.segments[likely]; s.Address == address && !c.atomic {
		return s
	}
	for i := range c.segments {
		if s := &c.segments[i]; s.Address == address && (!c.atomic || !s.Bytes.Overlaps(bytes)) {
			return s
		}
	}
	return nil
}

// divide cuts the segments into pieces that each lie in one line of their cache.
func (c *coalescer) divide(r route) {
	if r == uncached || !c.sm.Caches.ByLevel[r].HasShortLines() {
		return
	}
	c.whole = append(c.whole[:0], c.segments...)
	c.segments = c.segments[:0]
	for _, whole := range c.whole {
		for rest := whole.Bytes.Touched(); rest != 0; {
			piece := c.sm.Caches.ByLevel[r].FirstPiece(rest)
			c.segments = append(c.segments, segment{Address: whole.Address, Bytes: whole.Bytes.Only(piece), Local: whole.Local})
			rest &^= piece
		}
	}
}

// count adds the operation to a kernel's counters, given the sectors of all its segments and of the global ones.
func (c *coalescer) count(access *program.Access, sectors, globalSectors int, counters *stats.Counters) {
	switch {
	case c.lanes[program.Global] == 0:
	case access.Kind == model.Load:
		counters.GlobalLoads.Add(globalSectors, 1)
	case access.Kind == model.Store:
		counters.GlobalStores.Add(globalSectors, 1)
	}
	if accesses := max(sectors, int(c.passes)); accesses > 0 {
		counters.AllAccesses.Add(accesses, 1)
		counters.ThreadAccesses.WarpInsts++
	}
	c.countThreads(access, &counters.ThreadAccesses)
}

func (c *coalescer) countThreads(access *program.Access, counters *stats.ThreadAccesses) {
	threads := func(lanes uint32) int64 {
		if lanes != 0 && access.WholeWarp {
			return program.WarpSize
		}
		return int64(bits.OnesCount32(lanes))
	}
	cached := c.lanes[program.Global] | c.lanes[program.Local]
	switch {
	case c.lanes[program.Local] != 0 && access.CallParameter:
		// Those count as parameters, from the mix of instructions.
	case access.Texture:
		counters.Texture += threads(cached)
	case access.Kind == model.Store:
		counters.Stores += threads(cached)
	default:
		counters.Loads += threads(cached)
	}
	counters.Shared += threads(c.lanes[program.Shared])
	counters.Constant += threads(c.lanes[program.Constant])
}
