package exec

import (
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Control instructions have no steps of their own; package simt acts on their Flow.

// Barriers is how many named barriers a block has.
const Barriers = 16

// BarrierKind is what a warp does at a barrier.
type BarrierKind uint8

// The kinds of barrier. The last three also reduce a predicate over the arriving threads.
const (
	Sync BarrierKind = iota
	Arrive
	CountTrue
	AllTrue
	AnyTrue
)

// Barrier holds the operands of a barrier instruction.
type Barrier struct {
	Kind              BarrierKind
	Plain             bool      // it is bar.sync 0, for the whole block
	ID, Threads       lanes.Ref // Threads is 0 for the whole block
	Predicate, Result lanes.Ref
}

func (d *decoder) control(f Flow) {
	d.has("uni")
	d.inst.Flow, d.inst.Class = f, Control
}

func (d *decoder) branch() {
	d.control(Branch)
	d.inst.Target = d.label(d.operand(0))
}

func (d *decoder) label(o *ptx.Operand) PC {
	if o.Kind != ptx.LabelOperand {
		d.invalid("the target is not a label of this function")
	}
	return d.function.Start + PC(o.Index)
}

// Table holds the operands of brx.idx.
type Table struct {
	Index   lanes.Ref
	Targets []PC
}

func (d *decoder) branchByIndex() {
	d.need("idx")
	d.control(Switch)
	d.inst.Table = &Table{}
	d.bind(&d.inst.Table.Index, d.source(0, ptx.U32))
	labels := d.operand(1)
	if labels.Kind != ptx.ListOperand {
		d.invalid("the targets are not a list of .branchtargets")
	}
	for i := range labels.Elements {
		d.inst.Table.Targets = append(d.inst.Table.Targets, d.label(&labels.Elements[i]))
	}
}

// targets lists where an instruction can jump to within its function.
func (in *Inst) targets() []PC {
	switch in.Flow {
	case Branch:
		return []PC{in.Target}
	case Switch:
		return in.Table.Targets
	default:
		return nil
	}
}

func (d *decoder) barrier() {
	if d.has("warp") {
		d.need("sync")
		d.members(0)
		d.inst.Class = Control
		return
	}
	d.control(Wait)
	d.has("cta")
	d.has("aligned")
	b, first, end := &Barrier{}, 0, len(d.syntax.Operands)
	d.inst.Barrier = b
	switch d.need("sync", "arrive", "red") {
	case "arrive":
		b.Kind = Arrive
	case "red":
		b.Kind = map[string]BarrierKind{"popc": CountTrue, "and": AllTrue, "or": AnyTrue}[d.need("popc", "and", "or")]
		first, end = 1, max(end-1, 2)
		d.bind(&b.Predicate, d.source(end, ptx.Pred))
		if result := d.operand(0); result.Kind == ptx.RegisterOperand {
			d.bind(&b.Result, d.register(result, d.takeType(ptx.U32, ptx.Pred), &d.inst.Writes))
		} else {
			d.invalid("the destination is not a declared register")
		}
	}
	id, threads := d.source(first, ptx.U32), d.word(0)
	if end > first+1 || b.Kind == Arrive {
		threads = d.source(first+1, ptx.U32)
	}
	highest := uint64(Barriers - 1)
	if info := d.values[id]; info.kind == constantValue {
		highest = min(info.bits, highest)
	}
	d.program.Barriers = max(d.program.Barriers, int(highest)+1)
	d.bind(&b.ID, id)
	d.bind(&b.Threads, threads)
	b.Plain = b.Kind == Sync && id == d.word(0) && threads == id
}
