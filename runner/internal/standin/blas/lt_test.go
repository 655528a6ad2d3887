package blas_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

func (f *fixture) set(kind string, descriptor uint64, attribute int, value any) {
	f.Must(f.library, "cublasLt"+kind+"SetAttribute", descriptor, attribute, f.InProgram(value), binary.Size(value))
}

func gelu(x float64) float64 { return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) }

func TestLtEpiloguesFollowTheirDefinitions(t *testing.T) {
	const m, n, k, alpha = 40, 9, 24, 0.125
	f := newFixture(t)
	layout := func(d emit.Data, rows, columns int) uint64 {
		return f.Make(f.library, "cublasLtMatrixLayoutCreate", d, rows, columns, rows)
	}
	a, b, c, bias := f.array(emit.Half, m*k), f.array(emit.Half, k*n), f.array(emit.Single, m*n), f.array(emit.Single, m)
	d, aux, gradient := f.array(emit.Single, m*n), f.array(emit.Single, 128*n), f.array(emit.Single, m)
	linear, sumsOfA, sumsOfB := make([]float64, m*n), make([]complex128, m), make([]complex128, n)
	for i := range m * n * k {
		row, column, depth := i%m, i/m%n, i/m/n
		linear[column*m+row] += real(alpha*a.values[row*k+depth]*b.values[column*k+depth] + c.values[column*m+row]/k)
		sumsOfA[row] += a.values[row*k+depth] / n
		sumsOfB[column] += b.values[column*k+depth] / m
	}
	relu := func(x float64) float64 { return max(x, 0) }
	// The epilogues run in this order, so each gradient finds what the pass before it left.
	for _, e := range []struct {
		number   uint32
		function func(x, biased float64) float64
		sums     []complex128
	}{
		{1, func(x, _ float64) float64 { return x }, nil},
		{6, func(_, biased float64) float64 { return relu(biased) }, nil},
		{32, func(x, _ float64) float64 { return gelu(x) }, nil},
		{134, func(_, biased float64) float64 { return relu(biased) }, nil},
		{152, func(x, biased float64) float64 { return x * min(relu(math.Round(biased/alpha)), 1) }, nil},
		{164, func(_, biased float64) float64 { return gelu(biased) }, nil},
		{208, func(x, biased float64) float64 { return x * (gelu(biased+1e-5) - gelu(biased-1e-5)) / 2e-5 }, nil},
		{256, func(x, _ float64) float64 { return x }, sumsOfA},
		{512, func(x, _ float64) float64 { return x }, sumsOfB},
	} {
		description := f.Make(f.library, "cublasLtMatmulDescCreate", 68, emit.Single)
		f.set("MatmulDesc", description, 3, int32(1))
		f.set("MatmulDesc", description, 7, e.number)
		f.set("MatmulDesc", description, 8, map[bool]uint64{true: bias.address, false: gradient.address}[e.number&4 != 0])
		f.set("MatmulDesc", description, 11, aux.address)
		f.set("MatmulDesc", description, 12, int64(128))
		f.run("LtMatmul", description, f.scalar(emit.Single, alpha), a.address, layout(emit.Half, k, m), b.address, layout(emit.Half, k, n),
			f.scalar(emit.Single, 1), c.address, layout(emit.Single, m, n), d.address, layout(emit.Single, m, n), 0, 0, 0, 0)
		want, sumsOfD := make([]complex128, m*n), make([]complex128, m)
		for i, x := range linear {
			want[i] = complex(e.function(x, x+real(bias.values[i%m])), 0)
			sumsOfD[i%m] += want[i]
		}
		if e.number&16 != 0 {
			e.sums = sumsOfD
		}
		f.Expect(fmt.Sprint("epilogue ", e.number), d.address, emit.Single, want, 1e-4)
		f.Expect(fmt.Sprint("the sums of epilogue ", e.number), gradient.address, emit.Single, e.sums, 1e-3)
	}
	f.Assemble(4)
}

func TestLtTakesMatricesThatAreStoredByRows(t *testing.T) {
	f := newFixture(t)
	layout := func(rows, columns int) uint64 {
		l := f.Make(f.library, "cublasLtMatrixLayoutCreate", emit.Single, rows, columns, columns)
		f.set("MatrixLayout", l, 1, int32(1))
		return l
	}
	description, d := f.Make(f.library, "cublasLtMatmulDescCreate", 68, emit.Single), f.OnDevice(make([]float32, 6))
	f.set("MatmulDesc", description, 17, f.OnDevice(float32(10)))
	f.run("LtMatmul", description, f.scalar(emit.Single, 1), f.OnDevice([]float32{1, 2, 3, 4}), layout(2, 2), f.OnDevice([]float32{1, 0, 1, 0, 1, 1}), layout(2, 3),
		f.scalar(emit.Single, 0), 0, 0, d, layout(2, 3), 0, 0, 0, 0)
	f.Expect("the product", d, emit.Single, []complex128{10, 20, 30, 30, 40, 70}, 0)
}
