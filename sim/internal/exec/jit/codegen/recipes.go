package codegen

import (
	"maps"

	"github.com/warpsim/warpsim/sim/internal/exec/jit/dataflow"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/machine"
	"github.com/warpsim/warpsim/sim/internal/exec/jit/x86"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
)

// formula computes one vector of results. Beside doubles, words come and go in the lower half of a vector.
// Predicates come and go as signs.
type formula func(w vectorWriter, s []value) value

// nanRule says what an operation has to do with the pattern of a single-precision NaN.
type nanRule uint8

const (
	seesNaNs    nanRule = iota // its sources must be exact
	ignoresNaNs                // its result is the same for any
	passesNaNs                 // it returns the one that it is given
	makesNaNs                  // it ignores them, and may return any
	seesAndMakesNaNs
)

// recipe is how to compute an operation.
type recipe struct {
	compute  formula
	nans     nanRule
	rounding rounding
}

var recipes = allRecipes()

func allRecipes() map[lanes.Operation]recipe {
	all := floatRecipes()
	maps.Copy(all, halfRecipes())
	for operation, compute := range integerFormulas() {
		all[operation] = recipe{compute: compute}
	}
	return all
}

// Supports reports whether steps with an operation can be compiled.
func Supports(operation lanes.Operation) bool {
	return recipes[operation].compute != nil || dataflow.Simplifies(operation)
}

// one is a formula of one instruction.
func one(op x86.Op) formula {
	return func(w vectorWriter, s []value) value { return w.apply(op, s...) }
}

func inverted(f formula) formula {
	return func(w vectorWriter, s []value) value { return w.not(f(w, s)) }
}

// unsigned makes a signed comparison into the other kind.
func unsigned(greater x86.Op, signs uint64) formula {
	return func(w vectorWriter, s []value) value {
		return w.apply(greater, w.xor(s[0], w.splat64(signs)), w.xor(s[1], w.splat64(signs)))
	}
}

func choose(w vectorWriter, s []value) value { return w.blend(s[2], s[0], s[1]) }

func (w vectorWriter) widened(words value) value { return w.apply(x86.VPMOVZXDQ, words) }

func (w vectorWriter) high32(v value) value { return w.immediate(x86.VPSRLQ, v, 32) }

func integerFormulas() map[lanes.Operation]formula {
	above32, above64 := unsigned(x86.VPCMPGTD, 1<<63|1<<31), unsigned(x86.VPCMPGTQ, 1<<63)
	byWord := func(op x86.Op) formula {
		return func(w vectorWriter, s []value) value { return w.apply(op, s[0], w.widened(s[1])) }
	}
	ofWords := func(op x86.Op) formula {
		return func(w vectorWriter, s []value) value { return w.apply(op, w.widened(s[0]), w.widened(s[1])) }
	}
	return map[lanes.Operation]formula{
		lanes.And32: one(x86.VPAND), lanes.Or32: one(x86.VPOR), lanes.Xor32: one(x86.VPXOR), lanes.Select32: choose,
		lanes.And64: one(x86.VPAND), lanes.Or64: one(x86.VPOR), lanes.Xor64: one(x86.VPXOR), lanes.Select64: choose,

		lanes.Equal32: one(x86.VPCMPEQD), lanes.NotEqual32: inverted(one(x86.VPCMPEQD)),
		lanes.Equal64: one(x86.VPCMPEQQ), lanes.NotEqual64: inverted(one(x86.VPCMPEQQ)),
		lanes.GreaterS32: one(x86.VPCMPGTD), lanes.AtMostS32: inverted(one(x86.VPCMPGTD)),
		lanes.GreaterS64: one(x86.VPCMPGTQ), lanes.AtMostS64: inverted(one(x86.VPCMPGTQ)),
		lanes.GreaterU32: above32, lanes.AtMostU32: inverted(above32), lanes.GreaterU64: above64, lanes.AtMostU64: inverted(above64),

		lanes.Add32: one(x86.VPADDD), lanes.Sub32: one(x86.VPSUBD), lanes.Mul32: one(x86.VPMULLD), lanes.Abs32: one(x86.VPABSD),
		lanes.Add64: one(x86.VPADDQ), lanes.Sub64: one(x86.VPSUBQ), lanes.Mul64: multiply64,
		lanes.MinS32: one(x86.VPMINSD), lanes.MinU32: one(x86.VPMINUD), lanes.MaxS32: one(x86.VPMAXSD), lanes.MaxU32: one(x86.VPMAXUD),
		lanes.MulHighS32: multiplyHigh(x86.VPMULDQ), lanes.MulHighU32: multiplyHigh(x86.VPMULUDQ),
		lanes.MulWideS32: ofWords(x86.VPMULDQ), lanes.MulWideU32: ofWords(x86.VPMULUDQ),
		lanes.DivS32: divide(func(w vectorWriter, v value) value { return w.apply(x86.VCVTDQ2PD, v) }),
		lanes.DivU32: divide(func(w vectorWriter, v value) value {
			return w.apply(x86.VSUBPD, w.or(w.widened(v), w.double(1<<52)), w.double(1<<52))
		}),

		// The variable shifts saturate their count, exactly as PTX does.
		lanes.ShiftLeft32: one(x86.VPSLLVD), lanes.ShiftRightU32: one(x86.VPSRLVD), lanes.ShiftRightS32: one(x86.VPSRAVD),
		lanes.ShiftLeft64: byWord(x86.VPSLLVQ), lanes.ShiftRightU64: byWord(x86.VPSRLVQ),
		lanes.ShiftRightS64: func(w vectorWriter, s []value) value {
			negative := w.apply(x86.VPCMPGTQ, w.splat32(0), s[0])
			return w.xor(negative, w.apply(x86.VPSRLVQ, w.xor(negative, s[0]), w.widened(s[1])))
		},

		lanes.ExtendS32: one(x86.VPMOVSXDQ), lanes.ExtendU32: one(x86.VPMOVZXDQ),
		lanes.Pack32: func(w vectorWriter, s []value) value {
			return w.or(w.widened(s[0]), w.immediate(x86.VPSLLQ, w.widened(s[1]), 32))
		},
		lanes.Low32:  func(w vectorWriter, s []value) value { return w.packWords(lowWords, s[0], s[0]) },
		lanes.High32: func(w vectorWriter, s []value) value { return w.packWords(highWords, s[0], s[0]) },
	}
}

func multiply64(w vectorWriter, s []value) value {
	cross := w.apply(x86.VPADDQ, w.apply(x86.VPMULUDQ, w.high32(s[0]), s[1]), w.apply(x86.VPMULUDQ, w.high32(s[1]), s[0]))
	return w.apply(x86.VPADDQ, w.immediate(x86.VPSLLQ, cross, 32), w.apply(x86.VPMULUDQ, s[0], s[1]))
}

func multiplyHigh(multiply x86.Op) formula {
	const oddWords = machine.Immediate(0xaa)
	return func(w vectorWriter, s []value) value {
		even := w.apply(multiply, s[0], s[1])
		odd := w.apply(multiply, w.high32(s[0]), w.high32(s[1]))
		return w.Define(machine.Vector, x86.VPBLENDD, w.high32(even), odd, oddWords)
	}
}

// divide goes through doubles, whose truncated quotient of 32-bit integers is exact.
func divide(toDouble func(vectorWriter, value) value) formula {
	return func(w vectorWriter, s []value) value {
		a, b := w.halves(s[0]), w.halves(s[1])
		var quotients [2]value
		for i := range quotients {
			whole := w.immediate(x86.VROUNDPD, w.apply(x86.VDIVPD, toDouble(w, a[i]), toDouble(w, b[i])), int(roundZero))
			// Adding 1.5 * 2^52 leaves the integer, in two's complement, in the low word.
			quotients[i] = w.apply(x86.VADDPD, whole, w.double(3<<51))
		}
		return w.or(w.apply(x86.VPCMPEQD, s[1], w.splat32(0)), w.packWords(lowWords, quotients[0], quotients[1]))
	}
}
