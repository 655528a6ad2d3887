package checkpoint

import (
	"errors"
	"slices"

	"github.com/warpsim/warpsim/sim"
)

// SaveOptions are the choices for Save.
type SaveOptions struct {
	_ struct{}
	// Threads hash and compress memory; 0 means one.
	Threads int
	// Sync, if not nil, makes durable whatever else the header refers to. It is called before the checkpoint appears.
	Sync func() error
}

// Save writes a checkpoint, and returns the number that it has given it. Only memory
// that has changed since the last one is read, and only new blobs are written.
//
// The snapshot must come straight from a device, and all of a store's from the same one.
// That may go on meanwhile, as may Put, Get and Size.
func (s *Store) Save(header Header, snapshot *sim.Snapshot, o SaveOptions) (number int, err error) {
	defer snapshot.Release()
	defer func() {
		if err == nil && !header.NeedsReplay() {
			err = s.abandon(superseded)
		}
	}()
	numbers, err := s.Numbers()
	if err != nil {
		return 0, err
	}
	c := &Checkpoint{Header: header, Device: snapshot}
	c.Number = slices.Max(append(numbers, 0)) + 1
	if err := s.saveModules(c); err != nil {
		return 0, err
	}
	err = s.saveMemory(c, o.Threads)
	if err == nil {
		err = errors.Join(s.seal(transient), s.Flush())
	}
	if err == nil && header.NeedsReplay() {
		err = errors.Join(s.seal(superseded), s.seal(forReplay), s.lost)
	}
	if err != nil {
		return 0, errors.Join(err, s.abandon(transient))
	}
	s.remember(c)
	if o.Sync != nil {
		if err := o.Sync(); err != nil {
			return 0, err
		}
	}
	return c.Number, s.writeManifest(c)
}

// writeManifest makes a checkpoint appear whose data is durable.
func (s *Store) writeManifest(c *Checkpoint) error {
	if err := s.files.MkdirAll(s.checkpointDir()); err != nil {
		return err
	}
	if err := s.files.SyncDir(s.dir); err != nil { // for the two directories themselves
		return err
	}
	s.outlines[c.Number] = outlineOf(c)
	return WriteDocument(s.files, s.pathOf(c.Number), manifest{c.Header, c.Device, c.modules, c.memory})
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
		c.modules = append(c.modules, savedModule{m.Name, s.texts[i]})
	}
	return nil
}

func (s *Store) saveMemory(c *Checkpoint, threads int) error {
	c.memory = make([]savedChunk, len(c.Device.Chunks))
	changed := func(i int) bool {
		chunk := c.Device.Chunks[i]
		earlier, known := s.saved[chunk]
		c.memory[i] = savedChunk{Address: chunk.Address, Hash: earlier}
		return !known || !s.holds(transient, earlier)
	}
	return c.Device.TakeChunks(threads, changed, func(i int, data []byte) error {
		c.memory[i].Hash = hashOf(data)
		return s.putBlob(transient, c.memory[i].Hash, data)
	})
}

func (s *Store) remember(c *Checkpoint) {
	s.saved = make(map[sim.Chunk]hash, len(c.memory))
	for i, chunk := range c.Device.Chunks {
		s.saved[chunk] = c.memory[i].Hash
	}
}
