package random_test

import (
	"math"
	"slices"
	"testing"

	"github.com/warpsim/warpsim/runner/internal/standin/random"
	"github.com/warpsim/warpsim/runner/internal/standin/standintest"
)

const xorwow, twister, philox, sobol32, sobol64 = 101, 141, 161, 201, 203

// source is a generator, on the host or the device.
type source struct {
	*standintest.Host
	handle uint64
	onHost bool
}

func newSource(h *standintest.Host, onHost bool, kind, seed, offset int) source {
	create := map[bool]string{false: "curandCreateGenerator", true: "curandCreateGeneratorHost"}[onHost]
	s := source{h, h.Make(random.Library(), create, kind), onHost}
	if kind < sobol32 {
		h.Must(random.Library(), "curandSetPseudoRandomGeneratorSeed", s.handle, seed)
	}
	if offset != 0 {
		h.Must(random.Library(), "curandSetGeneratorOffset", s.handle, offset)
	}
	return s
}

func draw[T any](s source, distribution string, count int, parameters ...any) []T {
	place := s.OnDevice
	if s.onHost {
		place = s.InProgram
	}
	output := place(make([]T, count))
	s.Must(random.Library(), "curandGenerate"+distribution, append([]any{s.handle, output, count}, parameters...)...)
	return standintest.Fetch[T](s.Host, output, count)
}

func TestTheSequencesAreCuRANDs(t *testing.T) {
	h := standintest.New(t, "a100", false)
	for _, c := range []struct {
		kind, seed int
		want       []uint32
	}{
		{philox, 0, []uint32{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}}, // Random123's known answer
		// These are from the host generators of cuRAND 10.3. Of MTGP32, only the first block has the same parameters.
		{twister, 1234, []uint32{2501053709, 1991185121, 2644103708, 4279383218}},
		{xorwow, 1234, []uint32{624778773, 3522650202, 2363946744, 1266286439, 3928747533, 3732235839}},
		{philox, 1234, []uint32{546353992, 3665621163, 1140953199, 3419031310, 3507855656, 1392278645}},
	} {
		for _, onHost := range []bool{false, true} {
			if got := draw[uint32](newSource(h, onHost, c.kind, c.seed, 0), "", len(c.want)); !slices.Equal(got, c.want) {
				t.Errorf("type %d, on the host %t: got %v, want %v", c.kind, onHost, got, c.want)
			}
		}
	}
}

func TestASequenceIsTheSameInPiecesAndFromAnOffset(t *testing.T) {
	const first, second = 270_001, 9_000 // more than a turn for every lane
	h := standintest.New(t, "a100", false)
	for _, kind := range []int{xorwow, philox, sobol32} {
		whole := draw[uint32](newSource(h, true, kind, 7<<32, 0), "", first+second)
		for _, onHost := range []bool{false, true} {
			s := newSource(h, onHost, kind, 7<<32, 0)
			pieces := slices.Concat(draw[uint32](s, "", 3), draw[uint32](s, "", first-3), draw[uint32](s, "", second))
			late := draw[uint32](newSource(h, onHost, kind, 7<<32, first), "", second)
			if !slices.Equal(pieces, whole) || !slices.Equal(late, whole[first:]) {
				t.Errorf("type %d, on the host %t: the sequence differs", kind, onHost)
			}
		}
	}
}

// The host's generators use Go's math library, so this also checks the kernels' own logarithm, sine and exponential.
func checkDistributions[T float32 | float64](t *testing.T, suffix string, tolerance float64) {
	t.Helper()
	const count, mean, deviation = 10_000, 0.5, 0.25
	h := standintest.New(t, "a100", false)
	for name, expected := range map[string]float64{"Uniform": 0.5, "Normal": mean, "LogNormal": math.Exp(mean + deviation*deviation/2)} {
		for _, kind := range []int{xorwow, twister, philox, sobol32, sobol64} {
			want := draw[T](newSource(h, true, kind, 3, 0), name+suffix, count, T(mean), T(deviation))
			sum := 0.0
			for i, got := range draw[T](newSource(h, false, kind, 3, 0), name+suffix, count, T(mean), T(deviation)) {
				if !(math.Abs(float64(got-want[i])) <= tolerance) {
					t.Fatalf("%s%s of type %d: number %d is %v on the device, and %v on the host", name, suffix, kind, i, got, want[i])
				}
				sum += float64(got)
			}
			if math.Abs(sum/count-expected) > 0.02 {
				t.Errorf("%s%s of type %d has the mean %v, not %v", name, suffix, kind, sum/count, expected)
			}
		}
	}
	h.Assemble(1)
}

func TestDistributions(t *testing.T) {
	checkDistributions[float32](t, "", 2e-6)
	checkDistributions[float64](t, "Double", 1e-14)
}

// In each dimension of a Sobol sequence, 2^k points fall one into each of 2^k intervals, whatever the direction numbers.
func TestSobolSequences(t *testing.T) {
	const dimensions, points = 60, 1024
	h := standintest.New(t, "a100", false)
	for _, onHost := range []bool{false, true} {
		s := newSource(h, onHost, sobol64, 0, 0)
		h.Must(random.Library(), "curandSetQuasiRandomGeneratorDimensions", s.handle, dimensions)
		numbers := draw[uint64](s, "LongLong", dimensions*points)
		for dimension := range slices.Chunk(numbers, points) {
			intervals := map[uint64]bool{}
			for _, number := range dimension {
				intervals[number>>54] = true
			}
			if len(intervals) != points {
				t.Fatalf("on the host %t: a dimension fills only %d intervals", onHost, len(intervals))
			}
		}
		// The last point is the tenth direction number. These are from cuRAND 10.3.
		for dimension, want := range map[int]uint64{0: 1, 1: 771, 7: 633, 36: 965, 52: 675} {
			if got := numbers[(dimension+1)*points-1] >> 54; got != want {
				t.Errorf("on the host %t: dimension %d ends with %d/1024, not %d", onHost, dimension, got, want)
			}
		}
	}
}

func TestTheTwisterGoesOnFromCallToCall(t *testing.T) {
	const turn = 192 * 256
	h := standintest.New(t, "a100", false)
	for _, onHost := range []bool{false, true} {
		s := newSource(h, onHost, twister, 1234, 0)
		draw[uint32](s, "", turn)
		if got := draw[uint32](s, "", 1)[0]; got != 809145794 { // cuRAND 10.3's
			t.Errorf("on the host %t: the second turn starts with %d", onHost, got)
		}
	}
}
