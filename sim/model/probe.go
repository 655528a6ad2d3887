package model

import "github.com/warpsim/warpsim/sim/internal/mechanism/registry"

// A probe watches an SM or a memory partition. Any mechanism, and any Shared state, that has the method of one of these
// interfaces is told of those events in its own SM or partition. What it is passed is valid only during the call.

// Issue is an instruction that a warp issues.
type Issue struct {
	_     struct{}
	Cycle int64
	// The rest is as in an Access.
	Launch int32
	PC     int32
	SM     uint16
	Warp   uint16
}

// IssueProbe sees every issue.
type IssueProbe interface {
	Issued(issue *Issue)
}

// AccessProbe sees every access that a cache accepts, during warming too.
type AccessProbe interface {
	Accessed(level Level, access *Access, outcome Outcome)
}

// FillProbe sees sectors arrive in a cache. The access has their address, and is otherwise the first that missed in the line.
type FillProbe interface {
	Filled(level Level, access *Access)
}

// EvictionProbe sees every line that an access displaces.
type EvictionProbe interface {
	Evicted(level Level, line Line, by *Access)
}

// Probe is a mechanism that only watches: it has the method of at least one of the interfaces above. The key probe names it.
type Probe any

// Place is where a probe is built.
type Place uint8

// The places. A partition is a DRAM channel with its L2 slices.
const (
	InSM Place = iota
	InPartition
)

// RegisterProbe adds a probe.
func RegisterProbe(name string, build func(Setup, Place) Probe) { registry.Add(name, build) }
