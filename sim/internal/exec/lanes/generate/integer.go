package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func first(s []vec) vec { return s[0] }

func choose(s []vec) vec { return blend(s[2], s[0], s[1]) }

func and(a Op, b vec) vec { return apply(three(VPAND), a, b) }
func or(a Op, b vec) vec  { return apply(three(VPOR), a, b) }
func xor(a Op, b vec) vec { return apply(three(VPXOR), a, b) }

func zero() vec {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

func (g *generator) not(v vec) vec { return xor(g.splat32(math.MaxUint32), v) }

// common declares the routines that both integer widths have.
func (g *generator) common(bits string, w width, equal, greater func(...Op), sign constant) {
	g.routine("Move"+bits, uniform(w, 1), first)
	g.routine("And"+bits, uniform(w, 2), binary(three(VPAND)))
	g.routine("Or"+bits, uniform(w, 2), binary(three(VPOR)))
	g.routine("Xor"+bits, uniform(w, 2), binary(three(VPXOR)))
	g.routine("Select"+bits, shape{w, w, w, pred}, choose)

	above := func(s []vec) vec { return apply(greater, xor(sign, s[1]), xor(sign, s[0])) }
	for _, c := range []struct {
		name, inverse string
		compute       body
	}{
		{"Equal", "NotEqual", binary(equal)},
		{"GreaterS", "AtMostS", binary(greater)},
		{"GreaterU", "AtMostU", above},
	} {
		g.routine(c.name+bits, shape{pred, w, w}, c.compute)
		g.routine(c.inverse+bits, shape{pred, w, w}, func(s []vec) vec { return g.not(c.compute(s)) })
	}
}

func (g *generator) integers32() {
	g.common("32", word, VPCMPEQD, VPCMPGTD, g.splat32(1<<31))
	// The variable shifts saturate their count, exactly as PTX does.
	for _, k := range []struct {
		name        string
		instruction func(...Op)
	}{
		{"Add32", VPADDD}, {"Sub32", VPSUBD}, {"Mul32", VPMULLD},
		{"MinS32", VPMINSD}, {"MinU32", VPMINUD}, {"MaxS32", VPMAXSD}, {"MaxU32", VPMAXUD},
		{"ShiftLeft32", VPSLLVD}, {"ShiftRightU32", VPSRLVD}, {"ShiftRightS32", VPSRAVD},
	} {
		g.routine(k.name, uniform(word, 2), binary(k.instruction))
	}
	g.routine("Abs32", uniform(word, 1), func(s []vec) vec { return apply(VPABSD, s[0]) })
	g.routine("MulAdd32", uniform(word, 3), func(s []vec) vec { return apply(VPADDD, s[2], apply(VPMULLD, s[1], s[0])) })
	g.routine("MulHighS32", uniform(word, 2), multiplyHigh(VPMULDQ))
	g.routine("MulHighU32", uniform(word, 2), multiplyHigh(VPMULUDQ))
	g.routine("DivS32", uniform(word, 2), g.divide(func(v Op) vec { return apply(VCVTDQ2PD, v) }))
	g.routine("DivU32", uniform(word, 2), g.divide(func(v Op) vec {
		magic := g.splat64(math.Float64bits(1 << 52))
		return apply(VSUBPD, magic, or(magic, apply(VPMOVZXDQ, v)))
	}))
}

func high32(v vec) vec { return apply(VPSRLQ, Imm(32), v) }

func multiplyHigh(multiply func(...Op)) body {
	return func(s []vec) vec {
		even := apply(multiply, s[1], s[0])
		odd := apply(multiply, high32(s[1]), high32(s[0]))
		return apply(four(VPBLENDD), Imm(0xaa), odd, high32(even))
	}
}

// halves splits eight words into two vectors of four.
func halves(v vec) [2]Op {
	upper := XMM()
	VEXTRACTI128(Imm(1), v, upper)
	return [2]Op{v.AsX(), upper}
}

// Selectors for packWords, and the permutation that undoes its shuffle's interleaving.
const lowWords, highWords, inLaneOrder = 0x88, 0xdd, 0xd8

// packWords gathers one word from each of eight 64-bit lanes.
func packWords(selector uint64, low, high vec) vec {
	return apply(VPERMQ, Imm(inLaneOrder), apply(VSHUFPS, Imm(selector), high, low))
}

// divide goes through doubles, whose truncated quotient of 32-bit integers is exact.
func (g *generator) divide(toDouble func(Op) vec) body {
	return func(s []vec) vec {
		a, b := halves(s[0]), halves(s[1])
		var quotients [2]vec
		for i := range quotients {
			whole := apply(three(VROUNDPD), Imm(roundZero), apply(VDIVPD, toDouble(b[i]), toDouble(a[i])))
			// Adding 1.5 * 2^52 leaves the integer, in two's complement, in the low word.
			quotients[i] = apply(VADDPD, g.splat64(math.Float64bits(3<<51)), whole)
		}
		return or(apply(VPCMPEQD, zero(), s[1]), packWords(lowWords, quotients[0], quotients[1]))
	}
}

func multiply64(a, b vec) vec {
	cross := apply(VPADDQ, apply(VPMULUDQ, high32(a), b), apply(VPMULUDQ, high32(b), a))
	return apply(VPADDQ, apply(VPSLLQ, Imm(32), cross), apply(VPMULUDQ, a, b))
}

func (g *generator) integers64() {
	g.common("64", double, VPCMPEQQ, VPCMPGTQ, g.splat64(1<<63))
	g.routine("Add64", uniform(double, 2), binary(VPADDQ))
	g.routine("Sub64", uniform(double, 2), binary(VPSUBQ))
	g.routine("Mul64", uniform(double, 2), func(s []vec) vec { return multiply64(s[0], s[1]) })
	g.routine("MulAdd64", uniform(double, 3), func(s []vec) vec { return apply(VPADDQ, s[2], multiply64(s[0], s[1])) })

	shift := shape{double, double, word}
	g.wideningRoutine("ShiftLeft64", VPMOVZXDQ, shift, binary(VPSLLVQ))
	g.wideningRoutine("ShiftRightU64", VPMOVZXDQ, shift, binary(VPSRLVQ))
	g.wideningRoutine("ShiftRightS64", VPMOVZXDQ, shift, func(s []vec) vec {
		negative := apply(VPCMPGTQ, s[0], zero())
		return xor(negative, apply(VPSRLVQ, s[1], xor(negative, s[0])))
	})

	wide := shape{double, word, word}
	g.wideningRoutine("MulWideS32", VPMOVZXDQ, wide, binary(VPMULDQ))
	g.wideningRoutine("MulWideU32", VPMOVZXDQ, wide, binary(VPMULUDQ))
	wideSum := shape{double, word, word, double}
	g.wideningRoutine("MulAddWideS32", VPMOVZXDQ, wideSum, func(s []vec) vec { return apply(VPADDQ, s[2], apply(VPMULDQ, s[1], s[0])) })
	g.wideningRoutine("MulAddWideU32", VPMOVZXDQ, wideSum, func(s []vec) vec { return apply(VPADDQ, s[2], apply(VPMULUDQ, s[1], s[0])) })
	g.wideningRoutine("ExtendS32", VPMOVSXDQ, shape{double, word}, first)
	g.wideningRoutine("ExtendU32", VPMOVZXDQ, shape{double, word}, first)
	g.wideningRoutine("Pack32", VPMOVZXDQ, wide, func(s []vec) vec { return or(s[0], apply(VPSLLQ, Imm(32), s[1])) })
	g.routine("Low32", shape{word, double}, func(s []vec) vec { return packWords(lowWords, s[0], s[0]) })
	g.routine("High32", shape{word, double}, func(s []vec) vec { return packWords(highWords, s[0], s[0]) })
}
