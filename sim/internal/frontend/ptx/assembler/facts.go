package assembler

import (
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// alignmentBits is how many of a value's lowest bits are followed: enough for the widest access.
const alignmentBits = 4

// facts is what holds for a value wherever it is written.
type facts struct {
	// found is false until some writer's result has been worked out.
	found bool
	// uniform says that all the lanes of a warp have the same.
	uniform bool
	// low has its lowest knownBits bits.
	knownBits uint8
	low       uint8
	// variable is the one that it points into, if that is known.
	variable *ptx.Variable
}

func lowBits(x int64, known int) facts {
	known = min(known, alignmentBits)
	return facts{found: true, knownBits: uint8(known), low: uint8(x) & (1<<known - 1)}
}

// zeros is how many of its lowest bits are known to be zero.
func (f facts) zeros() int { return min(bits.TrailingZeros8(f.low), int(f.knownBits)) }

func (f facts) plus(other facts) facts {
	sum := lowBits(int64(f.low+other.low), int(min(f.knownBits, other.knownBits)))
	switch {
	case other.variable == nil:
		sum.variable = f.variable
	case f.variable == nil:
		sum.variable = other.variable
	}
	return sum
}

func (f facts) times(other facts) facts {
	return lowBits(int64(f.low*other.low), min(int(f.knownBits)+other.zeros(), int(other.knownBits)+f.zeros()))
}

// either is what holds for a value that may be one or the other.
func (f facts) either(other facts) facts {
	if !f.found {
		return other
	}
	common := lowBits(int64(f.low), min(int(f.knownBits), int(other.knownBits), bits.TrailingZeros8(f.low^other.low)))
	common.uniform = f.uniform && other.uniform
	if f.variable == other.variable {
		common.variable = f.variable
	}
	return common
}

// findFacts starts from the best that could hold and weakens it, so that it also learns about the counters of loops.
func (k *kernel) findFacts() {
	for i := range k.values {
		k.values[i].found = len(k.values[i].writers) == 0
	}
	isPending := func(v Value) bool { return !k.values[v].found }
	for changed := true; changed; {
		changed = false
		for pc := range k.code {
			in := &k.code[pc]
			if len(in.writes) == 0 || slices.ContainsFunc(in.reads, isPending) {
				continue
			}
			result := k.factsOfResult(in)
			for _, w := range in.writes {
				weakened := k.values[w].either(result)
				changed = changed || weakened != k.values[w].facts
				k.values[w].facts = weakened
			}
		}
	}
}

func (k *kernel) factsOfResult(in *instruction) facts {
	result := k.bitsOfResult(in)
	result.found = true
	isVarying := func(v Value) bool { return !k.values[v].uniform }
	readsOnlyRegisters := in.Access == nil && in.Members == nil && in.form != threadIndex && !in.pinned
	readsConstants := in.Access != nil && (in.Access.Space == ptx.Const || in.Access.Space == ptx.Param)
	result.uniform = (readsOnlyRegisters || readsConstants) && !slices.ContainsFunc(in.reads, isVarying)
	return result
}

func (k *kernel) bitsOfResult(in *instruction) facts {
	if in.Access != nil || len(in.sources) == 0 || len(in.writes) != 1 {
		return facts{}
	}
	source := func(i int) facts { return k.factsOf(in.sources[min(i, len(in.sources)-1)]) }
	switch opcode := in.Syntax.Opcode; {
	case in.form == copying || in.form == constant || in.form == signExtension:
		return source(0)
	case in.form == addition && opcode == "add":
		return source(0).plus(source(1))
	case in.form == addition:
		return source(0).plus(source(1).times(lowBits(-1, alignmentBits)))
	case in.form == shiftLeft:
		return source(0).times(lowBits(1<<min(uint64(in.sources[1].integer), alignmentBits), alignmentBits))
	case in.form == product || in.form == wideProduct:
		return source(0).times(source(1))
	case in.form == productSum || in.form == wideProductSum:
		return source(0).times(source(1)).plus(source(2))
	case opcode == "and":
		return lowBits(0, max(source(0).zeros(), source(1).zeros()))
	case opcode == "or" || opcode == "xor":
		return lowBits(0, min(source(0).zeros(), source(1).zeros()))
	default:
		return facts{}
	}
}

func (k *kernel) factsOf(o operand) facts {
	switch {
	case o.value != noValue:
		return k.values[o.value].facts
	case o.isInteger:
		return lowBits(o.integer, alignmentBits)
	case o.variable != nil:
		// The assembler places the variables, so it knows more than their declared alignment. Most arrays start at a round address.
		address := lowBits(o.integer, bits.TrailingZeros64(uint64(max(o.variable.Size&-o.variable.Size, int64(o.variable.Align), 1))))
		address.variable = o.variable
		return address
	default:
		return facts{}
	}
}

// mayOverlap reports whether two accesses of one region can touch the same bytes, as far as an assembler can tell.
func (k *kernel) mayOverlap(earlier, later *instruction) bool {
	a, b := earlier.Access, later.Access
	switch {
	case earlier.Composite && a.Kind != b.Kind && earlier.Async.Copies, later.Composite && later.Async.Copies:
		return true
	case a.ReadOnly || b.ReadOnly || a.Space == ptx.Const || b.Space == ptx.Const:
		return false
	case a.Space != b.Space:
		return a.Space == ptx.Generic || b.Space == ptx.Generic
	case earlier.Composite || later.Composite || len(earlier.sources) == 0 || len(later.sources) == 0:
		return true
	}
	x, y := k.factsOf(earlier.sources[0]).variable, k.factsOf(later.sources[0]).variable
	if x != nil && y != nil && x != y {
		return x.Size == 0 && y.Size == 0 // all arrays of dynamic shared memory start at one address
	}
	if !k.haveSameBase(earlier, later) {
		return true
	}
	return earlier.offset < later.offset+int64(b.Size) && later.offset < earlier.offset+int64(a.Size)
}

func (k *kernel) haveSameBase(earlier, later *instruction) bool {
	a, b := earlier.sources[0], later.sources[0]
	if a.value == noValue {
		return a.variable != nil && a.variable == b.variable
	}
	return a.value == b.value && k.holdsBetween(a.value, earlier, later)
}
