package exec

import (
	"math"
	"slices"
	"unsafe"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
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
	d.emit(nil, []value{wanted}, func(s *Step, c *Context) {
		for _, m := range c.Active() {
			wanted := c.Words(&s.A, m)
			for lane := range lanes.Each(m.Mask) {
				target, source := c.addressOf(to, m, lane), c.addressOf(from, m, lane)
				if c.record(0, ptx.Shared, size, lane, target); wanted[lane] > 0 {
					c.record(1, ptx.Global, size, lane, source)
				}
				if into := within(c.Shared, target, size); size == widestAccess && wanted[lane] == widestAccess &&
					into != nil && (target|source)%widestAccess == 0 && c.allocated(s.PC, source, size) {
					*(*wide)(into) = *(*wide)(unsafe.Pointer(&c.Launch.Memory.Bytes(source, size)[0]))
					c.overlay(source, c.Shared[target:][:size])
				} else {
					c.copyPart(c.reach(to, s.site(m, lane), target), from, s.site(m, lane), source, min(uint64(wanted[lane]), size))
				}
			}
		}
	})
}

// copyPart copies so many bytes, and then zeros. The bytes of the source beyond those need not exist.
func (c *Context) copyPart(into []byte, from *Access, at Site, source, bytes uint64) {
	clear(into)
	switch {
	case bytes == 0 || into == nil:
	case source&(from.Size-1) == 0 && c.allocated(at.PC, source, bytes):
		c.loadGlobal(source, into[:bytes])
	default:
		copy(into[:bytes], c.reach(from, at, source))
		c.overlay(source, into[:bytes])
	}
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
