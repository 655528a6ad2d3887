package checkpoint

import (
	"errors"
	"slices"
)

// outline is the part of a checkpoint that pruning needs.
type outline struct {
	Kept   bool         `cbor:"kept"`
	Memory []savedChunk `cbor:"memory"`
}

func (s *Store) outlineOf(number int) (*outline, error) {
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
	live, unsure, removed := map[hash]bool{}, false, false
	for _, number := range slices.Backward(numbers) {
		o, unreadable := s.outlineOf(number)
		switch {
		case unreadable != nil:
			unsure = true
		case o.Kept || keep > 0:
			if !o.Kept {
				keep--
			}
			for _, chunk := range o.Memory {
				live[chunk.Hash] = true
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
	return s.collect(live)
}

// collect removes the memory packs that are mostly dead, after moving their live blobs to a new one.
func (s *Store) collect(live map[hash]bool) error {
	var doomed []*pack
	buffer := make([]byte, maxBlob)
	for _, p := range s.allPacks() {
		if p.family != transient {
			continue
		}
		survivors := slices.DeleteFunc(slices.Clone(p.entries), func(e entry) bool { return !live[e.Hash] })
		if 2*len(survivors) > len(p.entries) {
			continue
		}
		for _, e := range survivors {
			err := s.getBlob(e.Hash, buffer)
			if err == nil {
				err = s.appendBlob(transient, e.Hash, buffer)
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
