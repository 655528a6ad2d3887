package codegen

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// forms is the ways in which a body has a node's value. It makes whichever may be of use, and package machine drops the rest.
type forms struct {
	vectors []value
	// anyNaN says that a NaN among the vectors has not been given the GPU's one pattern. Arithmetic on singles does not
	// care, so that is done only for other uses, in exact.
	anyNaN  bool
	exact   []value
	scalars [2]value // for the first lane of each half of the warp

	// A predicate always has bits. It may also have the signs of vectors of words or of doubles.
	bits  value
	signs [lanes.Double + 1][]value
}

// body writes the code for one warp.
type body struct {
	vectorWriter
	*dataflow.Analysis
	generator *generator
	givesUp   x86.Label
	forms     []forms // by node
	active    forms
	inactive  forms
	ranges    value                         // points at the known ranges
	windows   map[*dataflow.Window][2]value // where the host has the lowest address of each half of the warp
}

// vectorsIn is how many hold a row.
func vectorsIn(width lanes.Width) int { return int(width.RowBytes()) / x86.VectorBytes }

func (b *body) write() {
	graph := b.generator.graph
	b.ranges = b.InMemory(machine.Scalar64, knownRanges)
	b.active.bits = b.InMemory(machine.Scalar32, activeLanes)
	if b.Lanes == dataflow.OneLane {
		b.active.bits = b.Define(machine.Scalar32, x86.BLSI, machine.At(lanesLeft))
	}
	b.inactive.bits = b.Update(x86.XORI, b.active.bits, machine.Immediate(-1))
	lastAccess := -1
	for _, n := range graph.Nodes {
		if n.Kind == dataflow.Accessing {
			lastAccess = n.ID
		}
	}
	// A row is written as soon as it can be, which frees its registers.
	due := make([][]dataflow.Write, len(graph.Nodes))
	for _, w := range graph.Writes {
		after := w.Value.ID
		if w.Old != nil {
			after = max(after, lastAccess, w.Old.ID)
		}
		due[after] = append(due[after], w)
	}
	for _, n := range graph.Nodes {
		b.evaluate(n)
		for _, w := range due[n.ID] {
			b.writeRow(w)
		}
	}
	for i, guard := range graph.Guards {
		disabled := b.Define(machine.Scalar32, x86.ANDN, b.forms[guard.Enabled.ID].bits, b.active.bits)
		b.Act(x86.ADDTo, machine.At(x86.Mem(frameRegister, b.generator.Guards[i].counter)), b.Define(machine.Scalar32, x86.POPCNT, disabled))
	}
}

func (b *body) evaluate(n *dataflow.Node) {
	f := &b.forms[n.ID]
	switch n.Kind {
	case dataflow.Row:
		*f = b.row(n.Ref)
	case dataflow.Constant:
		*f = b.constant(n)
	case dataflow.ActiveLanes:
		f.bits = b.active.bits
	case dataflow.Computed:
		*f = b.compute(n)
	case dataflow.Logical:
		*f = b.logical(n)
	case dataflow.Permuted:
		f.vectors = b.permuted(n)
	case dataflow.Accessing:
		f.vectors = b.access(n.Access)
	case dataflow.Loaded:
		f.vectors = b.forms[n.Args[0].ID].vectors[n.Part*vectorsIn(n.Width):][:vectorsIn(n.Width)]
	}
}

func (b *body) row(ref lanes.Ref) (f forms) {
	home, isShared := b.generator.copies[ref]
	if !isShared {
		home = rowOf(ref)
	}
	switch {
	case ref.Width == lanes.Bit:
		f.bits = b.InMemory(machine.Scalar32, home)
	case isShared:
		f.vectors = slices.Repeat([]value{b.InMemory(machine.Vector, home)}, vectorsIn(ref.Width))
		f.scalars[0] = b.InMemory(classOf(ref.Width), home)
	case b.Lanes == dataflow.OneLane:
		f = b.rowInLane(ref)
	default:
		for i := range vectorsIn(ref.Width) {
			f.vectors = append(f.vectors, b.InMemory(machine.Vector, home.Plus(i*x86.VectorBytes)))
		}
	}
	return f
}

func (b *body) constant(n *dataflow.Node) (f forms) {
	switch n.Width {
	case lanes.Bit:
		f.bits = b.Define(machine.Scalar32, x86.MOVI, -machine.Immediate(n.Bits))
	case lanes.Word:
		f.vectors = slices.Repeat([]value{b.splat32(uint32(n.Bits))}, vectorsIn(n.Width))
	case lanes.Double:
		f.vectors = slices.Repeat([]value{b.splat64(n.Bits)}, vectorsIn(n.Width))
	}
	return f
}

// exact returns a node's vectors with all their bits as the interpreter would have them.
func (b *body) exact(n *dataflow.Node) []value {
	f := &b.forms[n.ID]
	if !f.anyNaN {
		return f.vectors
	}
	if f.exact == nil {
		f.exact = each(len(f.vectors), func(s []value) value { return b.canonical(s[0]) }, f.vectors)
	}
	return f.exact
}

// each applies a function to the vectors of some rows. Where they repeat, as those of a uniform value do, so does the result.
func each(count int, f func(sources []value) value, rows ...[]value) []value {
	results := make([]value, count)
	var sources, previous [3]value
	for i := range results {
		for j, row := range rows {
			sources[j] = row[i]
		}
		if sources == previous {
			results[i] = results[i-1]
		} else {
			previous = sources
			results[i] = f(sources[:len(rows)])
		}
	}
	return results
}

// compute works on four lanes at a time if any operand is a double, with the words in the lower halves of vectors.
func (b *body) compute(n *dataflow.Node) (f forms) {
	r := recipes[n.Operation]
	widest := n.Width
	for _, arg := range n.Args {
		widest = max(widest, arg.Width)
	}
	sources := make([][]value, len(n.Args))
	for i, arg := range n.Args {
		switch {
		case arg.Width == lanes.Bit:
			sources[i] = b.signsOf(&b.forms[arg.ID], widest)
		case r.nans == seesNaNs, r.nans == seesAndMakesNaNs:
			sources[i] = b.exact(arg)
		default:
			sources[i] = b.forms[arg.ID].vectors
		}
		if arg.Width == lanes.Word && widest == lanes.Double {
			sources[i] = b.inHalves(sources[i], b.Shapes[arg.ID].Filled)
		}
	}
	b.setRounding(r.rounding, roundNearest)
	results := each(vectorsIn(widest), func(s []value) value { return r.compute(b.vectorWriter, s) }, sources...)
	b.setRounding(roundNearest, r.rounding)
	switch {
	case n.Width == lanes.Bit:
		f.signs[widest] = results
		f.bits = b.bitsOf(results)
	case n.Width < widest:
		f.vectors = b.inPairs(results, b.joined)
	default:
		f.vectors = results
	}
	f.anyNaN = r.nans == makesNaNs || r.nans == seesAndMakesNaNs || r.nans == passesNaNs && b.forms[n.Args[0].ID].anyNaN
	return f
}

// permuted looks each lane's source up in all four vectors, and chooses by the upper two bits of its index.
func (b *body) permuted(n *dataflow.Node) []value {
	data, present := b.exact(n.Args[0]), n.Args[2]
	if b.Lanes != dataflow.AllLanes || present.Kind != dataflow.ActiveLanes {
		data = each(len(data), func(s []value) value { return b.blend(s[0], s[1], b.splat32(0)) }, b.signsOf(&b.forms[present.ID], lanes.Word), data)
	}
	return each(len(data), func(s []value) value {
		from := s[0]
		isOdd, isUpper := b.immediate(x86.VPSLLD, from, 28), b.immediate(x86.VPSLLD, from, 27)
		inPair := func(first int) value {
			return b.blend(isOdd, b.apply(x86.VPERMD, from, data[first+1]), b.apply(x86.VPERMD, from, data[first]))
		}
		return b.blend(isUpper, inPair(2), inPair(0))
	}, b.exact(n.Args[1]))
}

func (b *body) setRounding(to, from rounding) {
	const defaultControl, roundingShift = 0x1f80, 13
	if to != from {
		b.Act(x86.LDMXCSR, machine.At(b.pool.Splat32(defaultControl|uint32(to)<<roundingShift)))
	}
}

func (b *body) inHalves(words []value, filled bool) (halves []value) {
	for _, v := range words {
		if filled {
			halves = append(halves, v, v)
		} else {
			halves = append(halves, v, b.upperHalf(v))
		}
	}
	return halves
}

func (b *body) inPairs(vectors []value, combine func(low, high value) value) []value {
	var low, high []value
	for pair := range slices.Chunk(vectors, 2) {
		low = append(low, pair[0])
		high = append(high, pair[1])
	}
	return each(len(low), func(s []value) value { return combine(s[0], s[1]) }, low, high)
}

// bitsOf gathers the sign of each lane.
func (b *body) bitsOf(signs []value) value {
	if b.Lanes == dataflow.OneLane {
		return b.Update(x86.SARI, b.Define(machine.Scalar32, x86.VMOVDTo, signs[0]), machine.Immediate(31))
	}
	if len(signs) == vectorsIn(lanes.Double) {
		signs = b.inPairs(signs, func(low, high value) value { return b.packWords(highWords, low, high) })
	}
	// Saturation keeps the signs.
	bytes := b.apply(x86.VPACKSSWB, b.apply(x86.VPACKSSDW, signs[0], signs[1]), b.apply(x86.VPACKSSDW, signs[2], signs[3]))
	return b.Define(machine.Scalar32, x86.VPMOVMSKB, b.inPackedOrder(bytes))
}

// signsOf returns vectors in which each word of a lane has the lane's bit of a predicate as its sign.
func (b *body) signsOf(f *forms, width lanes.Width) []value {
	if f.signs[width] == nil && b.Lanes == dataflow.OneLane {
		f.signs[width] = slices.Repeat([]value{b.signInLane(f.bits)}, vectorsIn(width))
	}
	if f.signs[width] == nil {
		bits := b.apply(x86.VPBROADCASTD, b.apply(x86.VMOVD, f.bits))
		for i := range vectorsIn(width) {
			f.signs[width] = append(f.signs[width], b.apply(x86.VPSLLVD, bits, b.InMemory(machine.Vector, signShifts(b.pool, i, width))))
		}
	}
	return f.signs[width]
}

// signShifts has, for each word of a row's vector, how far its lane's bit of a mask is from the sign.
func signShifts(pool *x86.Assembler, vector int, width lanes.Width) x86.Operand {
	wordsInLane := vectorsIn(width) / vectorsIn(lanes.Word)
	return pool.Table(func(i int) uint32 { return uint32(31 - (vector*len(x86.Constant{})+i)/wordsInLane) })
}

// logical stays in vectors where both its predicates came from comparing words, since gathering their bits costs more.
func (b *body) logical(n *dataflow.Node) (f forms) {
	first, second := &b.forms[n.Args[0].ID], &b.forms[n.Args[1].ID]
	if b.Lanes == dataflow.AllLanes && n.Truth == dataflow.And && n.Args[0].Kind == dataflow.ActiveLanes {
		return *second
	}
	onVectors, found := map[exec.TruthTable]x86.Op{dataflow.And: x86.VPAND, dataflow.Or: x86.VPOR}[n.Truth]
	if x, y := first.signs[lanes.Word], second.signs[lanes.Word]; x != nil && y != nil && found {
		f.signs[lanes.Word] = each(len(x), func(s []value) value { return b.apply(onVectors, s[0], s[1]) }, x, y)
		f.bits = b.bitsOf(f.signs[lanes.Word])
		return f
	}
	switch n.Truth {
	case dataflow.And:
		f.bits = b.Update(x86.AND, first.bits, second.bits)
	case dataflow.Or:
		f.bits = b.Update(x86.OR, first.bits, second.bits)
	case dataflow.AndNot:
		f.bits = b.Define(machine.Scalar32, x86.ANDN, second.bits, first.bits)
	default:
		ofOne, ofFirst, ofSecond, ofBoth := n.Truth.Terms()
		f.bits = b.Define(machine.Scalar32, x86.MOVI, machine.Immediate(int32(ofOne)))
		terms := [...]value{first.bits, second.bits, b.Update(x86.AND, first.bits, second.bits)}
		for i, present := range [...]uint32{ofFirst, ofSecond, ofBoth} {
			if present == math.MaxUint32 {
				f.bits = b.Update(x86.XOR, f.bits, terms[i])
			}
		}
	}
	return f
}

// writeRow blends and stores where some lanes are inactive, since masked stores are very slow on AMD's processors.
func (b *body) writeRow(w dataflow.Write) {
	old := b.row(w.Ref)
	if w.Old != nil {
		old = b.forms[w.Old.ID]
	}
	home := rowOf(w.Ref)
	if w.Ref.Width == lanes.Bit {
		bits := b.forms[w.Value.ID].bits
		if b.Lanes != dataflow.AllLanes {
			changes := b.Update(x86.AND, b.Update(x86.XOR, bits, old.bits), b.active.bits)
			bits = b.Update(x86.XOR, changes, old.bits)
		}
		b.Vacate(old.bits)
		b.Keep(home, bits)
		return
	}
	if b.Lanes == dataflow.OneLane {
		b.storeLane(machine.At(inLane(home, w.Ref.Width)), w.Value)
		return
	}
	for i, v := range b.exact(w.Value) {
		if b.Lanes != dataflow.AllLanes {
			v = b.blend(b.signsOf(&b.inactive, w.Ref.Width)[i], old.vectors[i], v)
		}
		b.Vacate(old.vectors[i])
		b.Keep(home.Plus(i*x86.VectorBytes), v)
	}
}
