package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
//
// The snapshot must come straight from a device, which may go on meanwhile, as may Put, Get and Size.
// syncs make durable whatever else the header refers to.
func (s *Store) Save(header Header, snapshot *sim.Snapshot, threads int, syncs ...func() error) (int, error) {
	queue, fresh := snapshot.Memory.(sim.ChunkQueue)
	if !fresh {
		return 0, errors.New("only a snapshot that a device has just made can be saved")
	}
	defer queue.Release()
	numbers, err := s.Numbers()
	if err != nil {
		return 0, err
	}
	c := &Checkpoint{Header: header, Device: *snapshot}
	c.Number = slices.Max(append(numbers, 0)) + 1
	if err := s.saveModules(c); err != nil {
		return 0, err
	}
	if err = s.saveMemory(c, queue, threads); err == nil {
		err = errors.Join(s.seal(transient), s.Flush())
	}
	if err != nil {
		return 0, errors.Join(err, s.abandon(transient))
	}
	s.remember(c)
	for _, sync := range syncs {
		if err := sync(); err != nil {
			return 0, err
		}
	}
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

func (s *Store) saveMemory(c *Checkpoint, queue sim.ChunkQueue, threads int) error {
	chunks := c.Device.Chunks
	c.Memory = make([]savedChunk, len(chunks))
	// What has not changed is let go first, so that the device keeps no copy of it.
	for i, chunk := range chunks {
		c.Memory[i].Address = chunk.Address
		if hash, known := s.saved[chunk]; known && s.holds(transient, hash) {
			c.Memory[i].Hash = hash
			queue.Skip(i)
		}
	}
	var writers errgroup.Group
	for range min(max(threads, 1), len(chunks)) {
		writers.Go(func() error {
			buffer := make([]byte, sim.ChunkSize)
			for i, more := queue.Next(); more; i, more = queue.Next() {
				if err := queue.ReadChunk(i, buffer); err != nil {
					return err
				}
				c.Memory[i].Hash = hashOf(buffer)
				if err := s.putBlob(transient, c.Memory[i].Hash, buffer); err != nil {
					return err
				}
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
	c.Device.Memory = storedMemory{s, c.Memory}
	return c, nil
}

type storedMemory struct {
	store  *Store
	chunks []savedChunk
}

func (m storedMemory) ReadChunk(i int, into []byte) error {
	return m.store.getBlob(m.chunks[i].Hash, into)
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
