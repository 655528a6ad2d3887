package checkpoint

import (
	"path/filepath"

	"github.com/warpsim/warpsim/checkpoint/disk"
)

// Import gives the store all that has been Put in another, and some of its checkpoints
// with the headers that they have now. Files are shared if the file system can.
func (s *Store) Import(from *Store, checkpoints ...*Checkpoint) error {
	needed, replays := map[*pack]bool{}, false
	for _, c := range checkpoints {
		replays = replays || c.NeedsReplay()
		for name := range outlineOf(c).blobs() {
			for _, l := range from.blobs[name] {
				needed[l.pack] = true
			}
		}
	}
	if err := s.files.MkdirAll(s.dataDir()); err != nil {
		return err
	}
	for _, p := range from.packs {
		if p.family == permanent || needed[p] || p.family == forReplay && replays {
			if err := s.share(p); err != nil {
				return err
			}
		}
	}
	if err := s.files.SyncDir(s.dataDir()); err != nil {
		return err
	}
	for _, c := range checkpoints {
		if err := s.writeManifest(c); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) share(p *pack) error {
	shared := &pack{path: filepath.Join(s.dataDir(), filepath.Base(p.path)), family: p.family, entries: p.entries, end: p.end}
	if s.files.Link(p.path, shared.path) != nil {
		if err := disk.CopyFile(s.files, p.path, shared.path); err != nil {
			return err
		}
	}
	s.index(shared)
	return nil
}
