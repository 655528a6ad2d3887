package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/warpsim/warpsim/checkpoint"
)

// Kind is what a path names. The values are a part of the checkpoint's format.
type Kind string

// The kinds.
const (
	absent    Kind = ""
	regular   Kind = "file"
	directory Kind = "directory"
	symlink   Kind = "symlink"
	special   Kind = "special" // a named pipe or a socket, which can be removed but not made again
)

// pieceBytes is the unit in which contents are compared and put back.
const pieceBytes = 4 << 20

// Entry is what was at a path.
type Entry struct {
	Kind     Kind              `cbor:"kind,omitempty"`
	Mode     fs.FileMode       `cbor:"mode,omitempty"`
	Size     int64             `cbor:"size,omitempty"`
	Modified int64             `cbor:"modified,omitempty"` // in nanoseconds since 1970
	Target   string            `cbor:"target,omitempty"`   // of a symbolic link
	Pieces   []checkpoint.Data `cbor:"pieces,omitempty"`
	// Open says that the program could write it without opening it again, and Stored that the store has the pieces.
	Open   bool `cbor:"open,omitempty"`
	Stored bool `cbor:"stored,omitempty"`
}

// look describes a path without reading the file.
func look(path string) (e Entry, err error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return e, nil
	case err != nil:
		return e, err
	case info.Mode().IsRegular():
		return Entry{Kind: regular, Mode: info.Mode().Perm(), Size: info.Size(), Modified: info.ModTime().UnixNano()}, nil
	case info.IsDir():
		return Entry{Kind: directory, Mode: info.Mode().Perm()}, nil
	case info.Mode()&fs.ModeSymlink != 0:
		e.Kind, e.Modified = symlink, info.ModTime().UnixNano()
		e.Target, err = os.Readlink(path)
		return e, err
	default:
		return Entry{Kind: special}, nil
	}
}

func describe(piece []byte) (checkpoint.Data, error) { return checkpoint.Describe(piece), nil }

// read fills in the pieces of a regular file.
func (e *Entry) read(path string, keep func([]byte) (checkpoint.Data, error)) error {
	if e.Kind != regular {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	buffer := make([]byte, min(e.Size, pieceBytes))
	for left := e.Size; left > 0; left -= pieceBytes {
		piece := buffer[:min(left, pieceBytes)]
		if _, err := io.ReadFull(file, piece); err != nil {
			return err
		}
		data, err := keep(piece)
		if err != nil {
			return err
		}
		e.Pieces = append(e.Pieces, data)
	}
	return nil
}

// seemsLike compares all but the contents.
func (e *Entry) seemsLike(other *Entry) bool {
	return e.Kind == other.Kind && e.Size == other.Size && e.Modified == other.Modified && e.Target == other.Target
}

func (e *Entry) hasContentsOf(other *Entry) bool {
	return slices.EqualFunc(e.Pieces, other.Pieces, func(a, b checkpoint.Data) bool { return a.Equal(&b) })
}

// duplicate makes a path, and the directories above it, like another. A directory is made empty.
func duplicate(from, to string, e *Entry) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	switch e.Kind {
	case regular:
		return copyFile(from, to, e.Mode)
	case directory:
		return os.MkdirAll(to, e.Mode|0o700)
	case symlink:
		return os.Symlink(e.Target, to)
	default:
		return nil
	}
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it was only read
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
