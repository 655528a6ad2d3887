package blas_test

import (
	"slices"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/standin/standintest"
)

func TestTheLegacyInterfaceTakesLettersAndValues(t *testing.T) {
	f := newFixture(t)
	f.Must(f.library, "cublasInit")
	a, c := f.OnDevice([]float64{1, 2, 3, 4}), f.OnDevice([]float64{1, 1, 1, 1})
	f.Must(f.library, "cublasDgemm", int('t'), int('N'), 2, 2, 2, 2.0, a, 2, a, 2, 100.0, c, 2)
	f.Must(f.library, "cublasDaxpy", 4, -1.0, a, 1, c, 1)
	if got, want := standintest.Fetch[float64](f.Host, c, 4), []float64{109, 120, 119, 146}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := f.Call(f.library, "cublasDgemm", int('x'), int('N'), 2, 2, 2, 2.0, a, 2, a, 2, 1.0, c, 2); err == nil {
		t.Error("the operation x is accepted")
	}
	for _, want := range []uint64{7, 0} {
		if got, _ := f.Call(f.library, "cublasGetError"); got != want {
			t.Errorf("cublasGetError returns %d, not %d", got, want)
		}
	}
}
