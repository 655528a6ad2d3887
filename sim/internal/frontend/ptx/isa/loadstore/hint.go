package loadstore

import (
	"slices"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
)

// Hints cannot change a result. The model acts on a prefetch and on what bypasses L1, and has no eviction priorities.

// TakeCacheHints takes the qualifiers of an access that are hints, and reports whether they bypass L1.
func TakeCacheHints(d *decode.Decoder) (skipsL1 bool) {
	if d.Take("L2::cache_hint") {
		d.Source(max(len(d.Syntax.Operands)-1, 0), ptx.B64)
	}
	skipsL1 = d.Mentions("cg", "cv", "L1::no_allocate")
	d.TakeAll(func(m string) bool {
		return slices.Contains([]string{"weak", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::no_allocate", "L2::64B", "L2::128B", "L2::256B"}, m) ||
			strings.HasPrefix(m, "L1::evict_") || strings.HasPrefix(m, "L2::evict_")
	})
	return skipsL1
}

// prefetch is a load that has no result, and does nothing at an address that is not allocated global memory.
func prefetch(d *decode.Decoder) {
	if d.Take("tensormap") { // the model has no cache of tensor maps
		DecodeAddress(d, &exec.Access{Space: d.TakeSpace(), Size: 1}, 0)
		d.Inst.Class = exec.Control
		d.Impure = true
		return
	}
	toL1 := d.TakeOneOf("L1", "L2") == "L1"
	a, _ := DecodeAccess(d, exec.Load, 0, 1)
	a.SkipsL1 = !toL1
	d.Inst.Composite = true
	d.Emit(nil, nil, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, lane int) {
		if address := c.AddressOf(a, m, lane); c.Recording && c.Allocated(s.PC, address, 1) {
			c.Record(0, ptx.Global, 1, lane, address)
		}
	}))
}

// adviseCache is applypriority and discard. What a discarded range holds is undefined, so it may stay as it was.
func adviseCache(d *decode.Decoder) {
	d.Take("L2")
	TakeCacheHints(d)
	DecodeAddress(d, &exec.Access{Space: d.TakeSpace(), Size: 1}, 0)
	d.Immediate(1, 128)
	d.Impure = true
}

// createPolicy gives an opaque value, which here is zero.
func createPolicy(d *decode.Decoder) {
	d.Need("fractional", "range", "cvt")
	d.Take("L2")
	d.TakeSpace()
	TakeCacheHints(d)
	d.TakeAllOperands()
	d.WriteResult(d.TakeType(ptx.B64), d.Constant(lanes.Double, 0))
}
