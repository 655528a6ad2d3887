package codegen

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Here every access moves lanes that lie side by side. Where they do not in memory, a subroutine gathers them into a
// buffer first, or scatters them from a record afterwards.

// lanesInVector is that of words.
const lanesInVector = x86.VectorBytes / 4

// access returns the vectors of each part of a load in turn.
func (b *body) access(a *dataflow.Access) []value {
	plan := b.Plans[a]
	size := int(a.Size)
	if a.Kind != exec.Load {
		b.store(a, plan)
		return nil
	}
	switch plan.Method {
	case dataflow.Consecutive:
		return b.load(a, b.inWindow(plan))
	case dataflow.Broadcast:
		return b.broadcast(a, b.inWindow(plan))
	case dataflow.Strided:
		return b.loadStrided(b.inWindow(plan), int(b.Shapes[plan.Window.Base.ID].Stride))
	default:
		buffer := b.generator.frame.slot(lanes.WarpSize * size)
		first := machine.Address{Base: b.locate(a, plan, b.Define(machine.Scalar64, x86.LEA.Wide(), machine.At(buffer)))}
		return b.load(a, [...]machine.Address{first, first.Plus(dataflow.HalfWarp * size)})
	}
}

// knownRange returns the exec.KnownRange in which an access is expected.
func (b *body) knownRange(a *dataflow.Access) machine.Address {
	if a.Space == ptx.Shared {
		return machine.At(sharedRange)
	}
	return machine.Address{Base: b.ranges, Offset: int(a.Range) * rangeSize}
}

// inWindow returns where the host has the first lane of each half of the warp.
func (b *body) inWindow(plan dataflow.Plan) (halves [2]machine.Address) {
	w := plan.Window
	shape := b.Shapes[w.Base.ID]
	lowest, checked := b.windows[w]
	if !checked {
		for span := range lanes.WarpSize / shape.Span {
			lowest[span] = b.checkWindow(w, shape, span)
			if w.First.Space != ptx.Shared && plan.Method != dataflow.Strided {
				b.prefetch(lowest[span], shape.Span*int(shape.Stride))
			}
		}
		b.windows[w] = lowest
	}
	for half := range halves {
		halves[half] = machine.Address{Base: lowest[half], Offset: int(plan.Offset - w.Low)}
	}
	if shape.Span == lanes.WarpSize {
		halves[1] = halves[0].Plus(dataflow.HalfWarp * int(shape.Stride))
	}
	return halves
}

// prefetch asks for what the same span of a later block is likely to need. The blocks of a grid with two dimensions
// take a little of each of many rows, which is more streams than the host's own prefetcher follows.
func (b *body) prefetch(span value, bytes int) {
	const hostLine, blocksAhead = 64, 2
	for offset := 0; offset < bytes; offset += hostLine {
		b.Act(x86.PREFETCH, machine.Address{Base: span, Offset: blocksAhead*bytes + offset})
	}
}

// checkWindow gives up unless all of a span's part of a window is aligned and in the known range. It returns where that begins.
func (b *body) checkWindow(w *dataflow.Window, shape dataflow.Shape, span int) value {
	a, width := w.First, w.Base.Width
	offset := b.plus(b.scalar(w.Base, span), w.Low, width)
	if width == lanes.Word {
		offset = b.Define(machine.Scalar64, x86.MOV, offset)
	}
	known := b.knownRange(a)
	if a.Space != ptx.Shared {
		offset = b.Update(x86.SUB.Wide(), offset, known.Plus(rangeAddress))
	}
	if a.Size > 1 {
		b.Act(x86.TESTI, offset, machine.Immediate(a.Size-1))
		b.giveUp(x86.NotZero, 0)
	}
	end := b.Update(x86.ADDI.Wide(), offset, machine.Immediate(w.High-w.Low+shape.Stride*int64(shape.Span-1)+int64(a.Size)))
	b.giveUp(x86.Below, end) // it has wrapped
	b.Act(x86.CMP.Wide(), end, known.Plus(rangeLength))
	b.giveUp(x86.Above, 0)
	return b.Update(x86.ADD.Wide(), offset, known.Plus(rangeBytes))
}

func (b *body) enabledLanes(a *dataflow.Access) value {
	if a.Enabled != nil {
		return b.forms[a.Enabled.ID].bits
	}
	return b.active.bits
}

// locate calls the locator for an access, and returns its result unless that is to give up.
func (b *body) locate(a *dataflow.Access, plan dataflow.Plan, buffer value) value {
	l := locator{size: int(a.Size), kind: a.Kind, masked: b.Lanes != dataflow.AllLanes || a.Enabled != nil, form: wideAddresses}
	switch {
	case plan.Method == dataflow.ByIndex:
		l.form, l.shift = indices, plan.Shift
	case plan.Lanes.Width == lanes.Word:
		l.form = narrowAddresses
	}
	base := b.InMemory(machine.Scalar64, b.pool.Splat64(uint64(plan.Offset)))
	for _, term := range plan.Terms {
		base = b.Update(x86.ADD.Wide(), base, b.scalar(term, 0))
	}
	for i, v := range b.exact(plan.Lanes) {
		b.Store(machine.At(addressesArgument).Plus(i*x86.VectorBytes), v)
	}
	b.Store(machine.At(baseArgument), base)
	b.Store(machine.At(bufferArgument), buffer)
	b.Store(machine.At(knownArgument), b.Define(machine.Scalar64, x86.LEA.Wide(), b.knownRange(a)))
	if l.masked {
		b.Store(machine.At(maskArgument), b.enabledLanes(a))
	}
	b.generator.calls++
	if code := b.generator.subroutine(l); code != nil {
		b.Call(b.pool.Splat64(uint64(code.Address())))
	}
	result := b.Define(machine.Scalar64, x86.MOV.Wide(), machine.At(subroutineResult))
	b.Act(x86.CMPI.Wide(), result, machine.Immediate(0))
	b.giveUp(x86.Zero, 0)
	return result
}

// load returns the vectors of each part in turn.
func (b *body) load(a *dataflow.Access, halves [2]machine.Address) []value {
	var groups [][]value
	for _, half := range halves {
		groups = append(groups, b.loadEight(a, half), b.loadEight(a, half.Plus(lanesInVector*int(a.Size))))
	}
	return byPart(a, groups)
}

// loadStrided broadcasts each word and blends it into its lane, which the host does faster than inserting it.
func (b *body) loadStrided(halves [2]machine.Address, stride int) (vectors []value) {
	for first := 0; first < lanes.WarpSize; first += lanesInVector {
		start := halves[first/dataflow.HalfWarp].Plus(first % dataflow.HalfWarp * stride)
		words := b.Define(machine.Vector, x86.VPBROADCASTD, start)
		for lane := 1; lane < lanesInVector; lane++ {
			word := b.Define(machine.Vector, x86.VPBROADCASTD, start.Plus(lane*stride))
			words = b.Define(machine.Vector, x86.VPBLENDD, words, word, machine.Immediate(1<<lane))
		}
		vectors = append(vectors, words)
	}
	return vectors
}

// byPart takes the vectors of each eight lanes.
func byPart(a *dataflow.Access, groups [][]value) (vectors []value) {
	if a.IsDouble() {
		return slices.Concat(groups...)
	}
	for part := range groups[0] {
		for _, group := range groups {
			vectors = append(vectors, group[part])
		}
	}
	return vectors
}

func (b *body) loadEight(a *dataflow.Access, from machine.Address) []value {
	fetch := func(op x86.Op, offset int) value { return b.Define(machine.Vector, op, from.Plus(offset)) }
	switch a.Size {
	case 1:
		return []value{fetch(x86.VPMOVZXBD, 0)}
	case 2:
		return []value{fetch(x86.VPMOVZXWD, 0)}
	case 4:
		return []value{fetch(x86.VMOVDQU, 0)}
	case 8:
		low, high := fetch(x86.VMOVDQU, 0), fetch(x86.VMOVDQU, x86.VectorBytes)
		if a.IsDouble() {
			return []value{low, high}
		}
		return []value{b.packWords(lowWords, low, high), b.packWords(highWords, low, high)}
	default:
		var pairs [4]value // of a lane and the one four further on
		for i := range pairs {
			pairs[i] = b.Define(machine.Vector, x86.VINSERTI128, fetch(x86.VMOVDQU.Half(), 16*i), from.Plus(16*(i+4)), machine.Immediate(1))
		}
		parts := b.transposed(pairs)
		return parts[:]
	}
}

func (b *body) broadcast(a *dataflow.Access, halves [2]machine.Address) []value {
	eight := func(from machine.Address) (parts []value) {
		switch {
		case a.IsDouble():
			return slices.Repeat([]value{b.Define(machine.Vector, x86.VPBROADCASTQ, from)}, 2)
		case a.Size == 1:
			return []value{b.immediate(x86.VPSRLD, b.Define(machine.Vector, x86.VPBROADCASTB, from), 24)}
		case a.Size == 2:
			return []value{b.immediate(x86.VPSRLD, b.Define(machine.Vector, x86.VPBROADCASTW, from), 16)}
		}
		for offset := 0; offset < int(a.Size); offset += 4 {
			parts = append(parts, b.Define(machine.Vector, x86.VPBROADCASTD, from.Plus(offset)))
		}
		return parts
	}
	first := eight(halves[0])
	second := first
	if halves[1] != halves[0] {
		second = eight(halves[1])
	}
	return byPart(a, [][]value{first, first, second, second})
}

// store fills in the warp's record.
func (b *body) store(a *dataflow.Access, plan dataflow.Plan) {
	index := b.InMemory(machine.Scalar32, x86.Reg(memberIndex))
	offset := b.Define(machine.Scalar64, x86.IMULI, index, machine.Immediate(recordSize(a.DataBytes())))
	record := machine.Address{Fixed: x86.Mem(frameRegister, b.generator.stores[a]), Index: offset, Scale: 1}
	if a.Kind == exec.Atomic {
		b.Store(record.Plus(recordResults), b.Define(machine.Scalar64, x86.LEA.Wide(), machine.At(rowOf(a.Result))))
		b.Store(record.Plus(recordWarp), b.InMemory(machine.Scalar32, x86.Mem(memberRegister, memberWarp)))
	}
	if b.Lanes == dataflow.OneLane {
		b.recordLane(a, plan, b.Define(machine.Scalar64, x86.LEA.Wide(), record))
		return
	}
	for i, v := range b.sideBySide(a) {
		b.Store(record.Plus(recordData+i*x86.VectorBytes), v)
	}
	b.Store(record.Plus(recordMask), b.enabledLanes(a))
	if plan.Method != dataflow.Consecutive {
		b.locate(a, plan, b.Define(machine.Scalar64, x86.LEA.Wide(), record))
		return
	}
	b.Act(x86.MOVI, record.Plus(recordScattered), machine.Immediate(0))
	for half, at := range b.inWindow(plan) {
		b.Store(record.Plus(recordHalves+half*pointerBytes), b.plus(at.Base, int64(at.Offset), lanes.Double))
	}
}

// sideBySide returns a store's data as memory would hold it if the lanes' addresses were consecutive.
func (b *body) sideBySide(a *dataflow.Access) (vectors []value) {
	var parts [][]value
	for _, n := range a.Data {
		parts = append(parts, b.exact(n))
	}
	if a.Size < 4 {
		kept := b.splat32(1<<(8*a.Size) - 1)
		halves := b.inPairs(parts[0], func(low, high value) value {
			return b.apply(x86.VPACKUSDW, b.apply(x86.VPAND, low, kept), b.apply(x86.VPAND, high, kept))
		})
		if a.Size == 1 {
			return []value{b.inPackedOrder(b.apply(x86.VPACKUSWB, halves[0], halves[1]))}
		}
		return []value{b.immediate(x86.VPERMQ, halves[0], inLaneOrder), b.immediate(x86.VPERMQ, halves[1], inLaneOrder)}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	for i := range parts[0] {
		// In each of these, the lower half comes from the first four of the eight lanes.
		var pairs []value
		if len(parts) == 2 {
			pairs = []value{b.apply(x86.VPUNPCKLDQ, parts[0][i], parts[1][i]), b.apply(x86.VPUNPCKHDQ, parts[0][i], parts[1][i])}
		} else {
			four := b.transposed([...]value{parts[0][i], parts[1][i], parts[2][i], parts[3][i]})
			pairs = four[:]
		}
		for _, which := range [...]machine.Immediate{lowerHalves, upperHalves} {
			for pair := range slices.Chunk(pairs, 2) {
				vectors = append(vectors, b.Define(machine.Vector, x86.VPERM2I128, pair[0], pair[1], which))
			}
		}
	}
	return vectors
}
