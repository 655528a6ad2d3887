package sim_test

import (
	"math"
	"math/big"
	"testing"
)

// quarterValue decodes an 8-bit float from the definition of its format.
func quarterValue(bits uint64, typ string) float64 {
	fractionBits, bias := pick(typ == "e4m3", 3, 2), pick(typ == "e4m3", 7, 15)
	exponent, fraction := int(bits&0x7f>>fractionBits), float64(bits&mask(fractionBits))/float64(int(1)<<fractionBits)
	x := pick(exponent == 0, math.Ldexp(fraction, 1-bias), math.Ldexp(1+fraction, exponent-bias))
	if typ == "e4m3" && bits&0x7f == 0x7f || exponent == 31 {
		x = pick(fraction == 0, math.Inf(1), math.NaN())
	}
	return pick(bits&0x80 != 0, -x, x)
}

// nearestQuarter searches all the finite numbers, even ones first.
func nearestQuarter(x float64, typ string) (best uint64) {
	if math.IsNaN(x) {
		return 0x7f
	}
	distance := func(bits uint64) float64 { return math.Abs(quarterValue(bits, typ) - min(math.Abs(x), 1e6)) }
	for i := range uint64(128) {
		if bits := i%64*2 + i/64; distance(bits) < distance(best) {
			best = bits
		}
	}
	return best | truth(math.Signbit(x))<<7
}

func TestNarrowConversions(t *testing.T) {
	t.Parallel()
	for _, typ := range []string{"e4m3", "e5m2"} {
		testExactly(t, "cvt.rn.satfinite."+typ+"x2.f32", "b16 f32 f32", func(in operands) uint64 {
			return nearestQuarter(valueOf(in[0], "f32"), typ)<<8 | nearestQuarter(valueOf(in[1], "f32"), typ)
		})
		testExactly(t, "cvt.rn.satfinite.relu."+typ+"x2.f16x2", "b16 b32", func(in operands) uint64 {
			return nearestQuarter(max(halfValue(in[0]>>16, "f16"), 0), typ)<<8 | nearestQuarter(max(halfValue(in[0], "f16"), 0), typ)
		})
		testExactly(t, "cvt.rn.f16x2."+typ+"x2", "b32 b16", func(in operands) uint64 {
			return roundHalf(quarterValue(in[0]>>8, typ), "f16", "rn")<<16 | roundHalf(quarterValue(in[0], typ), "f16", "rn")
		})
	}
	testInstruction(t, "cvt.rna.tf32.f32", "b32 f32", func(in operands, got uint64) bool {
		x := valueOf(in[0], "f32")
		if math.IsNaN(x) || math.Abs(x) < 0x1p-126 {
			return got&0x1fff == 0 && (math.IsNaN(x) || math.Abs(valueOf(got, "f32")-x) <= 0x1p-137)
		}
		want, _ := new(big.Float).SetMode(big.ToNearestAway).SetPrec(11).SetFloat64(x).Float32()
		return got == uint64(math.Float32bits(want))
	})
	testExactly(t, "cvt.rn.satfinite.f16.f32", "b16 f32", func(in operands) uint64 {
		return roundHalf(max(min(valueOf(in[0], "f32"), 65504), -65504), "f16", "rn")
	})
	limit := func(x uint64, least, greatest int32) uint64 { return uint64(max(min(int32(x), greatest), least)) }
	testExactly(t, "cvt.pack.sat.s16.s32", times(3, "s32"), func(in operands) uint64 { return limit(in[0], -32768, 32767)<<16 | limit(in[1], -32768, 32767)&0xffff })
	testExactly(t, "cvt.pack.sat.u4.s32.b32", times(4, "s32"), func(in operands) uint64 { return in[2]<<8 | limit(in[0], 0, 15)<<4 | limit(in[1], 0, 15) })
}

// pairwise is what a packed instruction gives, from what it does to one half.
func pairwise(typ string, f func(a, b, c float64) uint64) func(operands) uint64 {
	return func(in operands) (pair uint64) {
		for _, shift := range []int{0, 16} {
			pair |= f(halfValue(in[0]>>shift, typ), halfValue(in[1]>>shift, typ), halfValue(in[2]>>shift, typ)) << shift
		}
		return pair
	}
}

// fusedToOdd is a*b + c in a form that rounds to fewer bits as the exact value does.
func fusedToOdd(a, b, c float64) float64 {
	if x := math.FMA(a, b, c); math.IsNaN(x) || math.IsInf(x, 0) || x == 0 {
		return x
	}
	exact := exactly(0).Mul(exactly(a), exactly(b))
	cut := new(big.Float).SetMode(big.ToZero).SetPrec(40).Add(exact, exactly(c))
	x, _ := cut.Float64()
	return math.Float64frombits(math.Float64bits(x) | truth(cut.Acc() != big.Exact))
}

func TestPackedHalves(t *testing.T) {
	t.Parallel()
	for _, typ := range []string{"f16", "bf16"} {
		round := func(x float64) uint64 { return roundHalf(x, typ, "rn") }
		least := func(a, b float64) float64 { return pick(math.IsNaN(a), b, pick(math.IsNaN(b), a, min(a, b))) }
		for instruction, f := range map[string]func(a, b, c float64) uint64{
			"min":                   func(a, b, _ float64) uint64 { return round(least(a, b)) },
			"max":                   func(a, b, _ float64) uint64 { return round(-least(-a, -b)) },
			"max.NaN":               func(a, b, _ float64) uint64 { return round(max(a, b)) },
			"set.ltu." + typ + "x2": func(a, b, _ float64) uint64 { return pick(a >= b, 0, round(1)) },
			"set.eq.u32":            func(a, b, _ float64) uint64 { return truth(a == b) * 0xffff },
		} {
			testExactly(t, instruction+"."+typ+"x2", "b32 "+times(2, typ+"x2"), pairwise(typ, f))
		}
		testExactly(t, "fma.rn."+typ+"x2", "b32 "+times(3, typ+"x2"), pairwise(typ, func(a, b, c float64) uint64 { return round(fusedToOdd(a, b, c)) }))
		testExactly(t, "setp.gt."+typ+"x2 _|", "pred "+times(2, typ+"x2"), func(in operands) uint64 { return truth(halfValue(in[0]>>16, typ) > halfValue(in[1]>>16, typ)) })
		for instruction, f := range map[string]func(float64) float64{"ex2": math.Exp2, "tanh": math.Tanh} {
			testInstruction(t, instruction+".approx."+typ, "b16 b16", func(in operands, got uint64) bool { return got-round(f(halfValue(in[0], typ)))+1 <= 2 })
		}
	}
	testExactly(t, "setp.eq.ftz.f16", "pred b16 b16", func(in operands) uint64 {
		flushed := func(i int) float64 {
			return pick(math.Abs(halfValue(in[i], "f16")) < 0x1p-14, 0, halfValue(in[i], "f16"))
		}
		return truth(flushed(0) == flushed(1))
	})
	testFloats(t, "min.NaN.xorsign.abs", "f32", 2, func(a, b float64) float64 {
		return min(math.Abs(a), math.Abs(b)) * pick(math.Signbit(a) == math.Signbit(b), 1.0, -1)
	})
}
