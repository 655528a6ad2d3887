package codegen

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// The body for one lane treats that lane's values as uniform, so that each is one vector or one scalar, and each load
// a broadcast. Only the lane's own bit of a predicate means anything. What differs is how it meets rows and records.

func inLane(row x86.Operand, width lanes.Width) x86.Operand {
	return row.Indexed(laneRegister, laneBytes(width))
}

func (b *body) lane() value { return b.InMemory(machine.Scalar32, x86.Reg(laneRegister)) }

func (b *body) rowInLane(ref lanes.Ref) (f forms) {
	home := machine.At(inLane(rowOf(ref), ref.Width))
	f.vectors = slices.Repeat([]value{b.Define(machine.Vector, broadcastOf(ref.Width), home)}, vectorsIn(ref.Width))
	f.scalars[0] = b.Define(classOf(ref.Width), sized(x86.MOV, ref.Width), home)
	return f
}

// signInLane returns a vector whose signs are all the lane's bit of a predicate.
func (b *body) signInLane(bits value) value {
	sign := b.Update(x86.SHLI, b.Define(machine.Scalar32, x86.SHRX, bits, b.lane()), machine.Immediate(31))
	return b.apply(x86.VPBROADCASTD, b.apply(x86.VMOVD, sign))
}

func (b *body) storeLane(to machine.Address, n *dataflow.Node) {
	if n.IsLinear() {
		b.Store(to, b.scalar(n, 0))
	} else {
		b.Act(sized(x86.VMOVDTo, n.Width), to, b.exact(n)[0])
	}
}

// recordLane puts the lane's part of a store in the warp's record, as one of scattered lanes.
func (b *body) recordLane(a *dataflow.Access, plan dataflow.Plan, record value) {
	size := a.DataBytes()
	origin := b.Define(machine.Scalar64, x86.MOV.Wide(), b.knownRange(a).Plus(rangeBytes))
	lane := b.Define(machine.Scalar64, x86.MOV, b.lane())
	b.Store(machine.Address{Base: record, Offset: recordHalves}, origin)
	offset := b.Update(x86.SUB.Wide(), b.inWindow(plan)[0].Base, origin)
	b.Act(x86.MOVTo, machine.Address{Base: record, Index: lane, Scale: 4, Offset: recordOffsets}, offset)

	data := machine.Address{Base: record, Index: b.Define(machine.Scalar64, x86.IMULI, lane, machine.Immediate(size)), Scale: 1, Offset: recordData}
	if narrow, found := map[int]x86.Op{1: x86.MOVBTo, 2: x86.MOVWTo}[size]; found {
		b.Act(narrow, data, b.scalar(a.Data[0], 0))
		return
	}
	for i, n := range a.Data {
		b.storeLane(data.Plus(4*i), n)
	}
}
