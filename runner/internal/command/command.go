// Package command is the stream of device commands that every workload becomes.
// A job, a live program and a recording are all a Source of it.
package command

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/sim"
)

// MaxTransfer is the most bytes that one Write or Read moves, so that no copy needs much memory.
const MaxTransfer = 16 * sim.ChunkSize

// Op is a kind of command. The names are part of the journal's format.
type Op string

// The commands, with the fields that they use and, after an arrow, those of their replies.
const (
	LoadModule   Op = "load_module"   // Name, Bytes -> Module
	FindVariable Op = "find_variable" // Module, Name -> Address, Size
	Allocate     Op = "allocate"      // Size, Name -> Address
	Free         Op = "free"          // Address
	Write        Op = "write"         // Address, Bytes, Stream
	Read         Op = "read"          // Address, Size, Stream -> Bytes
	Fill         Op = "fill"          // Address, Size, Value, Stream
	Copy         Op = "copy"          // Address, From, Size, Stream
	Launch       Op = "launch"        // Launch
	RecordEvent  Op = "record_event"  // Event, Stream
	WaitEvent    Op = "wait_event"    // Event, Stream
	SyncEvent    Op = "sync_event"    // Event
	EventTime    Op = "event_time"    // Event -> Nanoseconds
	ForgetEvent  Op = "forget_event"  // Event
	SyncStream   Op = "sync_stream"   // Stream
	Sync         Op = "sync"
	Describe     Op = "describe"    // -> Properties
	MemoryInfo   Op = "memory_info" // -> Size that is free
	HostTime     Op = "host_time"   // Nanoseconds -> Nanoseconds: the same, or on a resume those of the first time
	SetMark      Op = "mark"        // Mark
	End          Op = "end"         // Status
)

// Command is a request to the device.
type Command struct {
	Op      Op          `cbor:"op"`
	Name    string      `cbor:"name,omitempty"`
	Module  int         `cbor:"module,omitempty"`
	Address uint64      `cbor:"address,omitempty"`
	From    uint64      `cbor:"from,omitempty"`
	Size    uint64      `cbor:"size,omitempty"`
	Value   byte        `cbor:"value,omitempty"`
	Event   int         `cbor:"event,omitempty"`
	Status  int         `cbor:"status,omitempty"`
	Stream  sim.Stream  `cbor:"stream,omitzero"`
	Launch  *sim.Launch `cbor:"launch,omitempty"`
	Mark    *Mark       `cbor:"mark,omitempty"`
	// Data names Bytes in the store. A source sets one or the other.
	Data *checkpoint.Data `cbor:"data,omitempty"`

	// Bytes is what to write or load, or the place for what is read; a Read may leave it nil.
	Bytes []byte `cbor:"-"`
	// Nanoseconds is the host's clock. It differs every time, so only the reply keeps it.
	Nanoseconds int64 `cbor:"-"`
	// Structs are the ranges of a launch's parameters that may hold padding.
	Structs []sim.Param `cbor:"-"`
}

// Mark is where a part of the program that it has named begins or ends. It does not wait for the device.
type Mark struct {
	Kind   MarkKind `cbor:"kind"`
	Begins bool     `cbor:"begins,omitempty"`
	Name   string   `cbor:"name,omitempty"` // of a range
}

// MarkKind is how the program made a Mark.
type MarkKind string

// The kinds of Mark.
const (
	ProfilerMark MarkKind = "profiler" // cudaProfilerStart or cudaProfilerStop
	RangeMark    MarkKind = "range"    // NVTX
)

// Refusal is the kind of mistake for which the device refused a command.
type Refusal string

// The refusals.
const (
	BadArgument Refusal = "bad_argument"
	BadPTX      Refusal = "bad_ptx"
	BadGeometry Refusal = "bad_geometry"
	DoesNotFit  Refusal = "does_not_fit"
	OutOfMemory Refusal = "out_of_memory"
)

// RefusalOf classifies an error of the device. It returns "" if that was no refusal.
func RefusalOf(err error) Refusal {
	for _, kind := range []struct {
		cause   error
		refusal Refusal
	}{
		{sim.ErrBadArgument, BadArgument}, {sim.ErrBadPTX, BadPTX}, {sim.ErrBadGeometry, BadGeometry},
		{sim.ErrDoesNotFit, DoesNotFit}, {sim.ErrOutOfMemory, OutOfMemory},
	} {
		if errors.Is(err, kind.cause) {
			return kind.refusal
		}
	}
	return ""
}

// Reply is the device's answer.
type Reply struct {
	Refusal     Refusal          `cbor:"refusal,omitempty"`
	Message     string           `cbor:"message,omitempty"`
	Module      int              `cbor:"module,omitempty"`
	Address     uint64           `cbor:"address,omitempty"`
	Size        uint64           `cbor:"size,omitempty"`
	Nanoseconds int64            `cbor:"nanoseconds,omitempty"`
	Output      []byte           `cbor:"output,omitempty"` // that kernels printed while the command waited
	Properties  *Properties      `cbor:"properties,omitempty"`
	Data        *checkpoint.Data `cbor:"data,omitempty"`
}

// Record is an entry of the journal.
type Record struct {
	Command Command `cbor:"command"`
	Reply   Reply   `cbor:"reply"`
}

// Device carries out commands. An error from it ends the run, and the source passes it on.
type Device interface {
	Do(*Command) (Reply, error)
	// Idle lets the run stop or checkpoint while the source is busy with something else.
	Idle() error
	// Warn shows the user a message, once.
	Warn(message string)
}

// Source gives a device its commands, always from the first. It returns the status with which it ended.
type Source interface {
	Drive(Device) (status int, err error)
}

// String describes a command for messages.
func (c *Command) String() string {
	switch {
	case c.Launch != nil:
		return fmt.Sprintf("a launch of %s with grid %v and block %v", c.Launch.Symbol, c.Launch.Grid, c.Launch.Block)
	case c.Op == Allocate:
		return fmt.Sprintf("an allocation of %d bytes", c.Size)
	case c.Op == Write && c.Data != nil:
		return fmt.Sprintf("a write of %d bytes at %#x", c.Data.Size, c.Address)
	case c.Address != 0 && c.Size != 0:
		return fmt.Sprintf("a %s of %d bytes at %#x", c.Op, c.Size, c.Address)
	case c.Op == End:
		return fmt.Sprintf("the program's end with status %d", c.Status)
	default:
		return fmt.Sprintf("the command %s", c.Op)
	}
}
