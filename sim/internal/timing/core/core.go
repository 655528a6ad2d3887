// Package core models a streaming multiprocessor.
//
// An instruction is executed when it issues, and the model then only works out when
// its results are ready. For arithmetic that is known at once, from when its register
// banks and its unit are next free; so a warp sleeps until the very cycle in which it
// can issue again, and no pipeline is ever stepped.
package core

import "github.com/warpsim/warpsim/sim/internal/timing/wire"

// Core is one core.
type Core struct {
	FetchAt wire.Time
	issued  int64
	chip    *Chip
	id      int
	inbox   *wire.Queue[wire.Packet[wire.Reply]]
	Warps   []warp

	LoadStore loadStore
	SubCores  []subCore
	Blocks    []block
	Tenancy   tenancy
}
