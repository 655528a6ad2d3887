package wire

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/stats"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

// Origin says whose access something is.
type Origin struct {
	_      struct{} `cbor:",toarray"`
	PC     exec.PC
	Core   uint16
	Warp   uint16 // its slot in the core
	Kernel uint8  // its slot in the engine
	Kind   exec.AccessKind
}

// Ticket is all that it takes to answer an access. It is one word, since many thousands are in flight.
type Ticket uint64

// NewTicket joins the name that a core has for an access with the rest.
func NewTicket(tag uint32, core uint16, kind exec.AccessKind) Ticket {
	return Ticket(tag) | Ticket(core)<<32 | Ticket(kind)<<48
}

// Tag is the core's own name for the access.
func (t Ticket) Tag() uint32 { return uint32(t) }

// Core is whose access it is.
func (t Ticket) Core() uint16 { return uint16(t >> 32) }

// Kind is what the access does.
func (t Ticket) Kind() exec.AccessKind { return exec.AccessKind(t >> 48) }

// Packet is a Request for one sector, or the Reply.
type Packet[Body Request | Reply] struct {
	_       struct{} `cbor:",toarray"`
	Body    Body
	ReadyAt int64
	Tag     uint32
	To      uint16 // the slice or the core
	Kind    exec.AccessKind
}

// Request is what a packet carries to L2.
type Request struct {
	_       struct{} `cbor:",toarray"`
	Address uint64   // within the slice
	Bytes   uint32   // a bit for each byte of the sector that is written
	Origin  Origin
}

// Reply is what a packet carries back: nothing, since the model moves no data.
type Reply struct{}

// Common is what all the parts of a model share.
type Common struct {
	Now    int64
	Agenda *Agenda
	Trace  trace.Tracer
	// Counters is indexed by Origin.Kernel.
	Counters []stats.Counters
}
