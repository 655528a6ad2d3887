package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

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
	d.inst.Ordered, a.transfer = false, atomicTransfer[uint64](update, (*lanes.WarpSet).Doubles)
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
