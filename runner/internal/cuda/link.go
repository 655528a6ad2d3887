package cuda

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

const (
	windowBytes = command.MaxTransfer
	// idleMilliseconds is how often the run gets a look in while the program computes.
	idleMilliseconds = 50
)

// call, order and action mirror the shim.
type call struct {
	name            [64]byte
	process, thread uint32
	args            [10]uint64
}

type order struct {
	action                action
	address, size, result uint64
}

type action uint64

const (
	actReturn action = iota // after writing size bytes of the window to address
	actReturnString
	actRead
	actReadString
	actWrite
	actGather
	actPrint
	actReturnAllocated
	actReturnFreed
)

var errProgramGone = errors.New("the program has gone")

// link is the socket to the shim, and the window of memory shared with it.
type link struct {
	socket int
	window []byte
	theirs []*os.File // the program's ends
	// idle is called while the link waits; an error ends the wait.
	idle func() error
}

func newLink() (*link, error) {
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("making a socket for the program: %w", err)
	}
	l := &link{socket: sockets[0], theirs: []*os.File{os.NewFile(uintptr(sockets[1]), "channel")}}
	memory, err := unix.MemfdCreate("warpsim", unix.MFD_CLOEXEC)
	if err == nil {
		l.theirs = append(l.theirs, os.NewFile(uintptr(memory), "window"))
		timeout := unix.NsecToTimeval(idleMilliseconds * 1e6)
		err = errors.Join(unix.Ftruncate(memory, windowBytes), unix.SetsockoptTimeval(l.socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	}
	if err == nil {
		l.window, err = unix.Mmap(memory, 0, windowBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sharing memory with the program: %w", err), l.close())
	}
	return l, nil
}

func (l *link) closeTheirs() (err error) {
	for _, f := range l.theirs {
		err = errors.Join(err, f.Close())
	}
	l.theirs = nil
	return err
}

func (l *link) close() error {
	err := errors.Join(l.closeTheirs(), unix.Close(l.socket))
	if l.window != nil {
		err = errors.Join(err, unix.Munmap(l.window))
	}
	return err
}

func bytesOf[T call | order](message *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(message)), unsafe.Sizeof(*message))
}

func (l *link) receive(into []byte) error {
	for {
		switch n, err := unix.Read(l.socket, into); {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
			if err := l.idle(); err != nil {
				return err
			}
		case err != nil, n == 0:
			return errProgramGone
		case n != len(into):
			return errors.New("the program sent a message that is not one of warpsim's; is a second process using CUDA?")
		default:
			return nil
		}
	}
}

func (l *link) send(o order) error {
	for {
		switch err := unix.Send(l.socket, bytesOf(&o), unix.MSG_NOSIGNAL); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return errProgramGone
		default:
			return nil
		}
	}
}

// ask has the shim do something in the middle of a call.
func (l *link) ask(o order) error {
	if err := l.send(o); err != nil {
		return err
	}
	return l.receive(make([]byte, 1))
}

// read returns at most a window's worth of the program's memory, valid until the link is next used.
func (l *link) read(address, size uint64) ([]byte, error) {
	return l.window[:size], l.ask(order{action: actRead, address: address, size: size})
}

// readAll returns a copy of any amount of the program's memory.
func (l *link) readAll(address, size uint64) ([]byte, error) {
	var all []byte
	for done := uint64(0); done < size; done += windowBytes {
		part, err := l.read(address+done, min(size-done, windowBytes))
		if err != nil {
			return nil, err
		}
		all = append(all, part...)
	}
	return all, nil
}

// print writes at most a window's worth to the program's standard output, and leaves the window as it was.
func (l *link) print(text []byte) error {
	defer copy(l.window, bytes.Clone(l.window[:len(text)]))
	return l.ask(order{action: actPrint, size: uint64(copy(l.window, text))})
}

func cString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}

func (l *link) readString(address uint64) (string, error) {
	err := l.ask(order{action: actReadString, address: address})
	return cString(l.window), err
}

// gather packs a launch's arguments, from the program's array of pointers to them.
func (l *link) gather(arguments uint64, kernel *sim.Signature) ([]byte, error) {
	table := l.window[:0]
	for _, p := range kernel.Params {
		table = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(table, uint32(p.Offset)), uint32(p.Size))
	}
	if len(table)+kernel.ParamBytes > windowBytes {
		return nil, fmt.Errorf("%s has %d bytes of parameters, which is far more than CUDA allows", kernel.Name, kernel.ParamBytes)
	}
	packed := l.window[len(table):][:kernel.ParamBytes]
	clear(packed)
	err := l.ask(order{action: actGather, address: arguments, size: uint64(len(kernel.Params))})
	return bytes.Clone(packed), err
}
