package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/warpsim/warpsim/sim"
)

// Header is what a checkpoint says of itself and of its run.
type Header struct {
	Number int    `cbor:"number"`
	Reason string `cbor:"reason"`
	// Kept checkpoints are never pruned.
	Kept  bool   `cbor:"kept"`
	Build string `cbor:"build"`
	// Commands is how many of the journal's commands were complete.
	Commands int64 `cbor:"commands"`
	// Logs has the extent of each of the run's append-only files, by name.
	Logs map[string]Extent `cbor:"logs"`
	// Spent are the points that had been reached.
	Spent []sim.Point `cbor:"spent"`
}

// Extent is the start of an append-only file.
type Extent struct {
	Bytes int64  `cbor:"bytes"`
	CRC   uint32 `cbor:"crc32c"`
}

// Checkpoint is a saved device.
type Checkpoint struct {
	Header
	Device  sim.Snapshot  `cbor:"device"`
	Modules []savedModule `cbor:"modules"`
	Memory  []savedChunk  `cbor:"memory"` // by address; the rest is zero
}

type savedModule struct {
	sim.SavedModule
	PTX Data `cbor:"ptx"`
}

type savedChunk struct {
	_       struct{} `cbor:",toarray"`
	Address uint64
	Hash    Hash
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

// Save writes a checkpoint, on up to so many threads, and returns its number. Only
// memory that has changed since the last one is read, and only new blobs are written.
func (s *Store) Save(header Header, snapshot *sim.Snapshot, threads int) (int, error) {
	numbers, err := s.Numbers()
	if err != nil {
		return 0, err
	}
	c := &Checkpoint{Header: header, Device: *snapshot}
	c.Number = slices.Max(append(numbers, 0)) + 1
	if err := s.saveModules(c); err != nil {
		return 0, err
	}
	if err := s.Flush(); err != nil {
		return 0, err
	}
	if err = s.saveMemory(c, threads); err == nil {
		err = s.seal(transient)
	}
	if err != nil {
		return 0, errors.Join(err, s.abandon(transient))
	}
	s.remember(c)
	return c.Number, s.Adopt(c)
}

// Adopt writes the document of a checkpoint whose data the store already has.
func (s *Store) Adopt(c *Checkpoint) error {
	if err := s.files.MkdirAll(s.checkpointDir()); err != nil {
		return err
	}
	if err := s.files.SyncDir(s.dir); err != nil { // for the two directories themselves
		return err
	}
	s.outlines[c.Number] = &outline{Kept: c.Kept, Memory: c.Memory}
	return WriteDocument(s.files, s.pathOf(c.Number), c)
}

func (s *Store) saveModules(c *Checkpoint) error {
	for i, m := range c.Device.Modules {
		if i == len(s.texts) {
			text, err := s.Put([]byte(m.Text))
			if err != nil {
				return err
			}
			s.texts = append(s.texts, text)
		}
		c.Modules = append(c.Modules, savedModule{m, s.texts[i]})
	}
	return nil
}

func (s *Store) saveMemory(c *Checkpoint, threads int) error {
	chunks := c.Device.Chunks
	c.Memory = make([]savedChunk, len(chunks))
	var writers errgroup.Group
	var next atomic.Int64
	for range min(max(threads, 1), len(chunks)) {
		writers.Go(func() error {
			buffer := make([]byte, sim.ChunkSize)
			for i := int(next.Add(1)) - 1; i < len(chunks); i = int(next.Add(1)) - 1 {
				hash, known := s.saved[chunks[i]]
				if !known || !s.holds(transient, hash) {
					if err := c.Device.ReadChunk(i, buffer); err != nil {
						return err
					}
					hash = hashOf(buffer)
					if err := s.putBlob(transient, hash, buffer); err != nil {
						return err
					}
				}
				c.Memory[i] = savedChunk{Address: chunks[i].Address, Hash: hash}
			}
			return nil
		})
	}
	return writers.Wait()
}

func (s *Store) remember(c *Checkpoint) {
	s.saved = make(map[sim.Chunk]Hash, len(c.Memory))
	for i, chunk := range c.Device.Chunks {
		s.saved[chunk] = c.Memory[i].Hash
	}
}

// Load reads a checkpoint. Its memory is read, and checked, when its Device is restored.
func (s *Store) Load(number int) (*Checkpoint, error) {
	c := &Checkpoint{}
	if err := ReadDocument(s.files, s.pathOf(number), c); err != nil {
		return nil, err
	}
	for _, m := range c.Modules {
		text, err := s.Get(m.PTX, nil)
		if err != nil {
			return nil, err
		}
		m.Text = string(text)
		c.Device.Modules = append(c.Device.Modules, m.SavedModule)
	}
	for _, chunk := range c.Memory {
		c.Device.Chunks = append(c.Device.Chunks, sim.Chunk{Address: chunk.Address, Version: 1})
	}
	c.Device.ReadChunk = func(i int, into []byte) error { return s.getBlob(c.Memory[i].Hash, into) }
	return c, nil
}

// Restore makes a device from one of the store's checkpoints. Later saves must be of
// that device, and cost only what has changed since.
func (s *Store) Restore(c *Checkpoint, gpu *sim.Config, o sim.Options) (*sim.Device, error) {
	d, err := sim.Restore(gpu, o, &c.Device)
	if err == nil {
		s.remember(c)
	}
	return d, err
}

// CheckComplete reports memory of a checkpoint that is not in the store's index.
func (s *Store) CheckComplete(c *Checkpoint) error {
	for _, chunk := range c.Memory {
		if !s.holds(transient, chunk.Hash) {
			return s.missing(chunk.Hash)
		}
	}
	return nil
}
