package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/sim"
)

// Header is what a checkpoint says of itself and of its run.
type Header struct {
	_      struct{}
	Number int    `cbor:"number"`
	Reason string `cbor:"reason"`
	// Kept checkpoints are never pruned.
	Kept  bool   `cbor:"kept"`
	Build string `cbor:"build"`
	// Commands is how many of the journal's commands were complete.
	Commands int64 `cbor:"commands"`
	// Logs has the extent of each of the run's append-only files, by name.
	Logs map[string]Extent `cbor:"logs"`
	// LogCopies has the same bytes of some of those files again, in pieces that have been Put in the store.
	LogCopies map[string][]Data `cbor:"log_copies,omitempty"`
	// Spent are the points that had been reached.
	Spent []sim.Point `cbor:"spent"`
	// Host is nil unless the workload is a live program.
	Host *Host `cbor:"host,omitempty"`
}

// Extent is the start of an append-only file.
type Extent struct {
	_     struct{}
	Bytes int64  `cbor:"bytes"`
	CRC   uint32 `cbor:"crc32c"`
}

// Checkpoint is a saved device.
type Checkpoint struct {
	Header
	Device *sim.Snapshot

	modules []savedModule
	memory  []savedChunk
}

// manifest is the body of a checkpoint's document.
type manifest struct {
	Header
	Device  *sim.Snapshot `cbor:"device"`
	Modules []savedModule `cbor:"modules"`
	Memory  []savedChunk  `cbor:"memory"` // by address; the rest is zero
}

type savedModule struct {
	Name string `cbor:"name"`
	PTX  Data   `cbor:"ptx"`
}

type savedChunk struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	Hash    hash
}

func (s *Store) checkpointDir() string { return filepath.Join(s.dir, "checkpoints") }

func (s *Store) pathOf(number int) string {
	return filepath.Join(s.checkpointDir(), fmt.Sprintf("%06d.cbor", number))
}

// Numbers lists the checkpoints, oldest first.
func (s *Store) Numbers() ([]int, error) {
	names, err := s.files.List(s.checkpointDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(strings.TrimSuffix(name, ".cbor")); err == nil && filepath.Base(s.pathOf(n)) == name {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// Load reads a checkpoint. Its memory is read, and checked against its hashes, only when it is used.
func (s *Store) Load(number int) (*Checkpoint, error) {
	m := manifest{Device: &sim.Snapshot{}}
	if err := ReadDocument(s.files, s.pathOf(number), &m); err != nil {
		return nil, err
	}
	if m.Device == nil {
		return nil, fmt.Errorf("%s is damaged: it has no device", s.pathOf(number))
	}
	for _, module := range m.Modules {
		text, err := s.Get(module.PTX, nil)
		if err != nil {
			return nil, err
		}
		m.Device.Modules = append(m.Device.Modules, sim.Source{Name: module.Name, Text: string(text)})
	}
	for _, chunk := range m.Memory {
		m.Device.Chunks = append(m.Device.Chunks, sim.Chunk{Address: chunk.Address, Version: 1})
	}
	m.Device.ReadChunk = func(i int, into []byte) error { return s.getBlob(m.Memory[i].Hash, into) }
	return &Checkpoint{Header: m.Header, Device: m.Device, modules: m.Modules, memory: m.Memory}, nil
}

// CheckComplete reports memory of a checkpoint that the store does not have. It reads none.
func (s *Store) CheckComplete(c *Checkpoint) error {
	for name := range outlineOf(c).blobs() {
		if !s.holds(transient, name) {
			return s.missing(name)
		}
	}
	return nil
}

// Restore makes a device from one of the store's checkpoints. Later saves must be of
// that device, and cost only what has changed since.
func (s *Store) Restore(c *Checkpoint, gpu *sim.Config, o sim.Options) (*sim.Device, error) {
	d, err := sim.Restore(gpu, o, c.Device)
	if err == nil {
		s.remember(c)
	}
	return d, err
}

// ReadMemory copies out device memory, from inside one of Device.Allocations.
func (c *Checkpoint) ReadMemory(address uint64, into []byte) error {
	if !slices.ContainsFunc(c.Device.Allocations, func(a sim.Allocation) bool { return a.Holds(address, uint64(len(into))) }) {
		return fmt.Errorf("%w: the %d bytes at %#x are not inside one allocation", sim.ErrBadArgument, len(into), address)
	}
	chunk := make([]byte, sim.ChunkSize)
	for len(into) > 0 {
		offset := address % sim.ChunkSize
		i, written := slices.BinarySearchFunc(c.memory, address-offset, func(c savedChunk, start uint64) int { return cmp.Compare(c.Address, start) })
		if !written {
			clear(chunk)
		} else if err := c.Device.ReadChunk(i, chunk); err != nil {
			return err
		}
		n := copy(into, chunk[offset:])
		address, into = address+uint64(n), into[n:]
	}
	return nil
}
