package shim

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/sim"
)

// The names of a link's files in a snapshot.
const (
	// SocketName is that of the program's end of the socket.
	SocketName = "cuda-socket"

	controlName = "warpsim"
	hostName    = "warpsim-host"
	// The agreed bytes are nearly all the same as the host's, so what is saved is the exclusive or of the two.
	unagreedName = "warpsim-unagreed"
)

// SavedLink is warpsim's side of a link. The shared memory is saved with the process.
type SavedLink struct {
	Protocol  int    `cbor:"protocol"`
	Seen      uint32 `cbor:"seen"`
	Next      uint64 `cbor:"next"`
	Results   []byte `cbor:"results,omitempty"`
	Callbacks bool   `cbor:"callbacks,omitempty"`
	Eras      uint64 `cbor:"eras"`
}

// Process is the kernel's id of the link's process, or 0 if that has hung up.
func (l *Link) Process() int {
	if l.hungUp(0) {
		return 0
	}
	return l.process
}

// SetProcess tells a restored link which is its process.
func (l *Link) SetProcess(id int) { l.process = id }

// ProgramSocket is the inode of the program's end of the socket.
func (l *Link) ProgramSocket() uint64 { return l.control.socketInode }

// IsAsking reports whether an order is being carried out, so that the link cannot be saved.
func (l *Link) IsAsking() bool { return l.asking }

// HasChangedProgram reports whether the call in progress has changed the program's memory.
func (l *Link) HasChangedProgram() bool { return l.changed }

// Save is for a frozen program. It also returns the shared memory by name, which the caller is to close, even after an error.
func (l *Link) Save() (*SavedLink, map[string]*os.File, error) {
	saved := &SavedLink{protocol, l.seen, l.next, slices.Clone(l.results), l.callbacks, l.eras}
	control, controlErr := unix.FcntlInt(uintptr(l.file), unix.F_DUPFD_CLOEXEC, 0)
	host, hostErr := unix.FcntlInt(uintptr(l.Host.file), unix.F_DUPFD_CLOEXEC, 0)
	unagreed, unagreedErr := unix.MemfdCreate(unagreedName, unix.MFD_CLOEXEC)
	shared := map[string]*os.File{}
	for name, file := range map[string]int{controlName: control, hostName: host, unagreedName: unagreed} {
		shared[name] = os.NewFile(uintptr(file), name)
	}
	if err := cmp.Or(controlErr, hostErr, unagreedErr); err != nil {
		return nil, shared, err
	}
	return saved, shared, l.Host.writeUnagreed(shared[unagreedName])
}

// eachTouchedPage visits the pages of the host's memory that may not be zero, by their offsets.
func (h *HostMemory) eachTouchedPage(visit func(offset int64, view, agreed []byte) error) error {
	pageBytes := uint64(os.Getpagesize())
	for part := range h.Touched(sim.MemoryBase, uint64(len(h.view))) {
		for at := part.Address; at < part.Address+part.Size; at += pageBytes {
			if err := visit(int64(at-sim.MemoryBase), h.View(at, pageBytes), h.Agreed(at, pageBytes)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *HostMemory) writeUnagreed(to *os.File) error {
	difference := make([]byte, os.Getpagesize())
	err := h.eachTouchedPage(func(offset int64, view, agreed []byte) (err error) {
		if !bytes.Equal(view, agreed) {
			subtle.XORBytes(difference, view, agreed)
			_, err = to.WriteAt(difference, offset)
		}
		return err
	})
	return cmp.Or(err, to.Truncate(int64(len(h.view))))
}

func (h *HostMemory) readUnagreed(from *os.File) error {
	info, err := from.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	if err := h.Reserve(sim.MemoryBase, uint64(info.Size())); err != nil {
		return err
	}
	differences := &HostMemory{file: int(from.Fd())}
	for part := range differences.Touched(sim.MemoryBase, uint64(info.Size())) {
		if _, err := from.ReadAt(h.Agreed(part.Address, part.Size), int64(part.Address-sim.MemoryBase)); err != nil {
			return err
		}
		// A page that the host has zeroed has come back as a hole, which Touched would pass over.
		view := h.View(part.Address, part.Size)
		copy(view, bytes.Clone(view))
	}
	return h.eachTouchedPage(func(_ int64, view, agreed []byte) error {
		subtle.XORBytes(agreed, agreed, view)
		return nil
	})
}

// Reconnection is a socket for a program that is being restored.
type Reconnection struct {
	// Program is the end to give to it. It is to be closed afterwards.
	Program *os.File
	socket  int
}

// Reconnect returns one.
func Reconnect() (*Reconnection, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// The last wake-up may have been on its way. One too many does no harm.
	_ = unix.Send(ends[0], []byte{0}, unix.MSG_DONTWAIT)
	return &Reconnection{os.NewFile(uintptr(ends[1]), SocketName), ends[0]}, nil
}

// Close is for one that has not become a link.
func (r *Reconnection) Close() error { return unix.Close(r.socket) }

// Link makes the link again, from its restored memory, which stays the caller's.
func (r *Reconnection) Link(saved *SavedLink, shared map[string]*os.File, idle func() error) (*Link, error) {
	if saved.Protocol != protocol || shared[controlName] == nil || shared[hostName] == nil || shared[unagreedName] == nil {
		return nil, errors.Join(fmt.Errorf("the program has the libraries of another warpsim, with version %d of their protocol", saved.Protocol), r.Close())
	}
	l := &Link{socket: r.socket, idle: idle, seen: saved.Seen, next: saved.Next, results: saved.Results, callbacks: saved.Callbacks, eras: saved.Eras}
	var fileErr, hostErr error
	var program unix.Stat_t
	l.file, fileErr = unix.FcntlInt(shared[controlName].Fd(), unix.F_DUPFD_CLOEXEC, 0)
	l.Host.file, hostErr = unix.FcntlInt(shared[hostName].Fd(), unix.F_DUPFD_CLOEXEC, 0)
	err := cmp.Or(fileErr, hostErr, unix.Fstat(int(r.Program.Fd()), &program))
	if err == nil {
		err = cmp.Or(l.attach(), l.Host.readUnagreed(shared[unagreedName]))
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	l.control.socketInode = program.Ino
	return l, nil
}

// Name is the listener's, among the abstract sockets.
func (l *Listener) Name() string { return l.name }

// Reinstate sees that a library's directory is there for the commands that a restored script has yet to run.
func (l *Library) Reinstate() error {
	if _, err := os.Stat(filepath.Join(l.Dir, driverName)); err == nil {
		return nil
	}
	built, err := Build(l.Functions)
	if err == nil && built.Dir != l.Dir && slices.Equal(built.Functions, l.Functions) && os.MkdirAll(filepath.Dir(l.Dir), 0o700) == nil {
		_ = os.Symlink(built.Dir, l.Dir) // a program that has the libraries loaded does without
	}
	return err
}
