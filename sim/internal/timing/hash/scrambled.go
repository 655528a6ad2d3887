package hash

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

func init() {
	Hashes.Register("scrambled", func(_ *policy.Setup, buckets int) Hash { return &scrambled{buckets: uint64(buckets)} })
}

// scrambled is Fibonacci hashing of the row, which spreads any stride nearly evenly.
// It stands for the undisclosed XOR networks of real GPUs.
type scrambled struct{ buckets uint64 }

func (s *scrambled) Rotation(row uint64) uint32 {
	const golden = 0x9e3779b97f4a7c15
	return uint32(row * golden >> 32 * s.buckets >> 32)
}
