package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
)

func joined(low, high vec) vec { return apply(four(VINSERTI128), Imm(1), high.AsX(), low) }

// lowHalves widens the f16 numbers in the lower half of each word.
func (g *generator) lowHalves(v vec) vec {
	v = and(g.splat32(0xffff), v)
	return apply(VCVTPH2PS, apply(VPERMQ, Imm(inLaneOrder), apply(VPACKUSDW, v, v)).AsX())
}

// toF16 rounds eight singles into half a vector. The canonical NaN of one format gives that of the other.
func (g *generator) toF16(v vec) vec {
	result := YMM()
	VCVTPS2PH(Imm(roundNearest), g.canonical(first)([]vec{v}), result.AsX())
	return result
}

// toBF16 rounds singles into the lower half of each word.
func (g *generator) toBF16(v vec) vec {
	odd := and(g.splat32(1), apply(VPSRLD, Imm(16), v))
	rounded := apply(VPSRLD, Imm(16), apply(VPADDD, odd, apply(VPADDD, g.splat32(0x7fff), v)))
	return blend(isNaN(v), g.splat32(fp.NaN16), rounded)
}

// onF16Pairs and onBF16Pairs compute in single precision, which has enough digits that rounding twice does no harm.
func (g *generator) onF16Pairs(compute body) body {
	return func(s []vec) vec {
		var results [2]vec
		for part := range results {
			var singles []vec
			for _, source := range s {
				singles = append(singles, apply(VCVTPH2PS, halves(source)[part]))
			}
			results[part] = g.toF16(compute(singles))
		}
		return joined(results[0], results[1])
	}
}

func (g *generator) onBF16Pairs(compute body) body {
	return func(s []vec) vec {
		var low, high []vec
		for _, source := range s {
			low = append(low, apply(VPSLLD, Imm(16), source))
		}
		lower := g.toBF16(compute(low))
		for _, source := range s {
			high = append(high, and(g.splat32(0xffff0000), source))
		}
		return or(lower, apply(VPSLLD, Imm(16), g.toBF16(compute(high))))
	}
}

// twoSum returns a + b, and the part of it that rounding lost.
func twoSum(add, subtract func(...Op), a, b vec) (sum, lost vec) {
	sum = apply(add, a, b)
	fromB := apply(subtract, a, sum)
	return sum, apply(add, apply(subtract, apply(subtract, fromB, sum), a), apply(subtract, fromB, b))
}

// toOdd turns the nearest single into the one that a coarser rounding needs, given the sign of what it lacks.
func (g *generator) toOdd(nearest, lost vec) vec {
	inexact := apply(VCMPPS, Imm(notEqual), zero(), lost)
	towardZero := and(inexact, apply(VPSRAD, Imm(31), xor(nearest, lost)))
	return or(and(g.splat32(1), inexact), apply(VPADDD, towardZero, nearest))
}

// fusedF16 relies on the product of two f16 numbers being a single.
func (g *generator) fusedF16(s []vec) vec {
	return g.toOdd(twoSum(VADDPS, VSUBPS, apply(VMULPS, s[0], s[1]), s[2]))
}

// fusedBF16 needs doubles for the range of the product.
func (g *generator) fusedBF16(s []vec) vec {
	var nearest, lacks [2]vec
	for part := range nearest {
		wide := func(i int) vec { return apply(VCVTPS2PD, halves(s[i])[part]) }
		sum, lost := twoSum(VADDPD, VSUBPD, apply(VMULPD, wide(0), wide(1)), wide(2))
		nearest[part] = narrow(sum)
		lost = apply(VADDPD, lost, apply(VSUBPD, apply(VCVTPS2PD, nearest[part].AsX()), sum))
		lacks[part] = narrow(apply(VMULPD, g.splat64(math.Float64bits(0x1p200)), lost)) // so that it cannot vanish
	}
	return g.toOdd(joined(nearest[0], nearest[1]), joined(lacks[0], lacks[1]))
}

func (g *generator) halfPrecision() {
	for _, k := range []struct {
		name    string
		compute body
	}{
		{"Add", binary(VADDPS)}, {"Sub", binary(VSUBPS)}, {"Mul", binary(VMULPS)}, {"Min", extreme(VMINPS, or)}, {"Max", extreme(VMAXPS, and)},
	} {
		g.routine(k.name+"F16x2", uniform(word, 2), g.onF16Pairs(k.compute))
		g.routine(k.name+"BF16x2", uniform(word, 2), g.onBF16Pairs(k.compute))
	}
	g.routine("FmaF16x2", uniform(word, 3), g.onF16Pairs(g.fusedF16))
	g.routine("FmaBF16x2", uniform(word, 3), g.onBF16Pairs(g.fusedBF16))
	g.routine("F16ToF32", uniform(word, 1), g.canonical(func(s []vec) vec { return g.lowHalves(s[0]) }))
	g.routine("F32ToF16", uniform(word, 1), func(s []vec) vec { return apply(VPMOVZXWD, g.toF16(s[0]).AsX()) })
	g.routine("F32ToBF16", uniform(word, 1), func(s []vec) vec { return g.toBF16(s[0]) })
	for half, name := range []string{"LowF16ToF64", "HighF16ToF64"} {
		g.routine(name, shape{double, word}, func(s []vec) vec {
			// Bytes 0 and 1 of each word, or 2 and 3.
			order := g.table(name, 8, func(i int) uint32 { return 0x05040100 + uint32(i%2)*0x08080808 + uint32(half)*0x02020202 })
			return apply(VCVTPS2PD, apply(VCVTPH2PS, apply(VPSHUFB, order, s[0]).AsX()).AsX())
		})
	}
}
