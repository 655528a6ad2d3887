package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterHash("scrambled", func(_ model.Setup, buckets int) model.Hash { return &scrambled{uint64(buckets)} })
}

// scrambled is Fibonacci hashing of the row, which spreads any stride nearly evenly.
// It stands for the undisclosed XOR networks of real GPUs.
type scrambled struct{ buckets uint64 }

func (s *scrambled) Rotation(row uint64) uint32 {
	const golden = 0x9e3779b97f4a7c15
	fraction := row * golden >> 32
	return uint32(fraction * s.buckets >> 32)
}
