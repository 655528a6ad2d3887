package random

import (
	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// xorwow is Marsaglia's (2003): five words of an xorshift generator, and a sixth that counts and is added to its output.
// Each lane starts 2^67 steps after the one before.
type xorwow struct{}

const (
	xorwowLanes     = 4096
	xorwowIncrement = 362437
	laneDistanceLog = 67
)

func (xorwow) name() string    { return "xorwow" }
func (xorwow) lanes() int      { return xorwowLanes }
func (xorwow) stateWords() int { return 6 }

// shifter is the part of the state that is linear over GF(2).
type shifter [5]uint32

func (s shifter) next() shifter {
	t := s[0] ^ s[0]>>2
	return shifter{s[1], s[2], s[3], s[4], s[4] ^ s[4]<<4 ^ t ^ t<<1}
}

// jump is some number of steps as a matrix: where each single bit of the state leads.
type jump [5 * 32]shifter

func (j *jump) apply(s shifter) (result shifter) {
	for bit := range j {
		if s[bit/32]>>(bit%32)&1 != 0 {
			for i, word := range j[bit] {
				result[i] ^= word
			}
		}
	}
	return result
}

func (j *jump) twice() *jump {
	var result jump
	for bit := range j {
		result[bit] = j.apply(j[bit])
	}
	return &result
}

func oneStep() *jump {
	var j jump
	for bit := range j {
		j[bit][bit/32] = 1 << (bit % 32)
		j[bit] = j[bit].next()
	}
	return &j
}

func (xorwow) start(seed, offset uint64) (states []uint32) {
	// Marsaglia's first state is mixed with the seed by the constants of curand_init.
	low, high := 1099087573*(uint32(seed)^0xaad26b49), 2591861531*(uint32(seed>>32)^0xf7dcefdd)
	s, counter := shifter{123456789 + low, 362436069 ^ low, 521288629 + high, 88675123 ^ high, 5783321 + low}, 6615241+low+high
	steps, j := offset/xorwowLanes, oneStep()
	for bit := range laneDistanceLog {
		if steps>>bit&1 != 0 {
			s = j.apply(s)
		}
		j = j.twice()
	}
	for lane := range uint64(xorwowLanes) {
		own, turns := s, turnsOf(lane, xorwowLanes, offset)
		if turns > steps {
			own = own.next()
		}
		states = append(append(states, own[:]...), counter+xorwowIncrement*uint32(turns))
		s = j.apply(s)
	}
	return states
}

func (xorwow) draw(_ uint64, _ int, state []uint32, count int) (words []uint32) {
	for range count {
		s := shifter(state).next()
		copy(state, s[:])
		state[5] += xorwowIncrement
		words = append(words, s[4]+state[5])
	}
	return words
}

func (xorwow) writeDraw(b *emit.Builder, _ emit.Value, state emit.Vector, count int) (words emit.Vector) {
	for range count {
		t := xor(state[0], state[0].ShiftRight(2))
		last := xor(state[4], state[4].Bitwise("shl", b.Int(4)), t, t.Bitwise("shl", b.Int(1)))
		for i := range 4 {
			state[i].Set(state[i+1])
		}
		state[4].Set(last)
		state[5].Increase(b.Int(xorwowIncrement))
		words = append(words, last.Add(state[5]))
	}
	return words
}
