package fft

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// array has up to three dimensions and a batch. The one that varies fastest comes first, and the batch last.
type array struct {
	address       uint64
	data          emit.Data
	sizes, stride [4]int // in elements
}

// end is the lines of an array along one dimension, as a transform reads or writes them.
type end struct {
	endForm
	address, factors uint64
	step             int
	across           [3]int // in bytes, like step
}

func (a array) lines(axis int) (e end, counts [3]int) {
	bytes := a.data.Bytes()
	e = end{endForm: endForm{Data: a.data, Stored: a.sizes[axis], Adjacent: a.stride[axis] == 1}, address: a.address, step: a.stride[axis] * bytes}
	for i, other := range slices.Delete([]int{0, 1, 2, 3}, axis, axis+1) {
		counts[i] = a.sizes[other]
		if counts[i] > 1 {
			e.across[i] = a.stride[other] * bytes
		}
	}
	return e, counts
}

func (e end) pass(args *emit.Args, name string) {
	args.Pointer(name, e.address)
	args.Optional(name+"_factors", e.factors)
	args.Long(name+"_step", e.step)
	for i, bytes := range e.across {
		args.Long(fmt.Sprint(name, "_across", i), bytes)
	}
}

// scheduler turns a plan into launches. It makes the tables that the plan still lacks.
type scheduler struct {
	*Plan
	host    standin.Host
	inverse bool
	// Temporary arrays are taken from scratch. A first run, in which that is null, finds how much is needed.
	scratch, used, needed uint64
	launches              []*standin.Launch
	err                   error
}

func (s *scheduler) compute() emit.Data {
	return map[emit.Type]emit.Data{emit.F32: emit.Complex, emit.F64: emit.DoubleComplex}[s.Input.Data.Register()]
}

func (s *scheduler) temporary(sizes [4]int) array {
	a := array{address: s.scratch + s.used, data: s.compute(), sizes: sizes}
	elements := 1
	for i, size := range sizes {
		a.stride[i] = elements
		elements *= size
	}
	s.used += uint64(elements * a.data.Bytes())
	s.needed = max(s.needed, s.used)
	return a
}

func (s *scheduler) temporaryLines(length int, counts [3]int) end {
	e, _ := s.temporary([4]int{length, counts[0], counts[1], counts[2]}).lines(0)
	return e
}

func (s *scheduler) table(name string, n int, compute func(int) []complex128) uint64 {
	key := fmt.Sprint(name, " ", n)
	if s.Tables[key] != 0 || s.err != nil {
		return s.Tables[key]
	}
	var data []byte
	for _, value := range compute(n) {
		if s.compute() == emit.Complex {
			data, _ = binary.Append(data, binary.LittleEndian, complex64(value)) // Numbers can always be encoded.
		} else {
			data, _ = binary.Append(data, binary.LittleEndian, value)
		}
	}
	s.Tables[key], s.err = s.host.Upload(data, 0)
	return s.Tables[key]
}

// schedule transforms one dimension after another. A real array's is the one that varies fastest.
func (s *scheduler) schedule(input, output uint64) {
	inPlace := input == output
	from, to := s.array(s.Input, input, inPlace), s.array(s.Output, output, inPlace)
	axes, middle := []int{0, 1, 2}[:s.Rank], to
	if !to.data.IsComplex() {
		slices.Reverse(axes)
		if s.Rank > 1 { // The output has no room for the complex values on the way.
			middle = s.temporary(from.sizes)
		}
	}
	for i, axis := range axes {
		target := middle
		if i == len(axes)-1 {
			target = to
		}
		source, counts := from.lines(axis)
		destination, _ := target.lines(axis)
		source.Mirrored = !target.data.IsComplex()
		source.Conjugated, destination.Conjugated = s.inverse, s.inverse
		kept := s.used
		s.transformAnyLength(s.Sizes[axis], counts, source, destination)
		from, s.used = target, kept
	}
}

func (s *scheduler) transformAnyLength(n int, counts [3]int, from, to end) {
	if factors(n, n) != nil {
		s.transform(n, n, counts, from, to)
		return
	}
	// The inverse transform of the convolution is a forward one, between two conjugations.
	length := convolutionLength(n)
	spectrum := s.temporaryLines(length, counts)
	filtered := spectrum
	from.factors = s.table("chirp", n, chirp)
	filtered.factors, filtered.Conjugated = s.table("filter", n, filterSpectrum), true
	to.factors, to.Conjugated = s.table("conjugate chirp", n, conjugateChirp), !to.Conjugated
	kept := s.used
	s.transform(length, n, counts, from, filtered)
	s.used = kept
	s.transform(length, n, counts, spectrum, to)
}

// blockBytes is about how much data a block transforms. It has that twice in shared memory.
const blockBytes = 16 << 10

// transform takes lines whose length has only small factors. If they are mirrored, that is about the length whole.
func (s *scheduler) transform(length, whole int, counts [3]int, from, to end) {
	perBlock := blockBytes / s.compute().Bytes()
	radices := []int{length}
	if length > perBlock { // A block then has eight transforms, whose elements fill sectors together.
		radices = factors(length, perBlock/8)
	} else if overwritesOthers(from, to) {
		radices = []int{1, length} // The first pass only copies.
	}
	var buffers [2]end
	for i := range min(len(radices)-1, 2) {
		buffers[i] = s.temporaryLines(length, counts)
	}
	done := 1
	for i, radix := range radices {
		target := buffers[i%2]
		if i == len(radices)-1 {
			target = to
		}
		transforms := counts[0] * counts[1] * counts[2] * (length / radix)
		if transforms > math.MaxInt32-perBlock || length > math.MaxInt32 {
			s.err = standin.Unsupported("of more than 2^31 elements")
		}
		k := passKernel{Length: length, Radix: radix, Done: done, Counts: [2]int(counts[:2]), From: from.endForm, To: target.endForm, Compute: s.compute()}
		// Blocks are made smaller while that spreads a small job over more SMs.
		k.PerBlock = max(min(perBlock/(radix|1), blockThreads, max(transforms/128, 8), transforms), 1)
		threads := min(standin.Blocks(k.PerBlock*standin.Blocks(radix, stageRadix), 32)*32, blockThreads)
		l := &standin.Launch{Kernel: k, Grid: [3]int{standin.Blocks(transforms, k.PerBlock), 1, 1}, Threads: threads, Shared: k.sharedBytes()}
		l.Args.Int("transforms", transforms)
		l.Args.Int("whole", whole)
		l.Args.Pointer("roots", s.table("roots", radix, roots))
		if done > 1 {
			l.Args.Pointer("long_roots", s.table("long roots", length, longRoots))
		}
		from.pass(&l.Args, "from")
		target.pass(&l.Args, "to")
		s.launches = append(s.launches, l)
		from, done = target, done*radix
	}
}

// overwritesOthers reports whether a line's result might land on another line that has yet to be read.
func overwritesOthers(from, to end) bool {
	sameElements := from.step == to.step && from.Data == to.Data
	return from.address == to.address && (from.across != to.across || !sameElements && (!from.Adjacent || !to.Adjacent))
}
