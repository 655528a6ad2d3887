package sim_test

import (
	"math"
	"math/big"
	"strings"
	"testing"
)

// binaryDigits is a word as text, with bit 0 first.
func binaryDigits(x uint64) (digits string) {
	for i := range 32 {
		digits += string(rune('0' + x>>i&1))
	}
	return digits
}

func fromDigits(digits string) (x uint64) {
	for i := range min(len(digits), 32) {
		x |= truth(digits[i] == '1') << i
	}
	return x
}

func TestMasksAndSearches(t *testing.T) {
	t.Parallel()
	for mode, count := range map[string]func(uint64) int{"clamp": func(n uint64) int { return int(min(n, 32)) }, "wrap": func(n uint64) int { return int(n % 32) }} {
		testExactly(t, "bmsk."+mode+".b32", times(3, "b32"), func(in operands) uint64 {
			return fromDigits(strings.Repeat("0", count(in[0])) + strings.Repeat("1", count(in[1])))
		})
		testExactly(t, "szext."+mode+".u32", times(3, "b32"), func(in operands) uint64 { return fromDigits(binaryDigits(in[0])[:count(in[1])]) })
		testExactly(t, "szext."+mode+".s32", times(3, "b32"), func(in operands) uint64 {
			kept := binaryDigits(in[0])[:count(in[1])]
			return fromDigits(kept + strings.Repeat(kept[max(len(kept)-1, 0):], 32))
		})
	}
	// The manual's examples.
	for operands, want := range map[string]uint32{"3, 1": 3, "3, -1": 3, "2, 1": 3, "2, -1": 1, "2, 0": math.MaxUint32, "1, 0": 1, "0, 16": 31, "30, -16": math.MaxUint32} {
		expectWords(t, kernelOf("fns.b32 r3, 0xaaaaaaaa, "+operands+";"+storeResult), 1, 1, func(uint32) uint32 { return want })
	}
	expectWords(t, kernelOf("setp.lt.u32 p1, id, 20; lop3.and.b32 r3|p0, id, 6, 0, 0xc0, p1; @p0 add.u32 r3, r3, 100;"+storeResult), 1, 32,
		func(id uint32) uint32 { return id&6 + pick[uint32](id&6 != 0 && id < 20, 100, 0) })
}

func TestVideoInstructions(t *testing.T) {
	t.Parallel()
	signed := func(x uint64) int64 { return int64(int32(x)) }
	limit := func(x, least, greatest int64) uint64 { return uint64(max(min(x, greatest), least)) }
	bytewise := func(f func(a, b uint8) uint64) func(operands) uint64 {
		return func(in operands) (word uint64) {
			for shift := 0; shift < 32; shift += 8 {
				word |= f(uint8(in[0]>>shift), uint8(in[1]>>shift)) & 0xff << shift
			}
			return word
		}
	}
	for statement, want := range map[string]func(in operands) uint64{
		"vadd.s32.u32.s32.sat x, a, b": func(in operands) uint64 { return limit(int64(in[0])+signed(in[1]), math.MinInt32, math.MaxInt32) },
		"vsub.u32.s32.u32.sat x.h1, a.b2, b.h0, c": func(in operands) uint64 {
			return limit(int64(int8(in[0]>>16))-int64(uint16(in[1])), 0, 0xffff)<<16 | in[2]&0xffff
		},
		"vabsdiff.u32.u32.u32.add x, a, b, c":  func(in operands) uint64 { return max(in[0], in[1]) - min(in[0], in[1]) + in[2] },
		"vmin.s32.s32.s32.max x, a, b, c":      func(in operands) uint64 { return uint64(max(min(signed(in[0]), signed(in[1])), signed(in[2]))) },
		"vshl.u32.u32.u32.sat.clamp x, a, b":   func(in operands) uint64 { return min(in[0]<<min(in[1], 32), math.MaxUint32) },
		"vshr.s32.s32.u32.wrap.add x, a, b, c": func(in operands) uint64 { return uint64(signed(in[0])>>(in[1]%32)) + in[2] },
		"vset.s32.u32.lt x, a, b.b0":           func(in operands) uint64 { return truth(signed(in[0]) < int64(uint8(in[1]))) },
		"vmad.u32.u32.u32.po.shr7 x, a, b, c":  func(in operands) uint64 { return (in[0]*in[1] + in[2] + 1) >> 7 },
		"vmad.s32.u32.u32.sat.shr15 x, -a, b, c": func(in operands) uint64 {
			x := new(big.Int).Mul(unbounded(in[0], "u32"), unbounded(in[1], "u32"))
			return wrapped(clamped(x.Rsh(x.Sub(unbounded(in[2], "s32"), x), 15), "s32"))
		},
		"vadd4.s32.s32.u32.sat x, a, b, c":        bytewise(func(a, b uint8) uint64 { return limit(int64(int8(a))+int64(b), -128, 127) }),
		"vavrg4.s32.s32.s32 x, a, b, c":           bytewise(func(a, b uint8) uint64 { return uint64(int64(math.Round((float64(int8(a)) + float64(int8(b))) / 2))) }),
		"vset4.u32.u32.ge x, a, b, c":             bytewise(func(a, b uint8) uint64 { return truth(a >= b) }),
		"vmax2.u32.u32.u32 x.h1, a.h02, b.h31, c": func(in operands) uint64 { return max(in[0]&0xffff, in[1]>>16)<<16 | in[2]&0xffff },
		"vabsdiff4.u32.u32.u32.add x.b20, a, b, c": func(in operands) uint64 {
			each := bytewise(func(a, b uint8) uint64 { return uint64(max(a, b) - min(a, b)) })(in)
			return each&0xff + each>>16&0xff + in[2]
		},
	} {
		testExactly(t, statement, times(4, "b32"), want)
	}
}
