package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

const wordRowBytes = 32 * 4

// filters writes a lanes.Filter.
func (g *generator) filters() {
	g.locateTexels()
	addTap()
	g.roundSums()
}

func (g *generator) locateTexels() {
	const weightBits, steps, farthest, roundDown, notLess = 8, 1 << 8, 1 << 22, 1, 5
	begin("locateTexelsAVX2", `func(offsets *[2][32]uint32, weights *[2][32]float32, coordinates *[32]uint32,
		scale float32, centre float64, last, stride uint64) (firstMoved, secondMoved, tooFar uint32)`)
	offsets, weights := Mem{Base: pointerArgument("offsets")}, Mem{Base: pointerArgument("weights")}
	coordinates := Mem{Base: pointerArgument("coordinates")}
	scale, centre := apply(VBROADCASTSS, argument("scale")), apply(VBROADCASTSD, argument("centre"))
	last, stride := apply(VPBROADCASTD, argument("last")), apply(VPBROADCASTD, argument("stride"))
	single := func(x float32) Op { return g.splat32(math.Float32bits(x)) }
	var masks [3]Register // the results, but of the lanes that have not been moved
	for i := range masks {
		masks[i] = GP32()
		XORL(masks[i], masks[i])
	}
	for i := range 4 {
		note := func(mask Register, signs vec) {
			eight := GP32()
			VMOVMSKPS(signs, eight)
			SHLL(Imm(uint64(8*i)), eight)
			ORL(eight, mask)
		}
		x := apply(VMULPS, coordinates.Offset(32*i), scale)
		note(masks[2], apply(VCMPPS, Imm(notLess), single(farthest), and(g.splat32(math.MaxInt32), x)))
		var parts [2]vec
		for half, four := range halves(x) {
			scaled := apply(VMULPD, g.splat64(math.Float64bits(steps)), apply(VSUBPD, centre, apply(VCVTPS2PD, four)))
			parts[half] = YMM()
			VCVTTPD2DQY(apply(three(VROUNDPD), Imm(roundDown), apply(VADDPD, centre, scaled)), parts[half].AsX())
		}
		fixed := joined(parts[0], parts[1])
		second := apply(VMULPS, single(1.0/steps), apply(VCVTDQ2PS, and(g.splat32(steps-1), fixed)))
		VMOVDQU(apply(VSUBPS, second, fetch(single(1))), weights.Offset(32*i))
		VMOVDQU(second, weights.Offset(wordRowBytes+32*i))
		first := apply(VPSRAD, Imm(weightBits), fixed)
		for side, texel := range [...]vec{first, apply(VPADDD, g.splat32(1), first)} {
			inside := apply(VPMINSD, last, apply(VPMAXSD, g.splat32(0), texel))
			VMOVDQU(apply(VPMULLD, stride, inside), offsets.Offset(side*wordRowBytes+32*i))
			note(masks[side], apply(VPCMPEQD, texel, inside))
		}
	}
	NOTL(masks[0])
	NOTL(masks[1])
	for i, mask := range masks {
		Store(mask, ReturnIndex(i))
	}
	end()
}

// addTap can fuse, since a double holds the product exactly.
func addTap() {
	const notEqual = 4
	begin("addTapAVX2", "func(sums *[32]float64, singles *[32]uint32, x, y, z *[32]float32)")
	row := func(name string) Mem { return Mem{Base: pointerArgument(name)} }
	sums, singles, x, y, z := row("sums"), row("singles"), row("x"), row("y"), row("z")
	for i := range 4 {
		weight := apply(VMULPS, z.Offset(32*i), apply(VMULPS, y.Offset(32*i), fetch(x.Offset(32*i))))
		values := halves(and(singles.Offset(32*i), apply(VCMPPS, Imm(notEqual), zero(), weight)))
		for half, four := range halves(weight) {
			at := sums.Offset(64*i + 32*half)
			sum := fetch(at)
			VFMADD231PD(apply(VCVTPS2PD, four), apply(VCVTPS2PD, values[half]), sum)
			VMOVDQU(sum, at)
		}
	}
	end()
}

func (g *generator) roundSums() {
	begin("roundSumsAVX2", "func(singles *[32]uint32, sums *[32]float64)")
	singles, sums := Mem{Base: pointerArgument("singles")}, Mem{Base: pointerArgument("sums")}
	round := g.canonical(func(s []vec) vec { return joined(narrow(s[0]), narrow(s[1])) })
	nothing := zero()
	for i := range 4 {
		low, high := sums.Offset(64*i), sums.Offset(64*i+32)
		VMOVDQU(round([]vec{fetch(low), fetch(high)}), singles.Offset(32*i))
		VMOVDQU(nothing, low)
		VMOVDQU(nothing, high)
	}
	end()
}
