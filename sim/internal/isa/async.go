package isa

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/lanes"
	"github.com/warpsim/warpsim/sim/internal/ptx"
)

// asynchronous decodes the cp.async family. A copy happens at once, which is one of the
// orders that PTX allows; the timing engine makes the waits last as long as it would take.
func (d *decoder) asynchronous() {
	d.need("async")
	d.inst.Class, d.impure = Control, true
	switch d.oneOf("commit_group", "wait_group", "wait_all", "mbarrier") {
	case "commit_group":
		d.inst.Async.Commits = true
	case "wait_group":
		d.inst.Drains, d.inst.Async.Age = true, uint8(min(d.immediate(0, math.MaxInt32)+1, math.MaxUint8))
	case "wait_all":
		d.inst.Drains = true
	case "mbarrier":
		d.need("arrive")
		d.inst.Async.Commits = true
		// Without .noinc, it first adds the one arrival that it then makes.
		count := truth(d.has("noinc"))
		d.updateBarrier(0, func(state, _, _ uint64) uint64 { return arrive(state, count) }, d.word(0))
	default:
		d.copyAsynchronously()
	}
}

func (d *decoder) copyAsynchronously() {
	size := d.immediate(2, widestAccess)
	to, from := &Access{Kind: Store, Space: d.takeSpace(), Size: size}, &Access{Kind: Load, Space: d.takeSpace(), Size: size}
	if to.Space != ptx.Shared || from.Space != ptx.Global || !slices.Contains([]uint64{4, 8, 16}, size) {
		d.fail("only copies of 4, 8 or 16 bytes from global to shared memory are supported")
		return
	}
	given := len(d.syntax.Operands) - int(truth(d.mentions("L2::cache_hint")))
	from.SkipsL1 = d.takeCacheHints()
	d.address(to, 0)
	d.address(from, 1)
	d.inst.Access, d.inst.Class, d.inst.Composite, d.inst.Async.Copies = from, Memory, true, true
	wanted := d.word(size)
	if given > 3 {
		if o := d.operand(3); o.Kind == ptx.RegisterOperand && d.linked.body.Registers[o.Index].Type == ptx.Pred {
			wanted = d.choose(d.read(o, ptx.Pred), d.word(0), wanted)
		} else {
			wanted = d.read(o, ptx.U32)
		}
	}
	d.emit(nil, []value{wanted}, perLane(func(s *Step, c *Context, m lanes.Member, lane int) {
		target, source, copied := c.addressOf(to, m, lane), c.addressOf(from, m, lane), 0
		bytes := c.reach(to, s.site(m, lane), target)
		if n := min(int(c.Words(&s.A, m)[lane]), len(bytes)); n > 0 {
			// The bytes beyond those that it wants need not exist.
			if read := from.Size; uint64(n) == read || source%read != 0 || !c.allocated(s.PC, source, uint64(n)) {
				copied = copy(bytes[:n], c.reach(from, s.site(m, lane), source))
			} else {
				copied = copy(bytes, c.Launch.Memory.Bytes(source, uint64(n)))
			}
			c.record(1, ptx.Global, size, lane, source)
		}
		clear(bytes[copied:])
		c.record(0, ptx.Shared, size, lane, target)
	}))
}

// An mbarrier object is opaque. Here it has its phase in the top bit, the
// arrivals that are pending in the rest of the upper word, and those of a whole phase in the lower.
const (
	phaseBit    = 1 << 63
	pendingUnit = 1 << 32
	countMask   = 1<<20 - 1
)

func pending(state uint64) uint64 { return state / pendingUnit & countMask }

func arrive(state, count uint64) uint64 {
	if count < pending(state) || count == 0 {
		return state - count*pendingUnit
	}
	return ^state&phaseBit | state&countMask*(pendingUnit+1)
}

// updateBarrier applies a function to the object whose address is operand i, and returns its state before.
func (d *decoder) updateBarrier(i int, update scalar, operand value) value {
	t := d.takeType(ptx.B64)
	a, _ := d.access(Store, i, t.Bytes())
	// It lies in shared memory. A warp's arrivals are combined, so they take no longer than a store.
	d.inst.Ordered, a.transfer = false, atomicTransfer[uint64](update, (*lanes.Gang).Doubles)
	old := d.temporary(lanes.Double)
	d.emit([]value{old}, []value{d.resize(operand, lanes.Double, false)}, a.run)
	return old
}

func (d *decoder) memoryBarrier() {
	switch operation := d.need("init", "inval", "arrive", "arrive_drop", "test_wait", "pending_count"); operation {
	case "init":
		d.updateBarrier(0, func(_, count, _ uint64) uint64 { return count & countMask * (pendingUnit + 1) }, d.source(1, ptx.U32))
	case "inval":
		d.updateBarrier(0, func(_, _, _ uint64) uint64 { return 0 }, d.word(0))
	case "pending_count":
		d.result(ptx.U32, d.compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return pending(a) }, d.source(1, d.takeType(ptx.B64))))
	case "test_wait":
		d.testBarrier()
	default:
		count, dropped := d.word(1), truth(operation == "arrive_drop")
		if d.has("noComplete") || len(d.syntax.Operands) > 2 {
			count = d.source(2, ptx.U32)
		}
		d.result(ptx.B64, d.updateBarrier(1, func(state, count, _ uint64) uint64 { return arrive(state-dropped*count, count) }, count))
	}
}

// testBarrier also stands for the wait for the copies that a cp.async.mbarrier.arrive has committed.
func (d *decoder) testBarrier() {
	t, shift := ptx.B64, 63
	if d.has("parity") {
		t, shift = ptx.B32, 0
	}
	awaited := d.source(2, t)
	state := d.loadValues(1, 1, d.takeType(ptx.B64))
	d.inst.Ordered, d.inst.Polls, d.inst.Drains, d.inst.Async.Age = false, true, true, 1
	d.result(ptx.Pred, d.compute(lanes.Bit, nil, func(a, b, _ uint64) uint64 { return a>>63 ^ b>>shift&1 }, state[0], awaited))
}

// sleep lets others run, and takes the time that the lane which wants least has asked for.
func (d *decoder) sleep() {
	const longest = 1_000_000 // nanoseconds, as on hardware
	d.inst.Class, d.inst.Polls, d.inst.Uncommon, d.impure = Control, true, true, true
	d.emit(nil, []value{d.source(0, d.takeType(ptx.U32))}, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			least := uint32(longest)
			for lane := range lanes.Each(m.Mask) {
				least = min(least, c.Words(&s.A, m)[lane])
			}
			c.Slept = max(c.Slept, int64(math.Ceil(float64(least)*c.Launch.ClockMHz/1000)))
		}
	})
}
