// Package disk is all the I/O that a run directory needs, behind an interface, so that tests can fail or lose any of it.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FS is a file system. Neither it nor File will gain a method.
type FS interface {
	// OpenFile takes the flags of os.OpenFile.
	OpenFile(name string, flag int) (File, error)
	Rename(from, to string) error
	Link(from, to string) error
	Remove(name string) error
	MkdirAll(name string) error
	List(dir string) ([]string, error)
	SyncDir(dir string) error
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (fs.FileInfo, error)
	Truncate(size int64) error
	Sync() error
}

// OS returns the host's file system.
func OS() FS { return osFS{} }

type osFS struct{}

func (osFS) OpenFile(name string, flag int) (File, error) { return os.OpenFile(name, flag, 0o666) }
func (osFS) Rename(from, to string) error                 { return os.Rename(from, to) }
func (osFS) Link(from, to string) error                   { return os.Link(from, to) }
func (osFS) Remove(name string) error                     { return os.Remove(name) }
func (osFS) MkdirAll(name string) error                   { return os.MkdirAll(name, 0o777) }

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name()
	}
	return names, err
}

func (osFS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// ReadFile gives read a file's contents.
func ReadFile(files FS, name string, read func(*io.SectionReader) error) error {
	f, err := files.OpenFile(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil {
		err = read(io.NewSectionReader(f, 0, info.Size()))
	}
	return errors.Join(err, f.Close())
}

// WriteFile replaces a file with what write produces. After a crash at any moment, the
// file is either as it was or complete; once WriteFile has returned nil, it is complete.
func WriteFile(files FS, name string, write func(io.Writer) error) error {
	temporary := name + ".tmp"
	f, err := files.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	err = write(io.NewOffsetWriter(f, 0))
	if err == nil {
		err = f.Sync()
	}
	err = errors.Join(err, f.Close())
	if err == nil {
		err = files.Rename(temporary, name)
	}
	if err != nil {
		return errors.Join(err, files.Remove(temporary))
	}
	return files.SyncDir(filepath.Dir(name))
}

// CopyFile copies a file as WriteFile writes one.
func CopyFile(files FS, from, to string) error {
	return ReadFile(files, from, func(r *io.SectionReader) error {
		return WriteFile(files, to, func(w io.Writer) error {
			_, err := io.CopyBuffer(w, r, make([]byte, min(max(r.Size(), 1), 1<<20)))
			return err
		})
	})
}
