package random

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// twister is the kernel of MTGP32, Saito and Matsumoto's Mersenne Twister for GPUs (2013), with the period 2^11213 - 1.
// A block's threads make the next words of one sequence together. A call takes whole turns of all blocks, and drops what it does not need.
type twister struct{ Distribution distribution }

const (
	twisterBlocks, twisterThreads = 192, 256
	// twisterWords is the size of a state, and twisterRing that of the shared memory in which it moves on.
	twisterWords, twisterRing = 351, 1024

	// These and the two tables are the first of the authors' sets of parameters.
	twisterPick, twisterLeft, twisterRight = 88, 19, 5
	twisterMask                            = 0xfff80000
)

var (
	recursionRows = matrix{0xaba4d62c, 0xbb076f87, 0x22000000, 0x000095ba}
	temperingRows = matrix{0x06100000, 0x25d80000, 0x282c0000, 0x3302de00}
)

const inexactTwister = "MTGP32 has one set of parameters for all its sequences where cuRAND has many, so its numbers are not cuRAND's"

// matrix maps the lowest four bits of a word to a word, over GF(2).
type matrix [4]uint32

func (m matrix) times(word uint32) (product uint32) {
	for bit, row := range m {
		product ^= row * (word >> bit & 1)
	}
	return product
}

func (m matrix) writeTimes(b *emit.Builder, word emit.Value) emit.Value {
	product := b.Int(0)
	for bit, row := range m {
		product = xor(product, word.ShiftRight(bit).Modulo(2).Mul(b.Int(int(int32(row)))))
	}
	return product
}

// twisterStates seeds each block as the authors do, with a number of its own.
func twisterStates(seed uint64) (states []uint32) {
	hidden := recursionRows[2] ^ recursionRows[3]<<16
	filler := hidden + hidden>>16
	filler += filler >> 8
	for block := range uint32(twisterBlocks) {
		state := slices.Repeat([]uint32{filler & 0xff * 0x01010101}, twisterWords)
		state[0], state[1] = uint32(seed^seed>>32)+block+1, hidden
		for i := 1; i < len(state); i++ {
			state[i] ^= 1812433253*(state[i-1]^state[i-1]>>30) + uint32(i)
		}
		states = append(states, state...)
	}
	return states
}

// twist moves a state on by a word for each thread, and returns their outputs.
func twist(state []uint32) (outputs []uint32) {
	s := slices.Clone(state)
	for i := range twisterThreads {
		x := s[i]&twisterMask ^ s[i+1]
		y := x ^ x<<twisterLeft ^ s[i+twisterPick]>>twisterRight
		next, t := y^recursionRows.times(y), s[i+twisterPick-1]
		t ^= t >> 16
		s, outputs = append(s, next), append(outputs, next^temperingRows.times(t^t>>8))
	}
	copy(state, s[twisterThreads:])
	return outputs
}

func (r *request) generateTwisted(g *generator, c *standin.Call) error {
	turns := standin.Blocks(r.groups(), twisterBlocks*twisterThreads)
	if !g.OnHost {
		l := &standin.Launch{Kernel: twister{r.distribution}, Grid: [3]int{twisterBlocks, 1, 1}, Threads: twisterThreads, Shared: 4 * twisterRing}
		l.Args.Pointer("output", r.output)
		l.Args.Pointer("states", g.States)
		l.Args.Int("turns", turns)
		l.Args.Int("count", r.count)
		r.addParameters(&l.Args)
		return c.Launch(g.Stream, l)
	}
	states := make([]uint32, twisterBlocks*twisterWords)
	standin.Get(c, g.States, states)
	var output []byte
	for range turns {
		for state := range slices.Chunk(states, twisterWords) {
			words := make([]uint32, twisterThreads*r.wordsInGroup())
			for step := range r.wordsInGroup() {
				for thread, word := range twist(state) {
					words[thread*r.wordsInGroup()+step] = word
				}
			}
			output = r.appendValues(output, words, r.mean, r.deviation)
		}
	}
	c.Fail(standin.Put(c, g.States, states))
	return standin.Put(c, r.output, output[:r.count*r.Data.Bytes()])
}

func (k twister) Name() string { return "rand_mtgp32_" + k.Distribution.String() }

func (k twister) Write(b *emit.Builder) {
	d, thread := k.Distribution, b.Special("tid.x")
	oldest := b.Int(0).Copy()
	inRing := func(word emit.Value) emit.Place {
		return b.Shared().Element(oldest.Add(word).Modulo(twisterRing), 4).At(0)
	}
	load := func(at emit.Place) emit.Value { return at.LoadBits(emit.S32, 1, 4, emit.Always)[0] }
	store := func(at emit.Place, word emit.Value) { at.StoreBits(emit.Vector{word}, 4, emit.Always) }
	state := b.Param("states").Element(b.Special("ctaid.x"), 4*twisterWords)
	eachWord := func(body func(word emit.Value)) { b.For(thread, b.Int(twisterWords), b.Int(twisterThreads), body) }

	eachWord(func(word emit.Value) { store(inRing(word), load(state.Element(word, 4).At(0))) })
	b.Barrier()
	b.For(b.Int(0), b.Param("turns"), b.Int(1), func(turn emit.Value) {
		var words emit.Vector
		for range d.values() * d.Data.Bytes() / 4 {
			ahead := func(count int) emit.Value { return load(inRing(thread.Plus(count))) }
			x := xor(ahead(0).Bitwise("and", b.Int(twisterMask)), ahead(1))
			y := xor(x, x.Bitwise("shl", b.Int(twisterLeft)), ahead(twisterPick).ShiftRight(twisterRight))
			next, t := xor(y, recursionRows.writeTimes(b, y)), ahead(twisterPick-1)
			t = xor(t, t.ShiftRight(16))
			words = append(words, xor(next, temperingRows.writeTimes(b, xor(t, t.ShiftRight(8)))))
			store(inRing(thread.Plus(twisterWords)), next)
			oldest.Increase(b.Int(twisterThreads))
			b.Barrier()
		}
		first := turn.MulAdd(b.Int(twisterBlocks*twisterThreads), b.GlobalThread()).Times(d.values())
		at := b.Param("output").Element(first, d.Data.Bytes())
		for i, value := range d.write(b, words) {
			at.At(i*d.Data.Bytes()).Store(d.Data, first.Less(b.Param("count")), emit.Number{Re: value})
		}
	})
	eachWord(func(word emit.Value) { store(state.Element(word, 4).At(0), load(inRing(word))) })
}
