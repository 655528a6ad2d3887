package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/zeebo/blake3"

	"github.com/warpsim/warpsim/sim/internal/isa"
	"github.com/warpsim/warpsim/sim/internal/memory"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/simt"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// ChunkSize is the size of a Chunk.
const ChunkSize = memory.ChunkSize

// Chunk is a piece of device memory that has been written. While its Version stays the same, so do its bytes.
type Chunk = memory.Chunk

// Snapshot is the whole state of a device. All but Timing is architectural: it is in
// PTX's terms, and can be restored on another GPU, in either mode.
type Snapshot struct {
	Progress    Progress        `cbor:"progress"`
	Allocations []Allocation    `cbor:"allocations"`
	Launches    []SavedLaunch   `cbor:"launches"` // those that have not finished
	History     history         `cbor:"history"`
	Driver      isa.Driver      `cbor:"driver"`
	Timing      *TimingSnapshot `cbor:"timing,omitempty"`

	// The bulk is left to whoever stores a snapshot.
	Modules []SavedModule `cbor:"-"`
	Chunks  []Chunk       `cbor:"-"`
	Memory  ChunkReader   `cbor:"-"`
}

// ChunkReader has the bytes of a snapshot's chunks. It may be used from several goroutines.
type ChunkReader interface {
	// ReadChunk copies out Chunks[i]. A device's snapshot gives each chunk only once.
	ReadChunk(i int, into []byte) error
}

// ChunkQueue is the Memory of a snapshot that a device has made. The device may go on
// while it is read: it keeps a copy of each chunk that it changes before that has been
// read, and waits when there are too many. So read or Skip every chunk that Next gives,
// or call Release. The device's next Snapshot or Close does that too.
type ChunkQueue interface {
	ChunkReader
	// Next returns a chunk that nobody has been given yet, first those for which copies are kept.
	Next() (i int, ok bool)
	Skip(i int)
	Release()
}

// SavedModule is a loaded module.
type SavedModule struct {
	Name      string            `cbor:"name"`
	Variables map[string]uint64 `cbor:"variables"` // their addresses
	Text      string            `cbor:"-"`
}

// SavedLaunch is a launch that is queued or, if it has a State, in flight.
type SavedLaunch struct {
	queued
	State *simt.SavedGrid `cbor:"state,omitempty"`
	// Measured is there if it is being timed. It has all its timed statistics, for a restore that cannot use Timing.
	Measured  *timedPart         `cbor:"measured,omitempty"`
	Sightings *profile.Sightings `cbor:"sightings,omitempty"`
}

// TimingSnapshot is the state of the timing model. Its layout belongs to one version of the model.
type TimingSnapshot struct {
	Model int             `cbor:"model"`
	GPU   [32]byte        `cbor:"gpu"` // a hash of the config
	State cbor.RawMessage `cbor:"state"`
}

func (d *Device) configHash() ([32]byte, error) {
	gpu := d.gpu
	gpu.Name, gpu.Source = "", ""
	text, err := json.Marshal(gpu)
	return blake3.Sum256(text), err
}

// Snapshot saves the device, without disturbing it. The snapshot's Memory is a ChunkQueue.
func (d *Device) Snapshot() (*Snapshot, error) {
	if d.failure != nil {
		return nil, fmt.Errorf("%w: %w", errDeviceFailed, d.failure)
	}
	s := &Snapshot{Progress: d.Progress(), Allocations: slices.Clone(d.memory.Allocations()), History: d.history.clone(), Driver: d.driver.Clone()}
	s.History.Cycles = d.engineCycle()
	for _, m := range d.modules {
		s.Modules = append(s.Modules, SavedModule{Name: m.syntax.Name, Variables: maps.Clone(m.variables), Text: m.text})
	}
	for _, l := range d.queue {
		saved := SavedLaunch{queued: l.queued}
		saved.After = slices.Clone(l.After)
		if l.timed != nil {
			saved.State, saved.Measured = l.grid.Save(d.engine.Blocks(l.timed)), new(d.timedSoFar(l, d.measuredNow(l)))
		} else if l.grid != nil {
			saved.State = l.grid.Save(nil)
		}
		if l.profile != nil {
			saved.Sightings = l.profile.Sightings()
		}
		s.Launches = append(s.Launches, saved)
	}
	if d.engine != nil {
		hash, hashErr := d.configHash()
		state, err := d.engine.Save()
		if err = errors.Join(hashErr, err); err != nil {
			return nil, err
		}
		s.Timing = &TimingSnapshot{Model: timing.ModelVersion, GPU: hash, State: state}
	}
	frozen := d.memory.Freeze()
	s.Chunks, s.Memory = frozen.Chunks(), frozen
	return s, nil
}
