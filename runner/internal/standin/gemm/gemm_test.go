package gemm_test

import (
	"fmt"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
	"github.com/warpsim/warpsim/runner/internal/standin/gemm"
	"github.com/warpsim/warpsim/runner/internal/standin/standintest"
)

type types struct{ input, result, scale emit.Data }

// matrix is a batch on the device, with the host's copy.
type matrix struct {
	gemm.Matrix
	values []complex128
}

func newMatrix(h *standintest.Host, random *rand.Rand, d emit.Data, rows, columns, batch, padding int, transposed bool) matrix {
	if transposed {
		rows, columns = columns, rows
	}
	m := matrix{Matrix: gemm.Matrix{Data: d, Leading: max(rows+padding, 1), Transposed: transposed, Conjugated: transposed && random.IntN(2) == 0}}
	m.Stride = m.Leading * columns
	m.values = standintest.SmallIntegers(random, d, m.Stride*batch)
	m.Address = h.OnDevice(standintest.Encode(d, m.values...))
	return m
}

func (m matrix) at(member, row, column int) complex128 {
	if m.Transposed {
		row, column = column, row
	}
	value := m.values[member*m.Stride+column*m.Leading+row]
	if m.Conjugated {
		return cmplx.Conj(value)
	}
	return value
}

// check multiplies small integers, so that the result is exact, and expects the padding of the result to stay.
func check(t *testing.T, h *standintest.Host, random *rand.Rand, kind types, p gemm.Product, padding int, transposes int) {
	t.Helper()
	a := newMatrix(h, random, kind.input, p.M, p.K, p.Batch, padding, transposes&1 != 0)
	b := newMatrix(h, random, kind.input, p.K, p.N, p.Batch, padding, transposes&2 != 0)
	c := newMatrix(h, random, kind.result, p.M, p.N, p.Batch, padding, false)
	factors := standintest.SmallIntegers(random, kind.scale, 2)
	factors[0] += 4
	p.A, p.B, p.C, p.D, p.Scale = a.Matrix, b.Matrix, c.Matrix, c.Matrix, kind.scale
	p.Alpha.Value, p.Beta.Value = factors[0], factors[1]
	if err := p.Run(h, 0); err != nil {
		t.Fatal(err)
	}
	want := slices.Clone(c.values)
	for index := range p.Batch * p.M * p.N {
		member, i, j := index/p.M/p.N, index%p.M, index/p.M%p.N
		var sum complex128
		for l := range p.K {
			sum += a.at(member, i, l) * b.at(member, l, j)
		}
		want[member*c.Stride+j*c.Leading+i] = factors[0]*sum + factors[1]*c.at(member, i, j)
	}
	h.Expect(fmt.Sprintf("%s of %+v", h.Launched[len(h.Launched)-1].Name, p), c.Address, kind.result, want, 0)
}

func TestProductsOfEveryTypeAreExact(t *testing.T) {
	half, single := types{emit.Half, emit.Single, emit.Single}, types{emit.Single, emit.Single, emit.Single}
	double, bytes := types{emit.Double, emit.Double, emit.Double}, types{emit.Int8, emit.Int32, emit.Int32}
	brain := types{emit.BFloat, emit.Single, emit.Single}
	for gpu, kinds := range map[string][]types{
		"v100":    {half, single, brain, {emit.DoubleComplex, emit.DoubleComplex, emit.DoubleComplex}},
		"rtx2060": {half, double},
		"a100":    {{emit.Half, emit.Half, emit.Half}, brain, single, double, bytes, {emit.Complex, emit.Complex, emit.Complex}},
		"h100":    {{emit.E4M3, emit.Single, emit.Single}, {emit.E5M2, emit.Single, emit.Single}},
	} {
		t.Run(gpu, func(t *testing.T) {
			h, random := standintest.New(t, gpu, false), rand.New(rand.NewPCG(1, 2))
			rounds := 12
			if testing.Short() {
				rounds = 2
			}
			for _, kind := range kinds {
				for round := range rounds {
					// Sizes are multiples of a unit, which decides the alignment. With few SMs, the large tiles are chosen.
					unit := []int{16, 1, 2, 8}[random.IntN(4)]
					size := func(most int) int { return unit * (1 + random.IntN(most/unit)) }
					h.Described.SMs = []int{1, 100}[random.IntN(2)]
					p := gemm.Product{M: size([]int{16, 140, 250}[round%3]), N: size([]int{130, 16, 250}[round%3]), K: size(80), Batch: 1 + random.IntN(2), TF32: random.IntN(2) == 0}
					check(t, h, random, kind, p, unit*random.IntN(2), (round+1)%4)
				}
			}
			h.Assemble(13)
		})
	}
}

func TestAlignedProductsOnHopperUseWgmma(t *testing.T) {
	h, random := standintest.New(t, "h100", false), rand.New(rand.NewPCG(5, 6))
	half := types{emit.Half, emit.Single, emit.Single}
	for _, c := range []struct {
		kind             types
		transposes, m, n int
	}{
		{half, 0, 272, 144}, {half, 1, 80, 272}, {half, 2, 144, 80}, {types{emit.BFloat, emit.Single, emit.Single}, 3, 272, 144},
		{types{emit.Single, emit.Single, emit.Single}, 1, 80, 80}, {types{emit.E4M3, emit.Single, emit.Single}, 1, 80, 144},
		{types{emit.Int8, emit.Int32, emit.Int32}, 1, 144, 80},
	} {
		h.Described.SMs = 1 // which makes the tiles large
		if c.m == 80 {
			h.Described.SMs = 100
		}
		check(t, h, random, c.kind, gemm.Product{M: c.m, N: c.n, K: 400, Batch: 2, TF32: true}, 16, c.transposes)
		if name := h.Launched[len(h.Launched)-1].Name; !strings.Contains(name, "wgmma") {
			t.Errorf("%+v ran as %s", c, name)
		}
	}
	h.Assemble(2)
}

func TestALargeProductOnHopperSharesBothOperands(t *testing.T) {
	h, random := standintest.New(t, "h100", false), rand.New(rand.NewPCG(7, 8))
	h.Described.SMs = 64
	check(t, h, random, types{emit.Half, emit.Single, emit.Single}, gemm.Product{M: 272, N: 144, K: 336, Batch: 16}, 16, 0)
	if name := h.Launched[0].Name; !strings.Contains(name, "256x128_2x2") {
		t.Errorf("it ran as %s", name)
	}
	h.Assemble(1)
}

// ptxas fits this tile's 128 sums in registers, and so must the model of the assembler.
func TestTheLargestTileDoesNotSpill(t *testing.T) {
	const m, n = 256, 128
	h, random := standintest.New(t, "a100", true), rand.New(rand.NewPCG(9, 10))
	h.Described.SMs = 1
	check(t, h, random, types{emit.Half, emit.Single, emit.Single}, gemm.Product{M: m, N: n, K: 64, Batch: 1}, 16, 0)
	if launched := h.Launched[0]; !strings.Contains(launched.Name, "256x128") || launched.ThreadAccesses.Stores > m*n {
		t.Errorf("%s made %d stores", launched.Name, launched.ThreadAccesses.Stores)
	}
}

func TestADeepProductIsSplit(t *testing.T) {
	h, random := standintest.New(t, "a100", false), rand.New(rand.NewPCG(3, 4))
	for transposes := range 4 {
		check(t, h, random, types{emit.Half, emit.Single, emit.Single}, gemm.Product{M: 24, N: 8, K: 2200, Batch: 1}, 0, transposes)
	}
	if len(h.Launched) != 8 || !strings.Contains(h.Launched[1].Name, "add_parts") {
		t.Errorf("four products took %d launches", len(h.Launched))
	}
}

// BenchmarkShareOfPeak reports how much of the GPU's rate of multiply-adds a large product reaches.
func BenchmarkShareOfPeak(b *testing.B) {
	for _, c := range []struct {
		gpu            string
		data           emit.Data
		m, n, k, perSM int // perSM is the published multiply-adds in a cycle
	}{
		// Each result has 256 by 128 elements for each SM, or on h100 for each that a cluster of four can use.
		{"a100", emit.Half, 3072, 1152, 4096, 1024}, {"a100", emit.Single, 3072, 1152, 1024, 64},
		{"v100", emit.Half, 2560, 1024, 4096, 512}, {"v100", emit.Single, 2560, 1024, 1024, 64},
		{"h100", emit.Half, 4096, 1024, 8192, 2048}, {"h100", emit.Single, 3072, 1408, 1024, 128},
	} {
		for _, transposed := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/%s/transposed=%t", c.gpu, c.data, transposed), func(b *testing.B) {
				h := standintest.New(b, c.gpu, true)
				p := gemm.Product{M: c.m, N: c.n, K: c.k, Batch: 1, Scale: emit.Single, Alpha: standin.Scalar{Value: 1}}
				zeros := func(rows, columns int) gemm.Matrix {
					return gemm.Matrix{Address: h.OnDevice(make([]byte, rows*columns*c.data.Bytes())), Data: c.data, Leading: rows}
				}
				p.A, p.B, p.C = zeros(p.M, p.K), zeros(p.K, p.N), zeros(p.M, p.N)
				if transposed {
					p.A.Leading, p.A.Transposed = p.K, true
				}
				p.D = p.C
				for b.Loop() {
					if err := p.Run(h, 0); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(100*float64(p.M*p.N*p.K)/float64(c.perSM*h.Described.SMs)/float64(h.Launched[0].Cycles), "%peak")
			})
		}
	}
}
