package codegen

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
)

type value = machine.Value

// vectorWriter adds vector instructions to a block.
type vectorWriter struct {
	*machine.Block
	pool *x86.Assembler
}

// The selectors of shuffles. inLaneOrder undoes the interleaving of one that works on each half of a vector.
const (
	lowWords, highWords      = 0x88, 0xdd
	lowerHalves, upperHalves = 0x20, 0x31
	inLaneOrder              = 0xd8
)

// The predicates of VCMPPS and VCMPPD.
const (
	equal, less, atMost, unordered = 0x00, 0x01, 0x02, 0x03
	notEqualOrNaN, ordered         = 0x04, 0x07
	equalOrNaN, lessOrNaN          = 0x08, 0x09
	atMostOrNaN, notEqual, atLeast = 0x0a, 0x0c, 0x0d
)

// rounding is a mode as the processor numbers it.
type rounding uint8

const (
	roundNearest rounding = iota
	roundDown
	roundUp
	roundZero
)

// apply adds an instruction with one source or two.
func (w vectorWriter) apply(op x86.Op, sources ...value) value {
	if len(sources) == 1 {
		return w.Define(machine.Vector, op, sources[0])
	}
	return w.Define(machine.Vector, op, sources[0], sources[1])
}

func (w vectorWriter) immediate(op x86.Op, v value, immediate int) value {
	return w.Define(machine.Vector, op, v, machine.Immediate(immediate))
}

func (w vectorWriter) compare(op x86.Op, a, b value, predicate int) value {
	return w.Define(machine.Vector, op, a, b, machine.Immediate(predicate))
}

func (w vectorWriter) splat32(bits uint32) value {
	return w.InMemory(machine.Vector, w.pool.Splat32(bits))
}
func (w vectorWriter) splat64(bits uint64) value {
	return w.InMemory(machine.Vector, w.pool.Splat64(bits))
}
func (w vectorWriter) single(x float32) value { return w.splat32(math.Float32bits(x)) }
func (w vectorWriter) double(x float64) value { return w.splat64(math.Float64bits(x)) }

func (w vectorWriter) and(a, b value) value { return w.apply(x86.VPAND, a, b) }
func (w vectorWriter) or(a, b value) value  { return w.apply(x86.VPOR, a, b) }
func (w vectorWriter) xor(a, b value) value { return w.apply(x86.VPXOR, a, b) }
func (w vectorWriter) not(v value) value    { return w.xor(v, w.splat32(math.MaxUint32)) }

// blend takes yes where the sign of a word of signs is set.
func (w vectorWriter) blend(signs, yes, no value) value {
	return w.Define(machine.Vector, x86.VBLENDVPS, no, yes, signs)
}

func (w vectorWriter) isNaN(v value) value { return w.compare(x86.VCMPPS, v, v, unordered) }

// canonical gives every NaN among some singles the one pattern that a GPU produces.
func (w vectorWriter) canonical(v value) value { return w.blend(w.isNaN(v), w.splat32(fp.NaN32), v) }

func (w vectorWriter) upperHalf(v value) value { return w.immediate(x86.VEXTRACTI128, v, 1) }

func (w vectorWriter) halves(v value) [2]value { return [...]value{v, w.upperHalf(v)} }

func (w vectorWriter) joined(low, high value) value {
	return w.Define(machine.Vector, x86.VINSERTI128, low, high, machine.Immediate(1))
}

// packWords gathers one word from each of eight doubles.
func (w vectorWriter) packWords(selector int, low, high value) value {
	return w.immediate(x86.VPERMQ, w.Define(machine.Vector, x86.VSHUFPS, low, high, machine.Immediate(selector)), inLaneOrder)
}

// inPackedOrder sorts the bytes that come from packing four vectors of words twice.
func (w vectorWriter) inPackedOrder(bytes value) value {
	order := w.pool.Table(func(i int) uint32 { return uint32(i/2 + i%2*4) })
	return w.apply(x86.VPERMD, w.InMemory(machine.Vector, order), bytes)
}

// transposed transposes 4 by 4 words in each half of the vectors.
func (w vectorWriter) transposed(v [4]value) (t [4]value) {
	for i, interleave := range [...]x86.Op{x86.VPUNPCKLDQ, x86.VPUNPCKHDQ} {
		top := w.apply(interleave, v[0], v[1])
		bottom := w.apply(interleave, v[2], v[3])
		t[2*i], t[2*i+1] = w.apply(x86.VPUNPCKLQDQ, top, bottom), w.apply(x86.VPUNPCKHQDQ, top, bottom)
	}
	return t
}
