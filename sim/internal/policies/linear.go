package policies

import "github.com/warpsim/warpsim/sim/model"

func init() {
	model.RegisterHash("linear", func(model.Setup, int) model.Hash { return &linear{} })
}

// linear is the address modulo the number of buckets. A stride that shares a factor with that number uses only some.
type linear struct{}

func (*linear) Rotation(uint64) uint32 { return 0 }
