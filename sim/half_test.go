package sim_test

import (
	"math"
	"sort"
	"testing"

	"github.com/x448/float16"
)

func halfValue(bits uint64, typ string) float64 {
	if typ == "bf16" {
		return float64(math.Float32frombits(uint32(bits) << 16))
	}
	return float64(float16.Frombits(uint16(bits)).Float32())
}

// roundHalf searches the format's numbers, which rise with their bits, for those around an exact value.
func roundHalf(x float64, typ, mode string) uint64 {
	if math.IsNaN(x) {
		return 0x7fff
	}
	infinity, magnitude := pick[uint64](typ == "bf16", 0x7f80, 0x7c00), math.Abs(x)
	above := uint64(sort.Search(int(infinity), func(i int) bool { return halfValue(uint64(i), typ) >= magnitude }))
	if high := halfValue(above, typ); high != magnitude {
		low := halfValue(above-1, typ)
		if above == infinity { // which counts as the next number up
			high = 2*low - halfValue(above-2, typ)
		}
		nearerBelow := magnitude-low < high-magnitude || magnitude-low == high-magnitude && above%2 == 1
		above -= truth(map[string]bool{"rn": nearerBelow, "rz": true, "rm": x > 0, "rp": x < 0}[mode])
	}
	return above | truth(math.Signbit(x))<<15
}

func TestHalfPrecision(t *testing.T) {
	t.Parallel()
	for _, typ := range []string{"f16", "bf16"} {
		testInstruction(t, "cvt.f32."+typ, "f32 b16", func(in operands, got uint64) bool { return identical(valueOf(got, "f32"), halfValue(in[0], typ)) })
		testExactly(t, "setp.lt."+typ, "pred b16 b16", func(in operands) uint64 { return truth(halfValue(in[0], typ) < halfValue(in[1], typ)) })
		for _, mode := range []string{"rn", "rz", "rm", "rp"} {
			testExactly(t, "cvt."+mode+"."+typ+".f64", "b16 f64", func(in operands) uint64 { return roundHalf(valueOf(in[0], "f64"), typ, mode) })
			testExactly(t, "cvt."+mode+"."+typ+".s32", "b16 s32", func(in operands) uint64 { return roundHalf(float64(int32(in[0])), typ, mode) })
		}
		testExactly(t, "cvt.rn."+typ+"x2.f32", "b32 f32 f32", func(in operands) uint64 {
			return roundHalf(valueOf(in[0], "f32"), typ, "rn")<<16 | roundHalf(valueOf(in[1], "f32"), typ, "rn")
		})
		// A double has so many more digits that its own rounding does not matter to these.
		for name, f := range map[string]func(a, b, c float64) float64{
			"add": func(a, b, _ float64) float64 { return a + b }, "sub": func(a, b, _ float64) float64 { return a - b },
			"mul": func(a, b, _ float64) float64 { return a * b },
		} {
			testExactly(t, name+"."+typ+"x2", "b32 "+times(2, typ+"x2"), func(in operands) uint64 {
				one := func(shift int) uint64 {
					return roundHalf(f(halfValue(in[0]>>shift, typ), halfValue(in[1]>>shift, typ), 0), typ, "rn")
				}
				return one(16)<<16 | one(0)
			})
		}
	}
	testExactly(t, "fma.rn.relu.f16", times(4, "b16"), func(in operands) uint64 {
		x := math.FMA(halfValue(in[0], "f16"), halfValue(in[1], "f16"), halfValue(in[2], "f16"))
		return roundHalf(pick(x <= 0, 0, x), "f16", "rn")
	})
}
