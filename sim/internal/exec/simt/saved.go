package simt

import "github.com/warpsim/warpsim/sim/internal/exec"

// These types describe a launch in flight in PTX's own terms, so that they
// mean the same after any change to lowering, and under either engine.

// SavedGrid is the progress of a launch.
type SavedGrid struct {
	NextBlock   int64        `cbor:"next_block"` // those below it that are not in Blocks have finished
	RoundEnd    int64        `cbor:"round_end"`
	StartClock  uint64       `cbor:"start_clock"`
	Blocks      []SavedBlock `cbor:"blocks"`
	IdleRounds  int64        `cbor:"idle_rounds,omitempty"`
	AllResident bool         `cbor:"all_resident,omitempty"`
	// Counts has the executions so far of each instruction, by function.
	Counts map[string][]exec.Count `cbor:"counts"`

	complete func() // or nil
}

// SavedBlock is a block in flight.
type SavedBlock struct {
	Index    int64           `cbor:"index"`
	Shared   []byte          `cbor:"shared"`
	Local    []byte          `cbor:"local"` // each thread's in turn
	Barriers map[int]barrier `cbor:"barriers,omitempty"`
	Warps    []SavedWarp     `cbor:"warps"`
	Yielded  uint32          `cbor:"yielded"`
	Budget   int64           `cbor:"budget"`
	Executed int64           `cbor:"executed"`

	ClusterBarrier clusterBarrier `cbor:"cluster_barrier,omitzero"`
	// HasTurn says that the functional engine runs it before the others of its cluster.
	HasTurn bool `cbor:"has_turn,omitempty"`
}

// SavedWarp is a warp. One that has finished has no stack.
type SavedWarp struct {
	Stack     []SavedEntry `cbor:"stack"` // bottom first
	PollScore uint16       `cbor:"impatience,omitempty"`
	// Registers has the live registers, by function.
	Registers map[string][]SavedRegister `cbor:"registers,omitempty"`
}

// SavedEntry is a level of a SIMT stack. Its PCs count instructions from the start of the function.
type SavedEntry struct {
	Mask       uint32 `cbor:"mask"`
	Function   string `cbor:"function"`
	PC         int32  `cbor:"pc"`
	Reconverge int32  `cbor:"reconverge"` // -1 for none
	CallDepth  uint16 `cbor:"call_depth"`
	Type       string `cbor:"type"`           // normal, call or joined
	Wait       string `cbor:"wait,omitempty"` // barrier or lanes
	DivergedAt uint64 `cbor:"diverged_at"`
}

// SavedRegister is a register's value in the lanes where it is live.
type SavedRegister struct {
	Name  string `cbor:"name"`
	Lanes uint32 `cbor:"lanes"`
	// Values has one for each of those lanes, lowest first, or just one if they all agree.
	Values []uint64 `cbor:"values"`
}

var (
	kindNames = [...]string{Normal: "normal", Call: "call", Joined: "joined"}
	waitNames = [...]string{Running: "", AtBarrier: "barrier", ForLanes: "lanes"}
)
