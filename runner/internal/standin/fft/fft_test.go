package fft_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
	"github.com/warpsim/warpsim/runner/internal/standin/fft"
	"github.com/warpsim/warpsim/runner/internal/standin/standintest"
)

// reference transforms a dense batch with Gonum, one dimension after another.
func reference(values []complex128, sizes []int) []complex128 {
	result, stride := slices.Clone(values), 1
	for _, n := range slices.Backward(sizes) {
		transform, line := fourier.NewCmplxFFT(n), make([]complex128, n)
		for l := range len(values) / n {
			first := l/stride*stride*n + l%stride
			for i := range line {
				line[i] = result[first+i*stride]
			}
			for i, value := range transform.Coefficients(nil, line) {
				result[first+i*stride] = value
			}
		}
		stride *= n
	}
	return result
}

// relaid copies lines of one length to lines of another, which are cut or padded.
func relaid(values []complex128, from, to int) (result []complex128) {
	for line := range slices.Chunk(values, from) {
		result = append(result, append(slices.Clone(line), make([]complex128, to)...)[:to]...)
	}
	return result
}

type transform struct {
	sizes           []int
	batch           int
	input, spectrum emit.Data
	inPlace         bool
}

// check transforms forward, compares with Gonum, and transforms back.
func (c transform) check(h *standintest.Host, random *rand.Rand) {
	library, elements, last := fft.Library(&fft.Plans{}), 1, c.sizes[len(c.sizes)-1]
	var sizes []int64
	for _, n := range c.sizes {
		sizes, elements = append(sizes, int64(n)), elements*n
	}
	kept, padded := last, last
	if !c.input.IsComplex() {
		kept = last/2 + 1
		if c.inPlace {
			padded = 2 * kept
		}
	}
	values := standintest.SmallIntegers(random, c.input, elements*c.batch)
	want := relaid(reference(values, c.sizes), last, kept)
	input := h.OnDevice(standintest.Encode(c.input, relaid(values, last, padded)...))
	output := input
	if !c.inPlace {
		output = h.OnDevice(make([]byte, len(want)*c.spectrum.Bytes()))
	}
	run := func(from, to uint64, fromType, toType emit.Data, direction int) {
		plan := h.Make(library, "cufftCreate")
		h.Must(library, "cufftXtMakePlanMany", plan, len(sizes), h.InProgram(sizes), 0, 1, 1, fromType, 0, 1, 1, toType, c.batch, 0, c.spectrum)
		h.Must(library, "cufftXtExec", plan, from, to, direction)
		h.Must(library, "cufftDestroy", plan)
	}
	precision := map[emit.Data]float64{emit.HalfComplex: 1e-2, emit.Complex: 1e-5, emit.DoubleComplex: 1e-12}[c.spectrum]
	run(input, output, c.input, c.spectrum, -1)
	h.Expect(fmt.Sprint("the transform of ", c), output, c.spectrum, want, precision*math.Sqrt(float64(elements)))
	run(output, input, c.spectrum, c.input, 1)
	for i := range values {
		values[i] *= complex(float64(elements), 0)
	}
	for i, line := range slices.Collect(slices.Chunk(values, last)) {
		h.Expect(fmt.Sprint("the inverse of ", c), input+uint64(i*padded*c.input.Bytes()), c.input, line, precision*float64(elements))
	}
}

func TestTransformsAgreeWithGonum(t *testing.T) {
	h, random := standintest.New(t, "v100", false), rand.New(rand.NewPCG(7, 8))
	shapes := [][]int{{1}, {2}, {17}, {6, 35}, {5, 19, 12}, {360}, {143}, {2048}, {1, 9, 1}, {1031}, {3 * 4096}, {2100, 3}, {1 << 15}}
	if testing.Short() {
		shapes = shapes[:5]
	}
	for i, sizes := range shapes {
		spectrum := []emit.Data{emit.DoubleComplex, emit.Complex}[i%2]
		for _, input := range []emit.Data{spectrum, spectrum.Real()} {
			transform{sizes, 1 + i%3, input, spectrum, random.IntN(2) == 0}.check(h, random)
		}
	}
	transform{[]int{8, 16}, 2, emit.Half, emit.HalfComplex, true}.check(h, random)
	h.Assemble(17)
}

func TestAnAdvancedLayoutMayRearrangeInPlace(t *testing.T) {
	const n, batch, c2c = 12, 700, 0x29
	h, library := standintest.New(t, "v100", false), fft.Library(&fft.Plans{})
	values := standintest.SmallIntegers(rand.New(rand.NewPCG(9, 10)), emit.Complex, n*batch)
	data, size := h.OnDevice(standintest.Encode(emit.Complex, values...)), h.InProgram(int32(n))
	h.Must(library, "cufftExecC2C", h.Make(library, "cufftPlanMany", 1, size, size, 1, n, size, batch, 1, c2c, batch), data, data, -1)
	want := make([]complex128, len(values))
	for i, value := range reference(values, []int{n}) {
		want[i%n*batch+i/n] = value
	}
	h.Expect("the transposed transform", data, emit.Complex, want, 1e-4)
}

func TestMistakesGetTheLibrarysStatuses(t *testing.T) {
	h, library := standintest.New(t, "v100", false), fft.Library(&fft.Plans{})
	plan, data, result := h.Make(library, "cufftPlan2d", 4, 4, 0x29), h.OnDevice(make([]byte, 128)), h.InProgram(uint64(0))
	for _, c := range []struct {
		name   string
		args   []any
		status uint64
	}{
		{"Plan1d", []any{result, 0, 0x29, 1}, 8},
		{"Plan1d", []any{result, 8, 5, 1}, 4},
		{"Plan3d", []any{result, 1 << 30, 1 << 30, 1 << 30, 0x29}, 16},
		{"PlanMany", []any{result, 4}, 8},
		{"ExecC2C", []any{99, data, data, 1}, 1},
		{"ExecC2C", []any{plan, data, data, 0}, 4},
		{"ExecZ2Z", []any{plan, data, data, 1}, 4},
		{"XtSetCallback", []any{plan}, 16},
	} {
		if status, err := h.Call(library, "cufft"+c.name, c.args...); status != c.status {
			t.Errorf("%s%v gives %d and %v, not %d", c.name, c.args, status, err, c.status)
		}
	}
}
