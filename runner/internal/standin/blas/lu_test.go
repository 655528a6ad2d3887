package blas_test

import (
	"math"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/standin/standintest"
)

func TestAFactorisedMatrixSolvesItsSystems(t *testing.T) {
	const n, leading, systems = 40, 43, 2
	f := newFixture(t)
	normals := func(count int) []float64 {
		values := make([]float64, count)
		for i := range values {
			values[i] = f.random.NormFloat64()
		}
		return values
	}
	a, singular := normals(leading*n), normals(leading*n)
	a[0] = 0 // so that it needs a pivot
	clear(singular[5*leading:][:n])
	factors := f.OnDevice([]uint64{f.OnDevice(a), f.OnDevice(singular)})
	pivots, outcomes := f.OnDevice(make([]int32, 2*n)), f.OnDevice([]int32{-1, -1})
	f.run("DgetrfBatched", n, factors, leading, pivots, outcomes, 2)
	if got := standintest.Fetch[int32](f.Host, outcomes, 2); got[0] != 0 || got[1] != 6 {
		t.Errorf("the outcomes are %v, for a regular matrix and one whose sixth column is zero", got)
	}
	for transposed, steps := range [][2]int{{1, leading}, {leading, 1}} {
		b := normals(n * systems)
		solution := f.OnDevice(b)
		f.run("DgetrsBatched", transposed, n, systems, factors, leading, pivots, f.OnDevice([]uint64{solution}), n, f.InProgram(int32(0)), 1)
		x := standintest.Fetch[float64](f.Host, solution, n*systems)
		for i, residual := range b {
			for k := range n {
				residual -= a[i%n*steps[0]+k*steps[1]] * x[i/n*n+k]
			}
			if !(math.Abs(residual) < 1e-10) {
				t.Fatalf("with operation %d, equation %d is off by %g", transposed, i, residual)
			}
		}
	}
	f.Assemble(1)
}
