package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
)

// Predicates of VCMPPS and VCMPPD.
const (
	equal, less, atMost, unordered = 0x00, 0x01, 0x02, 0x03
	notEqualOrNaN, ordered         = 0x04, 0x07
	equalOrNaN, lessOrNaN          = 0x08, 0x09
	atMostOrNaN, notEqual, atLeast = 0x0a, 0x0c, 0x0d
)

func isNaN(v vec) vec { return apply(VCMPPS, Imm(unordered), v, v) }

// canonical gives every single-precision NaN the one pattern that a GPU produces.
func (g *generator) canonical(compute body) body {
	return func(s []vec) vec {
		result := compute(s)
		return blend(isNaN(result), g.splat32(fp.NaN32), result)
	}
}

// fused keeps the order a, b, c, in which the processor also picks among NaNs.
func fused(instruction func(...Op)) body {
	return func(s []vec) vec {
		instruction(s[1], s[0], s[2])
		return s[2]
	}
}

func unary(instruction func(...Op)) body {
	return func(s []vec) vec { return apply(instruction, s[0]) }
}

func (g *generator) floats() {
	for _, k := range []struct {
		name           string
		sources        int
		single, double body
	}{
		{"Add", 2, binary(VADDPS), binary(VADDPD)},
		{"Sub", 2, binary(VSUBPS), binary(VSUBPD)},
		{"Mul", 2, binary(VMULPS), binary(VMULPD)},
		{"Div", 2, binary(VDIVPS), binary(VDIVPD)},
		{"Sqrt", 1, unary(VSQRTPS), unary(VSQRTPD)},
		{"Fma", 3, fused(VFMADD231PS), fused(VFMADD231PD)},
	} {
		g.routine(k.name+"F32", uniform(word, k.sources), g.canonical(k.single))
		g.routine(k.name+"F64", uniform(double, k.sources), k.double)
	}
	// CUDA's expf and its relatives use these.
	g.roundedRoutine("FmaDownF32", roundDown, uniform(word, 3), g.canonical(fused(VFMADD231PS)))
	g.roundedRoutine("FmaUpF32", roundUp, uniform(word, 3), g.canonical(fused(VFMADD231PS)))
	g.roundedRoutine("FmaTowardZeroF32", roundZero, uniform(word, 3), g.canonical(fused(VFMADD231PS)))

	g.routine("MinF32", uniform(word, 2), g.canonical(extreme(VMINPS, or)))
	g.routine("MaxF32", uniform(word, 2), g.canonical(extreme(VMAXPS, and)))
	g.routine("Exp2F32", uniform(word, 1), g.canonical(g.exp2))
	g.routine("SaturateF32", uniform(word, 1), func(s []vec) vec {
		return apply(VMINPS, g.splat32(math.Float32bits(1)), apply(VMAXPS, zero(), s[0]))
	})
	g.routine("FlushF32", uniform(word, 1), func(s []vec) vec {
		subnormal := apply(VPCMPEQD, zero(), and(g.splat32(0x7f800000), s[0]))
		return apply(three(VPANDN), s[0], apply(VPSRLD, Imm(1), subnormal))
	})

	for _, c := range []struct {
		name      string
		predicate uint64
	}{
		{"Equal", equal}, {"NotEqual", notEqual}, {"Less", less}, {"AtMost", atMost},
		{"EqualOrNaN", equalOrNaN}, {"NotEqualOrNaN", notEqualOrNaN}, {"LessOrNaN", lessOrNaN},
		{"AtMostOrNaN", atMostOrNaN}, {"Ordered", ordered}, {"Unordered", unordered},
	} {
		g.routine(c.name+"F32", shape{pred, word, word}, func(s []vec) vec { return apply(VCMPPS, Imm(c.predicate), s[1], s[0]) })
		g.routine(c.name+"F64", shape{pred, double, double}, func(s []vec) vec { return apply(VCMPPD, Imm(c.predicate), s[1], s[0]) })
	}
}

// extreme ignores one NaN. Taking both orders and merging them ranks -0 below +0.
func extreme(instruction func(...Op), merge func(Op, vec) vec) body {
	return func(s []vec) vec {
		both := merge(apply(instruction, s[0], s[1]), apply(instruction, s[1], s[0]))
		return blend(isNaN(s[0]), s[1], blend(isNaN(s[1]), s[0], both))
	}
}

// exp2 follows fp.Exp2 operation for operation.
func (g *generator) exp2(s []vec) vec {
	// With the bound as the first operand, a NaN passes through.
	x := apply(VMINPS, s[0], fetch(g.splat32(math.Float32bits(fp.Exp2Limit))))
	x = apply(VMAXPS, x, fetch(g.splat32(math.Float32bits(-fp.Exp2Limit))))
	var results [2]vec
	for i, half := range halves(x) {
		wide := apply(VCVTPS2PD, half)
		whole := apply(three(VROUNDPD), Imm(roundNearest), wide)
		fraction := apply(VSUBPD, whole, wide)
		series := fp.Exp2Series()
		sum := fetch(g.splat64(math.Float64bits(series[0])))
		for _, coefficient := range series[1:] {
			VFMADD213PD(g.splat64(math.Float64bits(coefficient)), fraction, sum)
		}
		scale := apply(VPSLLQ, Imm(52), apply(VADDPD, g.splat64(math.Float64bits(1<<52+1023)), whole))
		results[i] = narrow(apply(VMULPD, scale, sum))
	}
	return joined(results[0], results[1])
}

func narrow(v vec) vec {
	result := YMM()
	VCVTPD2PSY(v, result.AsX())
	return result
}

func (g *generator) conversions() {
	g.routine("S32ToF32", uniform(word, 1), unary(VCVTDQ2PS))
	g.routine("U32ToF32", uniform(word, 1), func(s []vec) vec {
		low := apply(VCVTDQ2PS, and(g.splat32(0xffff), s[0]))
		VFMADD231PS(g.splat32(math.Float32bits(1<<16)), apply(VCVTDQ2PS, apply(VPSRLD, Imm(16), s[0])), low)
		return low
	})
	g.routine("F32ToS32", uniform(word, 1), func(s []vec) vec {
		// Out of range the processor gives the least integer; PTX saturates, and takes NaN to 0.
		tooLarge := apply(VCMPPS, Imm(atLeast), g.splat32(math.Float32bits(1<<31)), s[0])
		return apply(three(VPANDN), xor(tooLarge, apply(VCVTTPS2DQ, s[0])), isNaN(s[0]))
	})
	g.routine("S32ToF64", shape{double, word}, func(s []vec) vec { return apply(VCVTDQ2PD, s[0].AsX()) })
	g.routine("F32ToF64", shape{double, word}, func(s []vec) vec { return apply(VCVTPS2PD, s[0].AsX()) })
	g.routine("F64ToF32", shape{word, double}, func(s []vec) vec { return narrow(s[0]) })
	for mode, name := range []string{roundNearest: "Rint", roundDown: "Floor", roundUp: "Ceil", roundZero: "Trunc"} {
		g.routine(name+"F32", uniform(word, 1), g.canonical(func(s []vec) vec {
			return apply(three(VROUNDPS), Imm(uint64(mode)), s[0])
		}))
	}
}
