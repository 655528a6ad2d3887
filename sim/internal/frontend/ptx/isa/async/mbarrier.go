package async

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/exec/mbarrier"
	"github.com/warpsim/warpsim/sim/internal/exec/scalar"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/loadstore"
)

// barrierUpdate gives an mbarrier's new state from its old one and an operand.
type barrierUpdate func(s mbarrier.State, operand uint64) mbarrier.State

// updateBarrier applies a function to the object whose address is operand i, and returns its state before.
func updateBarrier(d *decode.Decoder, i int, update barrierUpdate, operand ir.Value) ir.Value {
	t := d.TakeType(ptx.B64)
	a, _ := loadstore.DecodeAccess(d, exec.Store, i, t.Bytes())
	// It lies in shared memory. A warp's arrivals are combined, so they take no longer than a store.
	d.Inst.Ordered = false
	onBits := func(state, operand, _ uint64) uint64 { return uint64(update(mbarrier.State(state), operand)) }
	a.SetUpdate(d.Routines, exec.Update{InShared: onBits, InGlobal: onBits})
	old := d.Temporary(lanes.Double)
	d.Emit([]ir.Value{old}, []ir.Value{d.Resize(operand, lanes.Double, false)}, a.Run)
	return old
}

func memoryBarrier(d *decode.Decoder) {
	operation := d.Need("init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "test_wait", "try_wait", "pending_count")
	switch operation {
	case "init":
		updateBarrier(d, 0, func(_ mbarrier.State, count uint64) mbarrier.State { return mbarrier.New(count) }, d.Source(1, ptx.U32))
	case "inval":
		updateBarrier(d, 0, func(mbarrier.State, uint64) mbarrier.State { return 0 }, d.Word(0))
	case "expect_tx":
		updateBarrier(d, 0, mbarrier.State.Expect, d.Source(1, ptx.U32))
	case "complete_tx":
		updateBarrier(d, 0, mbarrier.State.Complete, d.Source(1, ptx.U32))
	case "pending_count":
		pending := func(a, _, _ uint64) uint64 { return mbarrier.State(a).Pending() }
		d.WriteResult(ptx.U32, d.Compute(lanes.Word, nil, pending, d.Source(1, d.TakeType(ptx.B64))))
	case "test_wait", "try_wait":
		testBarrier(d, operation == "try_wait")
	default:
		arrive(d, operation == "arrive_drop")
	}
}

func arrive(d *decode.Decoder, drops bool) {
	expects := d.Take("expect_tx")
	completes := !d.Take("noComplete")
	operand := d.Word(1)
	if expects || !completes || len(d.Syntax.Operands) > 2 {
		operand = d.Source(2, ptx.U32)
	}
	old := updateBarrier(d, 1, func(s mbarrier.State, operand uint64) mbarrier.State {
		count := operand
		if expects {
			s = s.Expect(operand)
			count = 1
		}
		if drops {
			s = s.Drop(count)
		}
		return s.Arrive(count)
	}, operand)
	d.WriteResult(ptx.B64, old)
}

// testBarrier is test_wait and try_wait. It also stands for the wait for the copies that a cp.async.mbarrier.arrive has committed.
func testBarrier(d *decode.Decoder, suspends bool) {
	t := ptx.B64
	phaseOf := func(token uint64) uint64 { return mbarrier.State(token).Phase() }
	if d.Take("parity") {
		t = ptx.B32
		phaseOf = func(parity uint64) uint64 { return parity & 1 }
	}
	awaited := d.Source(2, t)
	state := loadstore.LoadValues(d, 1, 1, d.TakeType(ptx.B64))
	d.Inst.Ordered = false
	d.Inst.Polls = true
	d.Inst.Drains = true
	d.Inst.Async.Age = 1
	complete := d.Compute(lanes.Bit, nil, func(a, b, _ uint64) uint64 { return mbarrier.State(a).Phase() ^ phaseOf(b) }, state[0], awaited)
	if suspends {
		d.Inst.Suspends = true
		if len(d.Syntax.Operands) > 3 {
			d.Source(3, ptx.U32) // a hint of how long to wait
		}
		d.Emit(nil, []ir.Value{complete}, func(s *exec.Step, c *exec.Context) {
			for _, m := range c.Active() {
				c.Suspended |= uint32(scalar.Truth(m.Mask&^*c.Bits(&s.A, m) != 0)) << m.Warp
			}
		})
	}
	d.WriteResult(ptx.Pred, complete)
}
