package control

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

func barrier(d *decode.Decoder) {
	if d.Take("warp") {
		d.Need("sync")
		d.MemberMask(0)
		d.Inst.Class = exec.Control
		return
	}
	d.Control(exec.Wait)
	d.Take("aligned")
	if d.Take("cluster") {
		clusterBarrier(d)
		return
	}
	d.Take("cta")
	b := &exec.Barrier{}
	first := 0
	end := len(d.Syntax.Operands)
	d.Inst.Barrier = b
	switch d.Need("sync", "arrive", "red") {
	case "arrive":
		b.Kind = exec.Arrive
	case "red":
		b.Kind = map[string]exec.BarrierKind{"popc": exec.CountTrue, "and": exec.AllTrue, "or": exec.AnyTrue}[d.Need("popc", "and", "or")]
		first, end = 1, max(end-1, 2)
		d.Bind(&b.Predicate, d.Source(end, ptx.Pred))
		if result := d.Operand(0); result.Kind == ptx.RegisterOperand {
			d.Bind(&b.Result, d.Register(result, d.TakeType(ptx.U32, ptx.Pred), &d.Inst.Writes))
		} else {
			d.Invalid("the destination is not a declared register")
		}
	}
	id := d.Source(first, ptx.U32)
	threads := d.Word(0)
	if end > first+1 || b.Kind == exec.Arrive {
		threads = d.Source(first+1, ptx.U32)
	}
	highest := uint64(exec.Barriers - 1)
	if info := d.Values[id]; info.Kind == ir.ConstantValue {
		highest = min(info.Bits, highest)
	}
	d.Program.Barriers = max(d.Program.Barriers, int(highest)+1)
	d.Bind(&b.ID, id)
	d.Bind(&b.Threads, threads)
	b.Plain = b.Kind == exec.Sync && id == d.Word(0) && threads == id
}

func clusterBarrier(d *decode.Decoder) {
	if d.Need("arrive", "wait") == "arrive" {
		d.TakeOneOf("release", "relaxed")
		d.Inst.Barrier = &exec.Barrier{Kind: exec.ClusterArrive}
	} else {
		d.Take("acquire")
		d.Inst.Barrier = &exec.Barrier{Kind: exec.ClusterWait}
	}
}
