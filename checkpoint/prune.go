package checkpoint

import (
	"errors"
	"iter"
	"slices"
)

// outline is the part of a checkpoint that pruning needs.
type outline struct {
	Header
	Memory []savedChunk `cbor:"memory"`
}

func outlineOf(c *Checkpoint) *outline { return &outline{c.Header, c.memory} }

// blobs lists those of the device's memory and the host's.
func (o *outline) blobs() iter.Seq[hash] {
	return func(yield func(hash) bool) {
		for _, chunk := range o.Memory {
			if !yield(chunk.Hash) {
				return
			}
		}
		if o.Host != nil {
			slices.Values(o.Host.Blobs)(yield)
		}
	}
}

// Headers returns those of the checkpoints, oldest first. It must not be called during Save or Prune.
func (s *Store) Headers() (headers []Header, err error) {
	numbers, err := s.Numbers()
	for _, number := range numbers {
		o, err := s.readOutline(number)
		if err != nil {
			return nil, err
		}
		headers = append(headers, o.Header)
	}
	return headers, err
}

func (s *Store) readOutline(number int) (*outline, error) {
	if s.outlines[number] == nil {
		o := &outline{}
		if err := ReadDocument(s.files, s.pathOf(number), o); err != nil {
			return nil, err
		}
		s.outlines[number] = o
	}
	return s.outlines[number], nil
}

// Prune removes all but the newest few checkpoints that are not Kept, and the memory
// that only they needed. While any checkpoint cannot be read, no memory is removed.
func (s *Store) Prune(keep int) error {
	numbers, err := s.Numbers()
	if err != nil {
		return err
	}
	live, replays, unsure, removed := map[hash]bool{}, false, false, false
	for _, number := range slices.Backward(numbers) {
		o, unreadable := s.readOutline(number)
		switch {
		case unreadable != nil:
			unsure = true
		case o.Kept || keep > 0:
			if !o.Kept {
				keep--
			}
			replays = replays || o.NeedsReplay()
			for name := range o.blobs() {
				live[name] = true
			}
		default:
			if err := s.files.Remove(s.pathOf(number)); err != nil {
				return err
			}
			delete(s.outlines, number)
			removed = true
		}
	}
	if !removed || unsure {
		return nil
	}
	// A checkpoint must not come back after a crash with its memory gone.
	if err := s.files.SyncDir(s.checkpointDir()); err != nil {
		return err
	}
	return s.collect(live, replays)
}

// collect removes the memory packs that are mostly dead, after moving their live blobs to a new one.
// The packs for replay go unless some checkpoint replays.
func (s *Store) collect(live map[hash]bool, replays bool) error {
	var doomed []*pack
	buffer := make([]byte, maxBlob)
	for _, p := range s.allPacks() {
		if p.family == forReplay && !replays && !s.isWriting(p) {
			doomed = append(doomed, p)
		}
		if p.family != transient {
			continue
		}
		survivors := slices.DeleteFunc(slices.Clone(p.entries), func(e entry) bool { return !live[e.Hash] })
		if 2*len(survivors) > len(p.entries) {
			continue
		}
		for _, e := range survivors {
			blob := buffer[:min(max(e.Size, 0), maxBlob)]
			err := s.getBlob(e.Hash, blob)
			if err == nil {
				err = s.appendBlob(transient, e.Hash, blob)
			}
			if err != nil {
				return errors.Join(err, s.abandon(transient))
			}
		}
		doomed = append(doomed, p)
	}
	if err := s.seal(transient); err != nil {
		return errors.Join(err, s.abandon(transient))
	}
	s.renaming.Lock()
	defer s.renaming.Unlock()
	for _, p := range doomed {
		s.forget(p)
		if err := s.files.Remove(p.path); err != nil {
			return err
		}
	}
	return nil
}
