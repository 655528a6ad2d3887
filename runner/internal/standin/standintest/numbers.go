package standintest

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"reflect"

	"github.com/x448/float16"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

func integer(value any) uint64 {
	if v := reflect.ValueOf(value); v.CanInt() {
		return uint64(v.Int())
	}
	return reflect.ValueOf(value).Uint()
}

// SmallIntegers returns numbers whose parts are from -3 to 3. Every type holds them, and sums of their products, exactly.
func SmallIntegers(random *rand.Rand, d emit.Data, count int) []complex128 {
	numbers := make([]complex128, count)
	for i := range numbers {
		numbers[i] = complex(float64(random.IntN(7)-3), float64((d.Parts()-1)*(random.IntN(7)-3)))
	}
	return numbers
}

// Encode gives numbers as they lie in memory. The types of one byte must hold them exactly.
func Encode(d emit.Data, numbers ...complex128) (data []byte) {
	for _, n := range numbers {
		for _, x := range []float64{real(n), imag(n)}[:d.Parts()] {
			data = append(data, binary.LittleEndian.AppendUint64(nil, bitsOf(d.Real(), x))[:d.Real().Bytes()]...)
		}
	}
	return data
}

func bitsOf(d emit.Data, x float64) uint64 {
	half := uint64(float16.Fromfloat32(float32(x)).Bits())
	switch d {
	case emit.Double:
		return math.Float64bits(x)
	case emit.Single:
		return uint64(math.Float32bits(float32(x)))
	case emit.BFloat:
		return uint64(math.Float32bits(float32(x)) >> 16)
	case emit.Half:
		return half
	case emit.E5M2:
		return half >> 8
	case emit.E4M3: // Its exponent's bias is 8 less than a half's.
		return half>>15<<7 | uint64(float16.Fromfloat32(float32(math.Abs(x)/256)).Bits())>>7
	default:
		return uint64(int64(x))
	}
}

// Numbers reads what Encode gives, except for 8-bit floats.
func (h *Host) Numbers(address uint64, d emit.Data, count int) []complex128 {
	data, size := Fetch[byte](h, address, count*d.Bytes()), d.Real().Bytes()
	numbers := make([]complex128, count)
	for i := range numbers {
		var parts [2]float64
		for p := range d.Parts() {
			var word [8]byte
			copy(word[:size], data[(i*d.Parts()+p)*size:])
			parts[p] = valueOf(d.Real(), binary.LittleEndian.Uint64(word[:]))
		}
		numbers[i] = complex(parts[0], parts[1])
	}
	return numbers
}

func valueOf(d emit.Data, bits uint64) float64 {
	switch d {
	case emit.Double:
		return math.Float64frombits(bits)
	case emit.Single:
		return float64(math.Float32frombits(uint32(bits)))
	case emit.BFloat:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case emit.Half:
		return float64(float16.Frombits(uint16(bits)).Float32())
	case emit.Int8:
		return float64(int8(bits))
	default:
		return float64(int32(bits))
	}
}

// Expect compares numbers in memory with some others, to within a distance.
func (h *Host) Expect(what string, address uint64, d emit.Data, want []complex128, tolerance float64) {
	h.t.Helper()
	for i, got := range h.Numbers(address, d, len(want)) {
		difference := got - want[i]
		if isNear := math.Hypot(real(difference), imag(difference)) <= tolerance; !isNear {
			h.t.Fatalf("%s: element %d is %v, not %v", what, i, got, want[i])
		}
	}
}
