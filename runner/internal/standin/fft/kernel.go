package fft

import (
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// endForm is all that the code which reads or writes a line depends on.
type endForm struct {
	Data emit.Data
	// Stored is how many elements of a line are in memory. Others are read as zero, and are not written.
	Stored int
	// Mirrored says that the others are instead the conjugates of those opposite, as in the transform of a real line.
	Mirrored bool
	// Conjugated applies to what is in memory.
	Conjugated bool
	// Adjacent says that a line's elements follow each other.
	Adjacent bool
}

// passKernel is one pass of Stockham's algorithm over lines of Length elements, with a Radix of up to some thousand.
// A block does some transforms of Radix elements, each by the same algorithm in shared memory. A short line takes one pass.
type passKernel struct {
	Length, Radix int
	// Done is the product of the radices of the passes before.
	Done int
	// Counts are those of the lines along their first two indices. The third has the rest.
	Counts   [2]int
	PerBlock int
	From, To endForm
	Compute  emit.Data
}

const blockThreads = 256

func (k passKernel) Name() string { return fmt.Sprintf("fft_%s_%d", k.Compute, k.Radix) }

// pitch is odd, so that the same element of different transforms is in different banks.
func (k passKernel) pitch() int { return (k.Radix | 1) * k.Compute.Bytes() }

func (k passKernel) bufferBytes() int { return k.PerBlock * k.pitch() }

func (k passKernel) sharedBytes() int {
	return min(len(factors(k.Radix, stageRadix))-1, 2) * k.bufferBytes()
}

// stageRadix is the largest that a thread does in registers, other than a prime.
const stageRadix = 8

func (k passKernel) Write(b *emit.Builder) {
	radices, done := factors(k.Radix, stageRadix), 1
	for i, radix := range radices {
		s := stage{passKernel: k, b: b, radix: radix, done: done, buffer: i % 2, first: i == 0, last: i == len(radices)-1}
		b.For(b.Special("tid.x"), b.Int(k.PerBlock*k.Radix/radix), b.Special("ntid.x"), s.writeButterfly)
		if !s.last {
			b.Barrier()
		}
		done *= radix
	}
}

// stage is a step of the transforms in a block. The first reads global memory, and the last writes it.
type stage struct {
	passKernel
	b                   *emit.Builder
	radix, done, buffer int
	first, last         bool
}

// scattered is where Stockham's algorithm puts the first result of a butterfly. The others follow, done apart.
func scattered(butterfly emit.Value, done, radix int) emit.Value {
	return butterfly.Over(done).Times(done * radix).Add(butterfly.Modulo(done))
}

func (s stage) writeButterfly(index emit.Value) {
	b, butterflies := s.b, s.Radix/s.radix
	// Threads go along whichever is adjacent in global memory: a transform's elements, or the transforms.
	local, butterfly := index.Over(butterflies), index.Modulo(butterflies)
	if s.first && (!s.From.Adjacent || s.Radix < s.Length) || s.last && (!s.To.Adjacent || s.Done > 1) {
		local, butterfly = index.Modulo(s.PerBlock), index.Over(s.PerBlock)
	}
	transform, perLine := b.Special("ctaid.x").Times(s.PerBlock).Add(local), s.Length/s.Radix
	b.If(transform.Less(b.Param("transforms")), func() {
		line, part := transform.Over(perLine), transform.Modulo(perLine)
		shared := b.Shared().Element(local, s.pitch())
		values := make([]emit.Number, s.radix)
		if s.first {
			s.read(values, line, part, butterfly)
		} else {
			s.readShared(values, shared, butterfly)
		}
		values = transformInRegisters(values)
		target := scattered(butterfly, s.done, s.radix)
		if s.last {
			s.write(values, line, scattered(part, s.Done, s.Radix).Element(target, s.Done))
			return
		}
		for i, value := range values {
			shared.Element(target, s.Compute.Bytes()).At(s.buffer*s.bufferBytes()+i*s.done*s.Compute.Bytes()).Store(s.Compute, emit.Always, value)
		}
	})
}

// entry reads from a table that is a parameter.
func (s stage) entry(table string, index, condition emit.Value) emit.Number {
	return s.b.Param(table).Element(index, s.Compute.Bytes()).At(0).Load(s.Compute, condition)
}

func (s stage) readShared(values []emit.Number, shared, butterfly emit.Value) {
	source, bytes := shared.Element(butterfly, s.Compute.Bytes()), s.Compute.Bytes()
	angle := butterfly.Modulo(s.done).Times(s.Radix / s.done / s.radix)
	for i := range values {
		values[i] = source.At((1-s.buffer)*s.bufferBytes()+i*s.Radix/s.radix*bytes).Load(s.Compute, emit.Always)
		if i > 0 {
			values[i] = values[i].Mul(s.entry("roots", angle.Times(i), emit.Always))
		}
	}
}

func (s stage) lineStart(name string, line emit.Value) emit.Value {
	start := s.b.Param(name)
	for i, count := range s.Counts {
		if count > 1 {
			start, line = start.Index(line.Modulo(count), s.b.Param(fmt.Sprint(name, "_across", i))), line.Over(count)
		}
	}
	return start.Index(line, s.b.Param(name+"_across2"))
}

func (s stage) read(values []emit.Number, line, part, butterfly emit.Value) {
	start := s.lineStart("from", line)
	for i := range values {
		element := butterfly.Plus(i * s.Radix / s.radix)
		position := element.Times(s.Length / s.Radix).Add(part)
		values[i] = s.readElement(start, position)
		if s.Done > 1 { // The roots of a long line are products of a coarse one and a fine one, which keeps their table small.
			angle := element.Mul(part.Modulo(s.Done)).Times(s.Length / s.Done / s.Radix)
			values[i] = values[i].Mul(s.entry("long_roots", angle.Modulo(fineRoots), emit.Always).Mul(s.entry("long_roots", angle.Over(fineRoots).Plus(fineRoots), emit.Always)))
		}
	}
}

func (s stage) readElement(start, position emit.Value) emit.Number {
	b := s.b
	var inside, mirrored emit.Value
	place := position
	if s.From.Stored < s.Length {
		inside = position.Less(b.Int(s.From.Stored))
	}
	if s.From.Mirrored {
		whole := b.Param("whole")
		inside, mirrored = position.Less(whole), position.Compare("ge", b.Int(s.From.Stored))
		place = mirrored.Select(whole.Sub(position), position)
	}
	value := start.Index(place, b.Param("from_step")).At(0).Load(s.From.Data, inside)
	if s.From.Mirrored {
		value = value.Unless(mirrored, value.Conjugate())
	}
	if s.From.Conjugated {
		value = value.Conjugate()
	}
	if b.Has("from_factors") {
		value = value.Mul(s.entry("from_factors", position, inside))
	}
	return value
}

func (s stage) write(values []emit.Number, line, first emit.Value) {
	b, start := s.b, s.lineStart("to", line)
	for i, value := range values {
		position := first.Plus(i * s.done * s.Done)
		var inside emit.Value
		if s.To.Stored < s.Length {
			inside = position.Less(b.Int(s.To.Stored))
		}
		if b.Has("to_factors") {
			value = value.Mul(s.entry("to_factors", position, inside))
		}
		if s.To.Conjugated {
			value = value.Conjugate()
		}
		start.Index(position, b.Param("to_step")).At(0).Store(s.To.Data, inside, value)
	}
}

// transformInRegisters is a small forward transform. An even one is made of two of half the size.
func transformInRegisters(x []emit.Number) []emit.Number {
	n := len(x)
	result := make([]emit.Number, n)
	if n%2 == 1 {
		for k := range result {
			result[k] = x[0]
			for j := 1; j < n; j++ {
				result[k] = result[k].Add(rotated(x[j], j*k%n, n))
			}
		}
		return result
	}
	var halves [2][]emit.Number
	for j, value := range x {
		halves[j%2] = append(halves[j%2], value)
	}
	even, odd := transformInRegisters(halves[0]), transformInRegisters(halves[1])
	for k := range even {
		turned := rotated(odd[k], k, n)
		result[k], result[k+n/2] = even[k].Add(turned), even[k].Sub(turned)
	}
	return result
}

// rotated multiplies by a power of the nth root of unity.
func rotated(x emit.Number, power, n int) emit.Number {
	switch {
	case power == 0:
		return x
	case 4*power == n && x.Im.Exists():
		return emit.Number{Re: x.Im, Im: x.Re.Neg()}
	default:
		w := root(power, n)
		return x.Mul(emit.Number{Re: x.Re.Like(real(w)), Im: x.Re.Like(imag(w))})
	}
}
