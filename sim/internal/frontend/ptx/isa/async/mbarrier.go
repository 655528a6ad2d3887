package async

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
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
func updateBarrier(d *decode.Decoder, i int, update scalar.Func, operand ir.Value) ir.Value {
	t := d.TakeType(ptx.B64)
	a, _ := loadstore.DecodeAccess(d, exec.Store, i, t.Bytes())
	// It lies in shared memory. A warp's arrivals are combined, so they take no longer than a store.
	d.Inst.Ordered = false
	a.SetUpdate(d.Routines, exec.Update{InShared: update, InGlobal: update})
	old := d.Temporary(lanes.Double)
	d.Emit([]ir.Value{old}, []ir.Value{d.Resize(operand, lanes.Double, false)}, a.Run)
	return old
}

func memoryBarrier(d *decode.Decoder) {
	switch operation := d.Need("init", "inval", "arrive", "arrive_drop", "test_wait", "pending_count"); operation {
	case "init":
		updateBarrier(d, 0, func(_, count, _ uint64) uint64 { return count & countMask * (pendingUnit + 1) }, d.Source(1, ptx.U32))
	case "inval":
		updateBarrier(d, 0, func(_, _, _ uint64) uint64 { return 0 }, d.Word(0))
	case "pending_count":
		d.WriteResult(ptx.U32, d.Compute(lanes.Word, nil, func(a, _, _ uint64) uint64 { return pending(a) }, d.Source(1, d.TakeType(ptx.B64))))
	case "test_wait":
		testBarrier(d)
	default:
		count := d.Word(1)
		dropped := scalar.Truth(operation == "arrive_drop")
		if d.Take("noComplete") || len(d.Syntax.Operands) > 2 {
			count = d.Source(2, ptx.U32)
		}
		d.WriteResult(ptx.B64, updateBarrier(d, 1, func(state, count, _ uint64) uint64 { return arrive(state-dropped*count, count) }, count))
	}
}

// testBarrier also stands for the wait for the copies that a cp.async.mbarrier.arrive has committed.
func testBarrier(d *decode.Decoder) {
	t, shift := ptx.B64, 63
	if d.Take("parity") {
		t, shift = ptx.B32, 0
	}
	awaited := d.Source(2, t)
	state := loadstore.LoadValues(d, 1, 1, d.TakeType(ptx.B64))
	d.Inst.Ordered = false
	d.Inst.Polls = true
	d.Inst.Drains = true
	d.Inst.Async.Age = 1
	d.WriteResult(ptx.Pred, d.Compute(lanes.Bit, nil, func(a, b, _ uint64) uint64 { return a>>63 ^ b>>shift&1 }, state[0], awaited))
}
