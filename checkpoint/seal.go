package checkpoint

import (
	"errors"
	"fmt"
)

// detach takes the pack that a family is writing, if finish accepts it, so that later blobs start another.
func (s *Store) detach(f family, finish func(*pack) error) (*pack, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	p := s.writing[f]
	if p != nil {
		if err := finish(p); err != nil {
			return nil, err
		}
		delete(s.writing, f)
	}
	return p, nil
}

// seal completes the pack that a family is writing.
func (s *Store) seal(f family) error {
	var name string
	p, err := s.detach(f, func(p *pack) (err error) {
		name, err = p.writeIndex()
		return err
	})
	if p == nil {
		return err
	}
	err = errors.Join(p.open.Sync(), p.open.Close()) // the slow part, while others can still read
	s.renaming.Lock()
	defer s.renaming.Unlock()
	if err == nil {
		err = s.files.Rename(p.path, name)
	}
	if err == nil {
		err = s.files.SyncDir(s.dataDir())
	} else {
		err = errors.Join(err, s.files.Remove(p.path))
	}
	if err != nil {
		// After a failed sync nothing is known of what reached the disk.
		s.forget(p)
		if f != transient {
			s.lost = fmt.Errorf("a part of the recording was lost: %w", err)
		}
		return err
	}
	// An earlier pack with the same name has the same blobs, and has just been replaced.
	for _, other := range s.allPacks() {
		if other.path == name {
			s.forget(other)
		}
	}
	p.open, p.path = nil, name
	return nil
}

// abandon drops the pack that a family is writing.
func (s *Store) abandon(f family) error {
	p, err := s.detach(f, func(*pack) error { return nil })
	if p == nil {
		return err
	}
	s.forget(p)
	return errors.Join(p.open.Close(), s.files.Remove(p.path))
}

// Flush makes everything that has been Put durable.
func (s *Store) Flush() error {
	if s.lost != nil {
		return s.lost
	}
	return s.seal(permanent)
}

// Close drops what has not been made durable.
func (s *Store) Close() error {
	return errors.Join(s.abandon(permanent), s.abandon(transient), s.abandon(forReplay), s.abandon(superseded))
}
