package sim_test

import (
	"fmt"
	"math"
	"sort"
	"strings"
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
			testExactly(t, name+"."+typ+"x2", times(3, "b32"), func(in operands) uint64 {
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

// The kernel builds its fragments by the manual's formulas for m16n8k16, and each warp stores one register of the result.
func TestMatrixMultiply(t *testing.T) {
	t.Parallel()
	var body strings.Builder
	body.WriteString(".reg .b32 group, column, a<4>, b<2>, c<4>; .reg .f32 x<2>; mov.u32 r0, %laneid; shr.u32 group, r0, 2; and.b32 column, r0, 3; add.u32 column, column, column;\n")
	// fill sets a register to two neighbours of the matrix whose element (i, k) is i*scale + k - 20.
	fill := func(register string, scale, down, across int) {
		fmt.Fprintf(&body, "mad.lo.s32 r1, group, %d, column; add.s32 r1, r1, %d; cvt.rn.f32.s32 x0, r1; add.f32 x1, x0, 1.0; cvt.rn.f16x2.f32 %s, x1, x0;\n", scale, down*scale+across-20, register)
	}
	fill("a0", 3, 0, 0)
	fill("a1", 3, 8, 0)
	fill("a2", 3, 0, 8)
	fill("a3", 3, 8, 8)
	fill("b0", 5, 0, 0)
	fill("b1", 5, 0, 8)
	body.WriteString("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {c0, c1, c2, c3}, {a0, a1, a2, a3}, {b0, b1}, {0f00000000, 0f3F800000, 0f40000000, 0f40400000}; shr.u32 r0, tid, 5;\n")
	for i := range 4 {
		fmt.Fprintf(&body, "setp.eq.u32 p0, r0, %d; @p0 cvt.rzi.s32.f32 r3, c%[1]d;", i)
	}
	expectWords(t, kernelOf(body.String()+storeResult), 1, 128, func(id uint32) uint32 {
		lane, register := int(id%32), int(id/32)
		row, column, sum := lane/4+register/2*8, lane%4*2+register%2, register
		for k := range 16 {
			sum += (3*row + k - 20) * (5*column + k - 20)
		}
		return uint32(sum)
	})
}
