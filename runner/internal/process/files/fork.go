package files

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Inherit gives a new fork the history of another run, and its own copy of each file as that was in a state.
func (l *Ledger) Inherit(from *Ledger, s State) error {
	err := errors.Join(from.Check(s), os.RemoveAll(l.Dir))
	if err != nil || len(from.history.changes) == 0 {
		return err
	}
	changes := slices.Clone(from.history.changes)
	for i := range changes {
		changes[i].Copy = ""
	}
	l.history.changes, l.history.length, l.originals = nil, 0, map[string]*Entry{}
	if err := l.record(changes...); err != nil {
		return err
	}
	copies := from.history.copies()
	for _, name := range slices.Sorted(maps.Keys(l.originals)) {
		if err := l.furnish(name, l.wanted(s, name), append(copies[name], from.Locate(name))); err != nil {
			return err
		}
	}
	return nil
}

// furnish makes a fork's own copy of a file that is in its history.
func (l *Ledger) furnish(name string, want *Entry, sources []string) error {
	// The program may yet make a file that is absent, wherever it could before.
	if parent := filepath.Dir(name); l.Locate(parent) != l.inOverlay(parent) && isDir(l.Locate(parent)) {
		if err := os.MkdirAll(l.inOverlay(parent), 0o777); err != nil {
			return err
		}
	}
	return l.write(&repair{name: name, want: want, sources: sources})
}

// FollowOriginal hides from a fork what its original has begun to write since the fork was made. It is called
// before each use of a path, since the two may be running at once.
func (l *Ledger) FollowOriginal() error {
	if l.Original == "" {
		return nil
	}
	info, err := os.Stat(filepath.Join(l.Original, historyFile))
	if err != nil || info.Size() == l.originalsLength {
		return nil //nolint:nilerr // a run that has gone, or has written nothing, is no danger
	}
	theirs, err := readHistory(l.Original)
	if err != nil {
		return err
	}
	l.originalsLength = info.Size()
	copies := theirs.copies()
	for _, c := range theirs.changes {
		if c.Original == nil || l.Locate(c.Path) == l.inOverlay(c.Path) {
			continue
		}
		if err := l.record(change{Path: c.Path, Original: c.Original}); err != nil {
			return err
		}
		if err := l.furnish(c.Path, c.Original, append(copies[c.Path], l.Move.Apply(c.Path))); err != nil {
			return err
		}
	}
	return nil
}
