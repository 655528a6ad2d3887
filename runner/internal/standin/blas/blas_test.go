package blas_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/warpsim/warpsim/runner/internal/standin"
	standinblas "github.com/warpsim/warpsim/runner/internal/standin/blas"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
	"github.com/warpsim/warpsim/runner/internal/standin/standintest"
)

type fixture struct {
	*standintest.Host
	library *standin.Library
	handle  uint64
	random  *rand.Rand
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Host: standintest.New(t, "a100", false), library: standinblas.Library(&standinblas.Legacy{}), random: rand.New(rand.NewPCG(5, 6))}
	f.handle = f.Make(f.library, "cublasCreate_v2")
	return f
}

func (f *fixture) run(name string, args ...any) {
	if regexp.MustCompile(`^[SDCZ][a-z2]+$`).MatchString(name) && name != "Sgeam" && name != "Sdgmm" {
		name += "_v2"
	}
	f.Must(f.library, "cublas"+name, append([]any{f.handle}, args...)...)
}

func (f *fixture) scalar(d emit.Data, value complex128) uint64 {
	return f.InProgram(standintest.Encode(d, value))
}

// array is some numbers on the device, with the host's copy.
type array struct {
	address uint64
	values  []complex128
}

func (f *fixture) array(d emit.Data, count int) array {
	values := standintest.SmallIntegers(f.random, d, count)
	return array{f.OnDevice(standintest.Encode(d, values...)), values}
}

// oracle calls the routine of a name in Gonum's BLAS, with complex numbers standing for real ones too.
func oracle(name string, args ...any) []reflect.Value {
	method := reflect.ValueOf(gonum.Implementation{}).MethodByName(name)
	var values []reflect.Value
	for _, arg := range args {
		values = append(values, reflect.ValueOf(arg))
	}
	return method.Call(values)
}

func TestLevel1AgreesWithGonum(t *testing.T) {
	f := newFixture(t)
	const d = emit.DoubleComplex
	for _, c := range []struct{ n, incX, incY int }{{1, 1, 1}, {300, -2, 3}, {5000, 1, 2}} {
		x, y := f.array(d, 3*c.n), f.array(d, 3*c.n)
		result := f.scalar(d, 99)
		for _, name := range []string{"Zdotu", "Zdotc"} {
			f.run(name+"_v2", c.n, x.address, c.incX, y.address, c.incY, result)
			f.Expect(name, result, d, []complex128{oracle(name, c.n, x.values, c.incX, y.values, c.incY)[0].Complex()}, 0)
		}
		for _, name := range []string{"Dzasum", "Dznrm2"} {
			f.run(name+"_v2", c.n, y.address, c.incY, result)
			f.Expect(name, result, emit.Double, []complex128{complex(oracle(name, c.n, y.values, c.incY)[0].Float(), 0)}, 1e-11)
		}
		f.run("Izamax_v2", c.n, y.address, c.incY, result)
		f.Expect("Izamax", result, emit.Int32, []complex128{complex(float64(oracle("Izamax", c.n, y.values, c.incY)[0].Int()+1), 0)}, 0)
		f.run("Zaxpy_v2", c.n, f.scalar(d, 2-1i), x.address, c.incX, y.address, c.incY)
		oracle("Zaxpy", c.n, 2-1i, x.values, c.incX, y.values, c.incY)
		f.run("Zdscal_v2", c.n, f.scalar(emit.Double, 3), y.address, c.incY)
		oracle("Zdscal", c.n, 3.0, y.values, c.incY)
		f.run("Zswap_v2_64", c.n, x.address, c.incX, y.address, c.incY)
		oracle("Zswap", c.n, x.values, c.incX, y.values, c.incY)
		f.run("Zcopy_v2", c.n/2, x.address, 1, y.address, -1)
		oracle("Zcopy", c.n/2, x.values, 1, y.values, -1)
		f.run("Zrot_v2", c.n, x.address, 1, y.address, 1, f.scalar(emit.Double, 2), f.scalar(d, 1i))
		for i := range c.n {
			x.values[i], y.values[i] = 2*x.values[i]+1i*y.values[i], 2*y.values[i]+1i*x.values[i]
		}
		f.Expect("x", x.address, d, x.values, 0)
		f.Expect("y", y.address, d, y.values, 0)
	}
	f.Assemble(3)
}

func TestANormNeitherOverflowsNorVanishes(t *testing.T) {
	f := newFixture(t)
	for name, scales := range map[string][]float64{"Snrm2": {0x1p100, 0x1p-120, 0x1p44, 0x1p-48}, "Dnrm2": {0x1p1000, 0x1p-1000, 0x1p478, 0x1p-482}} {
		d := map[byte]emit.Data{'S': emit.Single, 'D': emit.Double}[name[0]]
		for _, scale := range scales {
			result := f.scalar(d, 0)
			f.run(name, 2, f.OnDevice(standintest.Encode(d, complex(3*scale, 0), complex(-5*scale, 0))), 1, result)
			f.Expect(name, result, d, []complex128{complex(math.Sqrt(34)*scale, 0)}, scale*1e-6)
		}
	}
}

func TestResultsAndScalarsMayBeOnTheDevice(t *testing.T) {
	f := newFixture(t)
	x, result := f.OnDevice([]float32{4, -1, 7, 1}), f.OnDevice([]int64{-1})
	f.run("SetPointerMode_v2", 1)
	f.run("Isamin_v2_64", 4, x, 1, result)
	if index := standintest.Fetch[int64](f.Host, result, 1)[0]; index != 2 {
		t.Errorf("the first of the smallest is %d", index)
	}
	f.run("Sasum_v2", 4, x, 1, result)
	f.run("Sscal_v2", 2, result, x, 2)
	f.Expect("x", x, emit.Single, []complex128{52, -1, 91, 1}, 0)
}

// stored describes a square matrix as BLAS does, by the two letters of a routine's name.
type stored struct {
	letters         string
	n, leading, k   int
	upper, unit, op int
	values          []complex128
}

// index is where the manual says that an element is, or -1.
func (s stored) index(i, j int) int {
	general, band := s.letters[0] == 'g', s.letters[1] == 'b'
	switch {
	case !general && i != j && (i < j) != (s.upper == 1), band && max(i-j, j-i) > s.k:
		return -1
	case band && (general || s.upper == 1):
		return s.k + i - j + j*s.leading
	case band:
		return i - j + j*s.leading
	case s.letters[1] == 'p' && s.upper == 1:
		return i + j*(j+1)/2
	case s.letters[1] == 'p':
		return i + (2*s.n-j-1)*j/2
	default:
		return i + j*s.leading
	}
}

func (s stored) at(i, j int) (value complex128) {
	if s.op > 0 {
		i, j = j, i
	}
	switch kind := s.letters[0]; {
	case i == j && s.unit == 1:
		value = 1
	case i == j && kind == 'h':
		value = complex(real(s.values[s.index(i, j)]), 0)
	case s.index(i, j) >= 0:
		value = s.values[s.index(i, j)]
	case s.index(j, i) >= 0 && kind == 's':
		value = s.values[s.index(j, i)]
	case s.index(j, i) >= 0 && kind == 'h':
		value = cmplx.Conj(s.values[s.index(j, i)])
	}
	if s.op == 2 {
		return cmplx.Conj(value)
	}
	return value
}

func (s stored) times(x []complex128) []complex128 {
	y := make([]complex128, s.n)
	for i := range s.n * s.n {
		y[i/s.n] += s.at(i/s.n, i%s.n) * x[i%s.n]
	}
	return y
}

// arguments are those that come before alpha, and those that give the matrix.
func (s stored) arguments(address uint64) (before, place []any) {
	switch s.letters[0] {
	case 'g':
		before = []any{s.op, s.n, s.n}
	case 't':
		before = []any{s.upper, s.op, s.unit, s.n}
	default:
		before = []any{s.upper, s.n}
	}
	if s.letters == "gb" {
		before = append(before, s.k)
	}
	if s.letters[1] == 'b' {
		before = append(before, s.k)
	}
	if s.letters[1] == 'p' {
		return before, []any{address}
	}
	return before, []any{address, s.leading}
}

func (f *fixture) stored(name string, variant int) (s stored, d emit.Data, address uint64) {
	d = map[byte]emit.Data{'S': emit.Single, 'D': emit.Double, 'C': emit.Complex, 'Z': emit.DoubleComplex}[name[0]]
	s = stored{letters: name[1:3], n: 37, leading: 40, k: 5, upper: variant % 2}
	if s.letters[0] == 'g' || s.letters[0] == 't' {
		s.op = variant % 3
	}
	s.values = standintest.SmallIntegers(f.random, d, s.n*s.leading)
	if s.letters[0] == 't' {
		s.unit = variant / 3
		for i := range s.n {
			s.values[s.index(i, i)] = complex(4, float64(4*(d.Parts()-1)))
		}
	}
	return s, d, f.OnDevice(standintest.Encode(d, s.values...))
}

func TestLevel2ProductsFollowTheirDefinitions(t *testing.T) {
	f := newFixture(t)
	for name := range strings.FieldsSeq("Sgemv Zgemv Cgbmv Csymv Dsbmv Sspmv Zhemv Chbmv Chpmv Ztrmv Ztbmv Dtpmv") {
		for variant := range 6 {
			s, d, address := f.stored(name, variant)
			before, place := s.arguments(address)
			x, y := f.array(d, s.n), f.array(d, s.n)
			want := s.times(x.values)
			if s.letters[0] == 't' {
				f.run(name, slices.Concat(before, place, []any{x.address, 1})...)
				f.Expect(fmt.Sprint(name, variant), x.address, d, want, 0)
				f.run(name[:3]+"sv", slices.Concat(before, place, []any{x.address, 1})...)
				f.Expect(fmt.Sprint("the inverse of ", name, variant), x.address, d, x.values, 0)
				continue
			}
			f.run(name, slices.Concat(before, []any{f.scalar(d, 2)}, place, []any{x.address, 1, f.scalar(d, -3), y.address, -1})...)
			slices.Reverse(want)
			for i := range want {
				want[i] = 2*want[i] - 3*y.values[i]
			}
			f.Expect(fmt.Sprint(name, variant), y.address, d, want, 0)
		}
	}
	f.Assemble(11)
}

func TestUpdatesOfRankOneAndTwoFollowTheirDefinitions(t *testing.T) {
	f := newFixture(t)
	for name := range strings.FieldsSeq("Sger Cgeru Zgerc Csyr Dsyr2 Sspr Dspr2 Cher Zher2 Zhpr Chpr2") {
		for upper := range 2 {
			s, d, address := f.stored(name, upper)
			before, place := s.arguments(address)
			x := f.array(d, s.n)
			y, alpha := x, complex128(2)
			vectors := []any{x.address, 1}
			if s.letters == "ge" || strings.HasSuffix(name, "2") {
				y, alpha = f.array(d, s.n), complex(2, float64(d.Parts()-1))
				vectors = append(vectors, y.address, 1)
			}
			if s.letters == "ge" {
				before = before[1:]
			}
			f.run(name, slices.Concat(before, []any{f.scalar(d, alpha)}, vectors, place)...)
			f.Expect(name, address, d, s.updated(name, alpha, x.values, y.values), 0)
		}
	}
}

func (s stored) updated(name string, alpha complex128, x, y []complex128) []complex128 {
	conjugate := func(z complex128) complex128 { return z }
	if s.letters[0] == 'h' || name == "Zgerc" {
		conjugate = cmplx.Conj
	}
	want := slices.Clone(s.values)
	for index := range s.n * s.n {
		i, j := index%s.n, index/s.n
		at := s.index(i, j)
		if at < 0 {
			continue
		}
		want[at] += alpha * x[i] * conjugate(y[j])
		if strings.HasSuffix(name, "2") {
			want[at] += conjugate(alpha) * y[i] * conjugate(x[j])
		}
		if i == j && s.letters[0] == 'h' {
			want[at] = complex(real(want[at]), 0)
		}
	}
	return want
}

// Gonum stores by rows, so it is given the transposed problem: the other side, the other triangle, and M and N exchanged.
func TestLevel3AgreesWithGonum(t *testing.T) {
	f := newFixture(t)
	const d, m, n, ld = emit.DoubleComplex, 19, 35, 36
	sides, triangles := []blas.Side{blas.Right, blas.Left}, []blas.Uplo{blas.Upper, blas.Lower}
	ops := []blas.Transpose{blas.NoTrans, blas.Trans, blas.ConjTrans}
	alpha, beta := f.scalar(d, 2+1i), f.scalar(d, -1)
	for variant := range 12 {
		side, upper, op := variant%2, variant/2%2, variant%3
		a, b, c := f.array(d, ld*ld), f.array(d, ld*ld), f.array(d, ld*ld)
		for _, name := range []string{"Zsymm", "Zhemm"} {
			f.run(name, side, upper, m, n, alpha, a.address, ld, b.address, ld, beta, c.address, ld)
			oracle(name, sides[side], triangles[upper], n, m, 2+1i, a.values, ld, b.values, ld, -1+0i, c.values, ld)
		}
		f.run("Zsyrk", upper, side, m, n, alpha, a.address, ld, beta, c.address, ld)
		oracle("Zsyrk", triangles[upper], ops[1-side], m, n, 2+1i, a.values, ld, -1+0i, c.values, ld)
		f.run("Zherk", upper, 2*side, m, n, alpha, a.address, ld, beta, c.address, ld)
		oracle("Zherk", triangles[upper], ops[2-2*side], m, n, 2.0, a.values, ld, -1.0, c.values, ld)
		pointers := func(address uint64) uint64 { return f.OnDevice([]uint64{address}) }
		f.run("ZgemmBatched", op, upper, m, n, 7, alpha, pointers(a.address), ld, pointers(b.address), ld, beta, pointers(c.address), ld, 1)
		oracle("Zgemm", ops[upper], ops[op], n, m, 7, 2+1i, b.values, ld, a.values, ld, -1+0i, c.values, ld)
		f.Expect(fmt.Sprint("products ", variant), c.address, d, c.values, 0)

		for i := range ld {
			a.values[i*ld+i] = 20 + 3i
		}
		f.run("ZtrsmBatched", side, upper, op, 0, m, n, alpha, pointers(f.OnDevice(standintest.Encode(d, a.values...))), ld, pointers(b.address), ld, 1)
		oracle("Ztrsm", sides[side], triangles[upper], ops[op], blas.NonUnit, n, m, 2+1i, a.values, ld, b.values, ld)
		f.Expect(fmt.Sprint("trsm ", variant), b.address, d, b.values, 1e-12)
	}
}

func TestMatricesAreAddedAndScaled(t *testing.T) {
	f := newFixture(t)
	a, c := f.OnDevice([]float32{1, 2, 3, 4, 5, 6}), f.OnDevice(make([]float32, 6))
	f.run("Sgeam", 1, 0, 3, 2, f.scalar(emit.Single, 10), a, 2, f.scalar(emit.Single, 1), a, 3, c, 3)
	f.Expect("geam", c, emit.Single, []complex128{11, 32, 53, 24, 45, 66}, 0)
	f.run("Sdgmm", 1, 3, 2, c, 3, a, 1, c, 3)
	f.run("Sdgmm", 0, 3, 2, c, 3, a, -1, c, 3)
	f.Expect("dgmm", c, emit.Single, []complex128{33, 64, 53, 144, 180, 132}, 0)
}

func TestWhatIsNotReadMayBeNaN(t *testing.T) {
	f := newFixture(t)
	nan := float32(math.NaN())
	zero, one, ones := f.scalar(emit.Single, 0), f.scalar(emit.Single, 1), f.OnDevice([]float32{1})
	for _, call := range []func(alpha, a, beta, c uint64){
		func(alpha, a, beta, c uint64) { f.run("Sgemm", 0, 0, 1, 1, 1, alpha, a, 1, a, 1, beta, c, 1) },
		func(alpha, a, beta, c uint64) { f.run("Sgemv", 0, 1, 1, alpha, a, 1, a, 1, beta, c, 1) },
	} {
		c := f.OnDevice(nan)
		call(one, ones, zero, c)
		call(zero, f.OnDevice(nan), one, c)
		f.Expect("the result", c, emit.Single, []complex128{1}, 0)
	}
}

func TestMistakesGetTheLibrarysStatuses(t *testing.T) {
	f := newFixture(t)
	one, a := f.scalar(emit.Single, 1), f.OnDevice(make([]float32, 16))
	for _, c := range []struct {
		name   string
		args   []any
		status uint64
	}{
		{"Sscal_v2", []any{0, 1, one, a, 1}, 1},
		{"Sgemm_v2", []any{f.handle, 0, 0, 4, 4, 4, one, a, 3, a, 4, one, a, 4}, 7},
		{"Sgemm_v2", []any{f.handle, 5, 0, 4, 4, 4, one, a, 4, a, 4, one, a, 4}, 7},
		{"Sgemm_v2", []any{f.handle, 0, 0, 4, 4, 4, 0, a, 4, a, 4, one, a, 4}, 7},
		{"Sgemv_v2", []any{f.handle, 0, 4, 4, one, a, 4, a, 0, one, a, 1}, 7},
		{"GemmEx", []any{f.handle, 0, 0, 4, 4, 4, one, a, 2, 4, a, 0, 4, one, a, 0, 4, 68, -1}, 15},
		{"Sscal_v2_64", []any{f.handle, 1 << 32, one, a, 1}, 15},
		{"SgelsBatched", []any{f.handle}, 15},
		{"Cgemm", []any{'n', 'n', 4, 4, 4}, 15}, // The legacy interface, which takes no complex scalars here.
	} {
		status, err := f.Call(f.library, "cublas"+c.name, c.args...)
		if _, isStatus := errors.AsType[*standin.Status](err); status != c.status || !isStatus {
			t.Errorf("%s%v gives %d and %v, not %d", c.name, c.args, status, err, c.status)
		}
	}
	if len(f.Launched) > 0 {
		t.Error("a call that failed has launched a kernel")
	}
}
