package image

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process/procfs"
	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// keep has a file closed once the processes are complete.
func (b *rebuild) keep(file *os.File, err error) (*os.File, error) {
	if err == nil {
		b.opened = append(b.opened, file)
	}
	return file, err
}

func (b *rebuild) openFiles(provided map[string]*os.File) (err error) {
	objects := make([]*os.File, len(b.image.Objects))
	for i, o := range b.image.Objects {
		objects[i], err = b.makeObject(o)
		if err != nil {
			return err
		}
	}
	for _, f := range b.image.Files {
		var file *os.File
		switch {
		case f.Provided != "" && provided[f.Provided] != nil:
			file = provided[f.Provided]
		case f.Provided != "": // as when the standard input was a terminal, and now there is none
			file, err = b.keep(os.OpenFile(os.DevNull, os.O_RDWR, 0))
		case f.Object != 0:
			file, err = b.reopen(procfs.Process(os.Getpid()).Descriptor(int(objects[f.Object-1].Fd())), f)
		default:
			file, err = b.reopen(b.Files.Locate(f.Path), f)
		}
		if err != nil {
			return fmt.Errorf("a file that the program had open: %w", err)
		}
		b.handed = append(b.handed, file)
	}
	b.handed = append(b.handed, objects...)
	return nil
}

func (b *rebuild) makeObject(o *Object) (*os.File, error) {
	if o.IsPipe {
		reader, writer, err := newPipe(max(int(o.Size), len(o.Unread)))
		if err != nil {
			return nil, err
		}
		// While both ends are open, either can be opened again without waiting.
		b.opened = append(b.opened, reader, writer)
		_, err = writer.Write(o.Unread)
		return reader, err
	}
	number, err := unix.MemfdCreate(cmp.Or(o.Name, "restored"), unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(number), o.Name)
	if o.Name != "" {
		b.Shared[o.Name] = file
	} else {
		b.opened = append(b.opened, file)
	}
	return file, file.Truncate(o.Size)
}

func (b *rebuild) reopen(path string, f *File) (*os.File, error) {
	const onlyAtFirst = unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_NOFOLLOW | unix.O_TMPFILE
	// Package os would change the flags of a pipe.
	number, err := unix.Open(path, f.Flags&^(onlyAtFirst|unix.O_NONBLOCK)|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(number), path)
	b.opened = append(b.opened, file)
	if f.Flags&unix.O_NONBLOCK != 0 {
		err = unix.SetNonblock(number, true)
	}
	if err == nil && f.Offset != 0 {
		_, err = file.Seek(f.Offset, io.SeekStart)
	}
	if err == nil && f.Lock != 0 && unix.Flock(number, f.Lock|unix.LOCK_NB) != nil {
		err = fmt.Errorf("another process has locked %s", path)
	}
	return file, err
}

// arrangeDescriptors gives a process its own, from among those that it was handed.
func arrangeDescriptors(p *Process, r *tracee.Remote) {
	handed, err := procfs.Process(r.Thread).Descriptors()
	r.Fail(err)
	// What is needed is first moved out of the way.
	beyond, moved := 0, map[int]uint64{}
	for _, d := range p.Descriptors {
		beyond = max(beyond, d.Number+1)
	}
	for _, d := range p.Descriptors {
		if _, done := moved[d.File]; !done {
			moved[d.File] = r.Call("moving a descriptor", unix.SYS_FCNTL, uint64(d.File), unix.F_DUPFD, uint64(beyond))
		}
	}
	for _, number := range handed {
		r.Try(unix.SYS_CLOSE, uint64(number))
	}
	for _, d := range p.Descriptors {
		var flags uint64
		if d.CloseOnExec {
			flags = unix.O_CLOEXEC
		}
		r.Call("moving a descriptor", unix.SYS_DUP3, moved[d.File], uint64(d.Number), flags)
	}
	for _, number := range moved {
		r.Try(unix.SYS_CLOSE, number)
	}
}
