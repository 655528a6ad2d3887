package shim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/sim"
)

// ReadRows packs rows of the program's memory into the staging buffer, in which they must fit.
func (l *Link) ReadRows(address, width, rows, pitch uint64) error {
	_, err := l.ask(order{action: actRead, address: address, size: width, rows: rows, pitch: pitch})
	return err
}

// WriteRows is the reverse of ReadRows.
func (l *Link) WriteRows(address, width, rows, pitch uint64) error {
	_, err := l.ask(order{action: actWrite, address: address, size: width, rows: rows, pitch: pitch})
	return err
}

// Read fills a buffer from the program's memory.
func (l *Link) Read(address uint64, into []byte) error {
	for part := range slices.Chunk(into, StagingBytes) {
		if err := l.ReadRows(address, uint64(len(part)), 1, 0); err != nil {
			return err
		}
		address += uint64(copy(part, l.Staging))
	}
	return nil
}

// Write changes the program's memory.
func (l *Link) Write(address uint64, data []byte) error {
	for part := range slices.Chunk(data, StagingBytes) {
		if err := l.WriteRows(address, uint64(copy(l.Staging, part)), 1, 0); err != nil {
			return err
		}
		address += uint64(len(part))
	}
	return nil
}

// Put is Write for a call's results, which go with its return if they are small.
func (l *Link) Put(address uint64, data []byte) error {
	if len(l.results)+len(data) > StagingBytes/2 {
		return l.Write(address, data)
	}
	l.results = append(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(l.results, address), uint64(len(data))), data...)
	return nil
}

// ReadString reads a C string; a null pointer gives an empty one.
func (l *Link) ReadString(address uint64) (string, error) {
	var text []byte
	for size := uint64(StagingBytes); address != 0 && size == StagingBytes; address += size {
		var err error
		size, err = l.ask(order{action: actReadString, address: address})
		if err != nil {
			return "", err
		}
		text = append(text, l.Staging[:min(size, StagingBytes)]...)
	}
	return string(text), nil
}

// Gather packs a launch's arguments, from the program's array of pointers to them.
func (l *Link) Gather(arguments uint64, params []sim.Param, size int) ([]byte, error) {
	if 8*len(params)+size > StagingBytes {
		return nil, fmt.Errorf("a kernel has %d bytes of parameters, which is far more than CUDA allows", size)
	}
	table := l.Staging[:0]
	for _, p := range params {
		table = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(table, uint32(p.Offset)), uint32(p.Size))
	}
	packed := l.Staging[len(table):][:size]
	clear(packed)
	_, err := l.ask(order{action: actGather, address: arguments, size: uint64(size), rows: uint64(len(params))})
	return bytes.Clone(packed), err
}

// Print writes to the program's standard output, behind what it has buffered.
func (l *Link) Print(text []byte) error {
	for part := range slices.Chunk(text, StagingBytes) {
		if _, err := l.ask(order{action: actPrint, size: uint64(copy(l.Staging, part))}); err != nil {
			return err
		}
	}
	return nil
}

// Allocate takes memory from the program's heap. It returns 0 if there is none.
func (l *Link) Allocate(size uint64) (uint64, error) {
	return l.ask(order{action: actAllocate, size: size})
}

// Free gives back what Allocate returned.
func (l *Link) Free(address uint64) error {
	_, err := l.ask(order{action: actFree, address: address})
	return err
}

// NewFile opens an empty file in the program's memory. It returns the descriptor, or -1.
func (l *Link) NewFile(name string) (int, error) {
	copy(l.Staging, name+"\x00")
	descriptor, err := l.ask(order{action: actNewFile})
	return int(descriptor), err
}

// DriverFunction returns the address of a function of libcuda, by its place in Library.Functions.
func (l *Link) DriverFunction(index int) (uint64, error) {
	return l.ask(order{action: actFindFunction, size: uint64(index)})
}

// PrepareCallbacks starts the thread that runs them.
func (l *Link) PrepareCallbacks() (err error) {
	if !l.callbacks {
		l.callbacks = true
		_, err = l.ask(order{action: actStartCallbacks})
	}
	return err
}

// StartCallback needs no call to be in progress. The last callback must have finished.
func (l *Link) StartCallback(c Callback) {
	const futexWake = 1
	l.control.callback = c
	l.control.started.Add(1)
	_, _, _ = unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&l.control.started)), futexWake, 1) // it fails only for a bad address
}

// AwaitCallback reports whether the last callback has finished, by a deadline.
func (l *Link) AwaitCallback(deadline time.Time) (bool, error) {
	for l.control.finished.Load() != l.control.started.Load() {
		if !time.Now().Before(deadline) {
			return false, nil
		}
		if err := l.sleep(); err != nil {
			return false, err
		}
		if err := l.idle(); err != nil {
			return false, err
		}
	}
	return true, nil
}
