package scalar

import (
	"encoding/binary"
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec/fp"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Reduction returns one of the integer operations that atom and redux share.
func Reduction(operation string, t ptx.Type) Func {
	switch operation {
	case "add":
		return func(a, b, _ uint64) uint64 { return a + b }
	case "and":
		return func(a, b, _ uint64) uint64 { return a & b }
	case "or":
		return func(a, b, _ uint64) uint64 { return a | b }
	case "xor":
		return func(a, b, _ uint64) uint64 { return a ^ b }
	default:
		return ExtremeOf(t, operation == "max")
	}
}

// LessThan orders integers of a type that have been extended to fill their lanes.
func LessThan(t ptx.Type) func(a, b uint64) bool {
	flip := Truth(t.Signed()) << (LaneBits(t) - 1)
	return func(a, b uint64) bool { return a^flip < b^flip }
}

// ExtremeOf returns min or max for integers of a type.
func ExtremeOf(t ptx.Type, greatest bool) Func {
	less := LessThan(t)
	return func(a, b, _ uint64) uint64 {
		if less(a, b) == greatest {
			return b
		}
		return a
	}
}

// Field is a field of a word, or of two.
type Field struct {
	Shift, Size int
	Signed      bool
}

// Of extracts the field.
func (p Field) Of(x uint64) int64 {
	if p.Signed {
		return SignExtend(x>>p.Shift, p.Size)
	}
	return int64(x >> p.Shift & Ones(p.Size))
}

// Into returns x with the field replaced.
func (p Field) Into(x uint64, field int64) uint64 {
	return x&^(Ones(p.Size)<<p.Shift) | uint64(field)&Ones(p.Size)<<p.Shift
}

// Single reads a lane as a float32.
func Single(x uint64) float32 { return math.Float32frombits(uint32(x)) }

// Double reads a lane as a float64.
func Double(x uint64) float64 { return math.Float64frombits(x) }

// SingleBits encodes a result. A NaN becomes the GPU's canonical one.
func SingleBits(x float32) uint64 { return uint64(fp.Bits32(x)) }

// FloatValue reads a lane of either precision.
func FloatValue(x uint64, t ptx.Type) float64 {
	if t == ptx.F32 {
		return float64(Single(x))
	}
	return Double(x)
}

// LaneBits is the size of the lanes that hold a type.
func LaneBits(t ptx.Type) int { return max(t.Bits(), 32) }

// ClampTo saturates to an integer of up to 32 bits.
func ClampTo(x int64, size int, signed bool) int64 {
	if signed {
		return min(max(x, -1<<(size-1)), 1<<(size-1)-1)
	}
	return min(max(x, 0), 1<<size-1)
}

// Func is the definition of an operation for one lane. Sources arrive
// zero-extended, and the result is cut to the destination's width.
type Func func(a, b, c uint64) uint64

// Identity returns its first source.
func Identity(a, _, _ uint64) uint64 { return a }

// Truth is 1 for true and 0 for false.
func Truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// Ones is a mask of the low n bits.
func Ones(n int) uint64 { return 1<<n - 1 }

// SignExtend reads the low n bits as a signed number.
func SignExtend(x uint64, n int) int64 { return int64(x<<(64-n)) >> (64 - n) }

// NumberIn reads a little-endian number of up to 8 bytes.
func NumberIn(bytes []byte) uint64 {
	var word [8]byte
	copy(word[:], bytes)
	return binary.LittleEndian.Uint64(word[:])
}

// PutNumber writes as much of a little-endian number as fits.
func PutNumber(bytes []byte, number uint64) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], number)
	copy(bytes, word[:])
}
