package exec

import (
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Hints cannot change a result. The model acts on a prefetch and on what bypasses L1, and has no eviction priorities.

// takeCacheHints takes the qualifiers of an access that are hints, and reports whether they bypass L1.
func (d *decoder) takeCacheHints() (skipsL1 bool) {
	if d.has("L2::cache_hint") {
		d.source(max(len(d.syntax.Operands)-1, 0), ptx.B64)
	}
	d.modifiers = slices.DeleteFunc(d.modifiers, func(m string) bool {
		skipsL1 = skipsL1 || m == "cg" || m == "cv" || m == "L1::no_allocate"
		return slices.Contains([]string{"weak", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::no_allocate", "L2::64B", "L2::128B", "L2::256B"}, m) ||
			strings.HasPrefix(m, "L1::evict_") || strings.HasPrefix(m, "L2::evict_")
	})
	return skipsL1
}

// prefetch is a load that has no result, and does nothing at an address that is not allocated global memory.
func (d *decoder) prefetch() {
	toL1 := d.oneOf("L1", "L2") == "L1"
	a, _ := d.access(Load, 0, 1)
	a.SkipsL1, d.inst.Composite = !toL1, true
	d.emit(nil, nil, perLane(func(s *Step, c *Context, m lanes.Member, lane int) {
		if address := c.addressOf(a, m, lane); c.Recording && c.allocated(s.PC, address, 1) {
			c.record(0, ptx.Global, 1, lane, address)
		}
	}))
}

// adviseCache is applypriority and discard. What a discarded range holds is undefined, so it may stay as it was.
func (d *decoder) adviseCache() {
	d.has("L2")
	d.takeCacheHints()
	d.address(&Access{Space: d.takeSpace(), Size: 1}, 0)
	d.immediate(1, 128)
	d.impure = true
}

// createPolicy gives an opaque value, which here is zero.
func (d *decoder) createPolicy() {
	d.need("fractional", "range", "cvt")
	d.has("L2")
	d.takeSpace()
	d.takeCacheHints()
	d.operands = len(d.syntax.Operands)
	d.result(d.takeType(ptx.B64), d.constant(lanes.Double, 0))
}

// profilerEvent is pmevent. It counts among the instructions, and there is no profiler for it to signal.
func (d *decoder) profilerEvent() {
	d.has("mask")
	d.immediate(0, 1<<16-1)
	d.inst.Class = Control
}
