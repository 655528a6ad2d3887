package wire

import (
	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Origin says whose access something is, and so where its reply goes.
type Origin struct {
	_      struct{} `cbor:",toarray"`
	Tag    uint32   // the core's own name for it
	PC     isa.PC
	Core   uint16
	Warp   uint16 // its slot in the core
	Kernel uint8  // its slot in the engine
	Kind   isa.AccessKind
}

// Packet is a request for one sector, or the reply.
type Packet struct {
	_       struct{} `cbor:",toarray"`
	ReadyAt int64
	Address uint64 // within the slice
	Bytes   uint32 // a bit for each byte of the sector that is written
	To      uint16 // the slice or the core
	HasData bool
	Origin  Origin
}

// Common is what all the parts of a model share.
type Common struct {
	Now    int64
	Agenda Agenda
	Trace  trace.Tracer
	// Counters is indexed by Origin.Kernel.
	Counters []stats.Counters
}
