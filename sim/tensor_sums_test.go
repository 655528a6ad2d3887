package sim_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/x448/float16"

	"github.com/warpsim/warpsim/sim"
)

// alignedSum adds groups of products of halves as a tensor core does, in whole numbers of 2^-100.
func alignedSum(sum float32, a, b []float16.Float16, group, fractionBits int) float32 {
	const point = 100
	exponentOf := func(h float16.Float16) int { return max(int(h.Bits()>>10&31), 1) - 15 }
	cut := func(n *big.Int, bits int) *big.Int {
		unit := new(big.Int).Lsh(big.NewInt(1), uint(max(bits, 0)))
		return n.Mul(n.Quo(n, unit), unit)
	}
	for first := 0; first < len(a); first += group {
		terms, largest := []float64{float64(sum)}, math.Ilogb(float64(sum))
		for k := first; k < first+group; k++ {
			terms = append(terms, float64(a[k].Float32())*float64(b[k].Float32()))
			largest = max(largest, exponentOf(a[k])+exponentOf(b[k]))
		}
		total := new(big.Int)
		for _, term := range terms {
			whole, _ := big.NewFloat(math.Ldexp(term, point)).Int(nil)
			total.Add(total, cut(whole, point+largest-fractionBits))
		}
		kept, _ := cut(total, total.BitLen()-24).Float64()
		sum = float32(math.Ldexp(kept, -point))
	}
	return sum
}

func TestTensorSumsAreAlignedInGroupsAlongK(t *testing.T) {
	t.Parallel()
	const fragmentBytes = 64 // of a thread: A, B, C and D, 16 bytes each
	ptx := kernelOf(`.reg .b32 c<4>; mad.wide.u32 mine, id, 64, data;
		ld.v4.b32 {r0, r1, r2, r3}, [mine]; ld.v2.b32 {r4, r5}, [mine+16]; ld.v4.b32 {c0, c1, c2, c3}, [mine+32];
		mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {c0, c1, c2, c3}, {r0, r1, r2, r3}, {r4, r5}, {c0, c1, c2, c3};
		st.v4.b32 [mine+48], {c0, c1, c2, c3};`)
	random := rand.New(rand.NewPCG(1, 2))
	var lines [16 + 8][16]float16.Float16 // the rows of A, and then the columns of B
	for i := range len(lines) * 16 {
		lines[i/16][i%16] = float16.Frombits(uint16(1 + random.IntN(0x4fff) + random.IntN(2)<<15))
	}
	input, addends := make([]byte, 32*fragmentBytes), map[[2]int]float32{}
	for lane := range 32 {
		g, first, mine := lane/4, lane%4*2, input[lane*fragmentBytes:]
		for i := range 8 {
			binary.LittleEndian.PutUint16(mine[2*i:], lines[g+i&2*4][first+i&1+i&4*2].Bits())
		}
		for i := range 4 {
			binary.LittleEndian.PutUint16(mine[16+2*i:], lines[16+g][first+i&1+i&2*4].Bits())
			addends[[2]int{lane, i}] = float32(random.NormFloat64())
			binary.LittleEndian.PutUint32(mine[32+4*i:], math.Float32bits(addends[[2]int{lane, i}]))
		}
	}
	for name, adder := range map[string]struct{ group, fractionBits int }{"volta": {4, 23}, "ampere": {8, 24}, "hopper": {16, 25}} {
		for _, o := range []sim.Options{{}, timing()} {
			r := newRig(t, smallGPU("tensor_sums="+name), o, ptx, len(input))
			check(t, r.Write(r.buffer, input))
			r.launch(1, 32).finish()
			words := r.words()
			for at, addend := range addends {
				lane, i := at[0], at[1]
				want := alignedSum(addend, lines[lane/4+i&2*4][:], lines[16+lane%4*2+i&1][:], adder.group, adder.fractionBits)
				if got := math.Float32frombits(words[lane*fragmentBytes/4+12+i]); got != want {
					t.Fatalf("%s: element %d of lane %d is %g, want %g", name, i, lane, got, want)
				}
			}
		}
	}
}

// Every element of A is alike, as is every one of B, and C is 1. Products that lie just below the adder's width are lost.
func TestEveryKindOfProductLosesWhatLiesBelowTheAddersWidth(t *testing.T) {
	t.Parallel()
	list := func(name string, count int) string { return braced(slices.Repeat([]string{name}, count)) }
	const four, eight = "{c0, c1, c2, c3}", "{c0, c1, c2, c3, c4, c5, c6, c7}"
	const ones = "mov.b32 c0, 0f3f800000; mov.b32 c1, c0; mov.b32 c2, c0; mov.b32 c3, c0; mov.b32 c4, c0; mov.b32 c5, c0; mov.b32 c6, c0; mov.b32 c7, c0;"
	mma := func(form string) string {
		return fmt.Sprintf("mma.sync.aligned.%s %s, %s, %s, %[2]s;", form, four, list("r0", 4), list("r1", 2))
	}
	wgmma := func(form, options string) string {
		return "st.shared.v4.b32 [r2], {r1, r1, r1, r1}; fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;" +
			fmt.Sprintf("wgmma.mma_async.sync.aligned.%s %s, %s, 0, 1, 1, 1%s;", form, four, list("r0", 4), options) +
			"wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
	}
	powerOfTwo := map[string]func(exponent int) int{
		"f16": func(e int) int { return (e + 15) << 10 * 0x10001 }, "bf16": func(e int) int { return (e + 127) << 7 * 0x10001 },
		"tf32": func(e int) int { return (e + 127) << 23 }, "e5m2": func(e int) int { return (e + 15) << 2 * 0x01010101 },
	}
	for _, c := range []struct {
		sums, element, product string
		depth, fractionBits    int
	}{
		{"volta", "f16", fmt.Sprintf("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 %s, {r0, r0}, {r1, r1}, %[1]s;", eight), 4, 23},
		{"volta", "f16", fmt.Sprintf("wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 %s, %s, %s, %[1]s;", eight, list("r0", 8), list("r1", 8)), 16, 23},
		{"ampere", "bf16", mma("m16n8k16.row.col.f32.bf16.bf16.f32"), 16, 24},
		{"ampere", "tf32", mma("m16n8k8.row.col.f32.tf32.tf32.f32"), 8, 24},
		{"ampere", "e5m2", mma("m16n8k32.row.col.f32.e5m2.e5m2.f32"), 32, 13},
		{"hopper", "f16", wgmma("m64n8k16.f32.f16.f16", ", 0"), 16, 25},
		{"hopper", "e5m2", wgmma("m64n8k32.f32.e5m2.e5m2", ""), 32, 13},
	} {
		for below, want := range []float64{1 + math.Ldexp(float64(c.depth), -c.fractionBits), 1} {
			encode := powerOfTwo[c.element]
			body := fmt.Sprintf(".reg .b32 c<8>; mov.b32 r0, %d; mov.b32 r1, %d; mov.u32 r2, tile; mad.lo.u32 r2, tid, 16, r2;", encode(-12), encode(12-c.fractionBits-below))
			gpu := smallHopper()
			gpu.TensorSums = smallGPU("tensor_sums=" + c.sums).TensorSums
			r := newRig(t, gpu, sim.Options{}, hopperKernel("", body+ones+c.product+"st.u32 [mine], c3;", ".shared .align 1024 .b8 tile[2048];"), 4*128)
			r.launch(1, 128).finish()
			if got := math.Float32frombits(r.words()[77]); float64(got) != want {
				t.Errorf("%s, %d bits below its width: got %.9g, want %.9g from %s", c.sums, below, got, want, c.product)
			}
		}
	}
}

func TestAProductWhoseAdderIsNotKnownIsRefused(t *testing.T) {
	t.Parallel()
	for _, product := range []string{
		"mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {r0, r1, r2, r3}, {r4, r4}, {r4}, {r0, r1, r2, r3};",
		"mma.sp.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {r0, r1, r2, r3}, {r4, r4}, {r4, r4}, {r0, r1, r2, r3}, r5, 0;",
	} {
		r := newRig(t, smallGPU("tensor_sums=volta"), sim.Options{}, kernelOf(product), 4)
		_, err := r.Launch(r.launchOf(1, 32))
		if err = errors.Join(err, r.runTo()); err == nil || !strings.Contains(err.Error(), "tensor_sums") {
			t.Errorf("%s: got %v", product, err)
		}
	}
}
