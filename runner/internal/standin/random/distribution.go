package random

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

type shape uint8

const (
	bits shape = iota
	uniform
	normal
	logNormal
)

func (s shape) String() string { return [...]string{"bits", "uniform", "normal", "lognormal"}[s] }

// distribution turns words into values. A double takes two words, and also stands for 64 plain bits.
type distribution struct {
	Shape shape
	Data  emit.Data
}

func (d distribution) String() string { return d.Shape.String() + "_" + d.Data.String() }

// values is how many are made at once. The Box-Muller transform makes two normal values of two uniform ones.
func (d distribution) values() int {
	if d.Shape >= normal {
		return 2
	}
	return 1
}

// A uniform value is the middle of one of 2^32 or 2^53 steps, so it is never 0. Rounding can make it 1.
const singleStep, doubleStep = 0x1p-32, 0x1p-53

// highWordShift makes 53 bits of two words.
const highWordShift = 21

func (d distribution) appendValues(output []byte, words []uint32, mean, deviation float64) []byte {
	var values []float64
	for part := range slices.Chunk(words, d.Data.Bytes()/4) {
		switch {
		case d.Shape == bits:
			output = binary.LittleEndian.AppendUint32(output, part[0])
		case d.Data == emit.Double:
			values = append(values, float64(uint64(part[0])^uint64(part[1])<<highWordShift)*doubleStep+doubleStep/2)
		default:
			values = append(values, float64(float32(part[0])*singleStep+singleStep/2))
		}
	}
	for i := 0; d.Shape >= normal && i < len(values); i += 2 {
		radius := deviation * math.Sqrt(-2*math.Log(values[i]))
		sine, cosine := math.Sincos(2 * math.Pi * values[i+1])
		values[i], values[i+1] = mean+radius*sine, mean+radius*cosine
	}
	for _, value := range values {
		output = d.appendReal(output, value)
	}
	return output
}

// appendReal takes the normal value of a log-normal one.
func (d distribution) appendReal(output []byte, value float64) []byte {
	if d.Shape == logNormal {
		value = math.Exp(value)
	}
	if d.Data == emit.Double {
		return binary.LittleEndian.AppendUint64(output, math.Float64bits(value))
	}
	return binary.LittleEndian.AppendUint32(output, math.Float32bits(float32(value)))
}

// write is appendValues in a kernel.
func (d distribution) write(b *emit.Builder, words emit.Vector) (values emit.Vector) {
	if d.Shape == bits {
		return words
	}
	for part := range slices.Chunk(words, d.Data.Bytes()/4) {
		values = append(values, writeUniform(b, part))
	}
	for i := 0; d.Shape >= normal && i < len(values); i += 2 {
		radius := values[i].Log().Times(-2).Apply("sqrt.rn").Mul(b.Param("deviation"))
		sine, cosine := values[i+1].SinCosOfTurns()
		values[i], values[i+1] = radius.MulAdd(sine, b.Param("mean")), radius.MulAdd(cosine, b.Param("mean"))
	}
	for i := 0; d.Shape == logNormal && i < len(values); i++ {
		values[i] = values[i].Exp()
	}
	return values
}

func writeUniform(b *emit.Builder, words emit.Vector) emit.Value {
	if len(words) == 1 {
		steps := b.Result(emit.F32, "cvt.rn.f32.u32", words[0])
		return steps.MulAdd(steps.Like(singleStep), steps.Like(singleStep/2))
	}
	low, high := b.Result(emit.S64, "cvt.u64.u32", words[0]), b.Result(emit.S64, "cvt.u64.u32", words[1])
	steps := xor(low, high.Bitwise("shl", b.Int(highWordShift))).To(emit.F64)
	return steps.MulAdd(steps.Like(doubleStep), steps.Like(doubleStep/2))
}
