package sim

import (
	"github.com/warpsim/warpsim/sim/codec"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
	"github.com/warpsim/warpsim/sim/internal/frontend/trace/replay"
)

// savedDevice is the part of a snapshot that only this package reads.
type savedDevice struct {
	Variables []map[string]uint64 `cbor:"variables"` // their addresses, by module
	Launches  []savedLaunch       `cbor:"launches"`  // those that have not finished
	History   history             `cbor:"history"`
	Driver    exec.Driver         `cbor:"driver"`
	Timing    *savedTiming        `cbor:"timing,omitempty"`
	// Epoch has the writes of timed launches that have not reached memory yet.
	Epoch codec.Raw `cbor:"epoch,omitempty"`
}

// savedLaunch is a launch that is queued or, if it has a State or has been Replayed, in flight.
type savedLaunch struct {
	queued
	State    *simt.SavedGrid   `cbor:"state,omitempty"`
	Replayed *replay.SavedGrid `cbor:"replayed,omitempty"`
	// Measured is there if it is being timed. It has all its timed statistics, for a restore that cannot use Timing.
	Measured  *timedPart      `cbor:"measured,omitempty"`
	Sightings *savedSightings `cbor:"sightings,omitempty"`
}

// savedTiming is the state of the timing model. Its layout belongs to one version of the model.
type savedTiming struct {
	Model int       `cbor:"model"`
	GPU   [32]byte  `cbor:"gpu"` // a hash of the config
	State codec.Raw `cbor:"state"`
}

// encodedSnapshot is the device of docs/checkpoints.md.
type encodedSnapshot struct {
	Progress    Progress     `cbor:"progress"`
	Allocations []Allocation `cbor:"allocations"`
	savedDevice
}

// MarshalCBOR encodes all but the snapshot's bulk, as docs/checkpoints.md describes.
func (s *Snapshot) MarshalCBOR() ([]byte, error) {
	for _, l := range s.saved.Launches {
		l.State.Complete()
	}
	return codec.Marshal(encodedSnapshot{s.Progress, s.Allocations, s.saved})
}

// UnmarshalCBOR reads what MarshalCBOR wrote, in this release or an earlier one. The caller then puts the bulk back.
func (s *Snapshot) UnmarshalCBOR(data []byte) error {
	var e encodedSnapshot
	err := codec.Unmarshal(data, &e)
	*s = Snapshot{Progress: e.Progress, Allocations: e.Allocations, saved: e.savedDevice}
	return err
}
