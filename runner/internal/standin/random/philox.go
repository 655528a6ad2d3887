package random

import (
	mathbits "math/bits"

	"github.com/warpsim/warpsim/runner/internal/standin/emit"
)

// philox is Philox4x32-10 (Salmon and others, 2011). It enciphers a counter, whose upper half is the lane, with the seed
// for a key. A lane's state is the lower half.
type philox struct{}

const (
	philoxLanes  = 1 << 16
	philoxGroup  = 4
	philoxRounds = 10

	philoxFactor0, philoxFactor1 = 0xD2511F53, 0xCD9E8D57
	philoxBump0, philoxBump1     = 0x9E3779B9, 0xBB67AE85
)

func (philox) name() string    { return "philox" }
func (philox) lanes() int      { return philoxLanes }
func (philox) stateWords() int { return 2 }

func (philox) start(_, offset uint64) (states []uint32) {
	for lane := range uint64(philoxLanes) {
		turns := turnsOf(lane, philoxLanes, offset/philoxGroup)
		states = append(states, uint32(turns), uint32(turns>>32))
	}
	return states
}

// turnsOf is how many of the first so many turns were a lane's.
func turnsOf(lane, lanes, turns uint64) uint64 {
	if lane < turns%lanes {
		return turns/lanes + 1
	}
	return turns / lanes
}

func (philox) draw(seed uint64, lane int, state []uint32, count int) (words []uint32) {
	for len(words) < count {
		block, key := [4]uint32{state[0], state[1], uint32(lane), 0}, [2]uint32{uint32(seed), uint32(seed >> 32)}
		for range philoxRounds {
			high0, low0 := mathbits.Mul32(block[0], philoxFactor0)
			high1, low1 := mathbits.Mul32(block[2], philoxFactor1)
			block = [4]uint32{high1 ^ block[1] ^ key[0], low1, high0 ^ block[3] ^ key[1], low0}
			key = [2]uint32{key[0] + philoxBump0, key[1] + philoxBump1}
		}
		words = append(words, block[:]...)
		var carry uint32
		state[0], carry = mathbits.Add32(state[0], 1, 0)
		state[1] += carry
	}
	return words
}

func (philox) writeDraw(b *emit.Builder, lane emit.Value, state emit.Vector, count int) (words emit.Vector) {
	multiply := func(x emit.Value, factor int) (high, low emit.Value) {
		return b.Result(emit.S32, "mul.hi.u32", x, b.Int(factor)), b.Result(emit.S32, "mul.lo.u32", x, b.Int(factor))
	}
	for len(words) < count {
		block, key := emit.Vector{state[0], state[1], lane, b.Int(0)}, b.Registers(emit.S32, 2)
		b.Op("mov.b64", key, b.Param("seed"))
		for range philoxRounds {
			high0, low0 := multiply(block[0], philoxFactor0)
			high1, low1 := multiply(block[2], philoxFactor1)
			block = emit.Vector{xor(high1, block[1], key[0]), low1, xor(high0, block[3], key[1]), low0}
			key = emit.Vector{key[0].Add(b.Int(philoxBump0)), key[1].Add(b.Int(philoxBump1))}
		}
		words = append(words, block...)
		b.Op("add.cc.u32", state[0], state[0], b.Int(1))
		b.Op("addc.u32", state[1], state[1], b.Int(0))
	}
	return words
}

func xor(first emit.Value, others ...emit.Value) emit.Value {
	for _, other := range others {
		first = first.Bitwise("xor", other)
	}
	return first
}
