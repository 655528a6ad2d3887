package hash

import "github.com/warpsim/warpsim/sim/internal/timing/policy"

func init() { Hashes.Register("linear", func(*policy.Setup, int) Hash { return &linear{} }) }

// linear is the address modulo the number of buckets. A stride that shares a factor with it uses only some.
type linear struct{}

func (*linear) Rotation(uint64) uint32 { return 0 }
