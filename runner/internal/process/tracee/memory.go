package tracee

import (
	"bytes"
	"os"

	"golang.org/x/sys/unix"
)

type transfer func(pid int, local []unix.Iovec, remote []unix.RemoteIovec, flags uint) (int, error)

func (t Thread) move(how transfer, address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	n, err := how(int(t), []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		return unix.EFAULT
	}
	return err
}

// Read fills a buffer from memory that the thread itself could read. Any goroutine may call it.
func (t Thread) Read(address uint64, into []byte) error {
	return t.move(unix.ProcessVMReadv, address, into)
}

// Write changes memory that the thread itself could write. Any goroutine may call it.
func (t Thread) Write(address uint64, data []byte) error {
	return t.move(unix.ProcessVMWritev, address, data)
}

// Load reads a value that is laid out in Go as it is in C.
func Load[T any](t Thread, address uint64) (value T, err error) {
	err = t.Read(address, bytesOf(&value))
	return value, err
}

// Store is the reverse of Load.
func Store[T any](t Thread, address uint64, value T) error { return t.Write(address, bytesOf(&value)) }

// ReadPath reads a C string that is no longer than a path can be.
func (t Thread) ReadPath(address uint64) (string, error) {
	var path []byte
	for pageSize := uint64(os.Getpagesize()); len(path) < unix.PathMax; {
		part := make([]byte, min(pageSize-address%pageSize, 256))
		if err := t.Read(address, part); err != nil {
			return "", err
		}
		part, _, ended := bytes.Cut(part, []byte{0})
		path, address = append(path, part...), address+uint64(len(part))
		if ended {
			return string(path), nil
		}
	}
	return "", unix.ENAMETOOLONG
}
