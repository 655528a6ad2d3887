package exec

import "github.com/warpsim/warpsim/sim/internal/exec/lanes"

// Control instructions have no steps of their own; package simt acts on their Flow.

// Barriers is how many named barriers a block has.
const Barriers = 16

// BarrierKind is what a warp does at a barrier.
type BarrierKind uint8

// The kinds of barrier.
const (
	Sync BarrierKind = iota
	Arrive
	CountTrue
	AllTrue
	AnyTrue
	// WarpgroupSync waits for the four warps that share a wgmma.
	WarpgroupSync
	ClusterArrive
	ClusterWait
)

// Reduces reports whether the barrier also reduces a predicate over the arriving threads.
func (k BarrierKind) Reduces() bool { return k >= CountTrue && k <= AnyTrue }

// WarpgroupWarps is the size of a warpgroup.
const WarpgroupWarps = 4

// Barrier holds the operands of a barrier instruction.
type Barrier struct {
	Kind              BarrierKind
	Plain             bool      // it is bar.sync 0, for the whole block
	ID, Threads       lanes.Ref // Threads is 0 for the whole block
	Predicate, Result lanes.Ref
}

// Table holds the operands of brx.idx.
type Table struct {
	Index   lanes.Ref
	Targets []PC
}

// Targets lists where an instruction can jump to within its function.
func (in *Inst) Targets() []PC {
	switch in.Flow {
	case Branch:
		return []PC{in.Target}
	case Switch:
		return in.Table.Targets
	default:
		return nil
	}
}
