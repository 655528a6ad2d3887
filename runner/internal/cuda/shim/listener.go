package shim

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// IdleInterval is how often the run gets a look in while the program computes.
const IdleInterval = 50 * time.Millisecond

// Listener is where a run's processes find warpsim. It is a socket with a name, since wrappers close the files that they inherit.
type Listener struct {
	// Time answers a call of time() from before a process's first CUDA call.
	Time func(rank Rank, seconds uint64) (uint64, error)
	// Divert is offered each process at its first CUDA call. Poll returns those that it does not take.
	Divert func(*Link) (taken bool, err error)
	// Idle is called while the link waits; an error ends the wait.
	Idle func() error

	name    string
	sockets []unix.PollFd // the listening one first
}

// Listen makes a Listener, whose functions are yet to be set.
func Listen() (*Listener, error) {
	l := &Listener{name: "warpsim-" + rand.Text()}
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err == nil {
		l.sockets = []unix.PollFd{{Fd: int32(socket), Events: unix.POLLIN}}
		err = errors.Join(unix.Bind(socket, &unix.SockaddrUnix{Name: "@" + l.name}), unix.Listen(socket, unix.SOMAXCONN))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making a socket for the program: %w", err), l.Close())
	}
	return l, nil
}

// Close ends every process that has loaded CUDA code.
func (l *Listener) Close() (err error) {
	for _, s := range l.sockets {
		err = errors.Join(err, unix.Close(int(s.Fd)))
	}
	return err
}

// Poll deals with the processes that have connected, waiting for one if need be. It returns
// a link if one has made its first CUDA call, and has not been diverted.
func (l *Listener) Poll(patience time.Duration) (link *Link, err error) {
	if n, _ := unix.Poll(l.sockets, int(patience.Milliseconds())); n <= 0 { // after a signal, the caller polls again
		return nil, nil //nolint:nilnil // nothing has happened
	}
	for {
		socket, _, err := unix.Accept4(int(l.sockets[0].Fd), unix.SOCK_CLOEXEC)
		if err != nil {
			break
		}
		l.sockets = append(l.sockets, unix.PollFd{Fd: int32(socket), Events: unix.POLLIN})
	}
	for i := 1; i < len(l.sockets) && link == nil && err == nil; i++ {
		var done bool
		link, done, err = l.greet(int(l.sockets[i].Fd))
		if done {
			l.sockets = slices.Delete(l.sockets, i, i+1)
			i--
		}
	}
	return link, err
}

// greet reads what a process wants, and reports whether the listener is done with its socket.
func (l *Listener) greet(socket int) (link *Link, done bool, err error) {
	var message [16]byte
	n, _, err := unix.Recvfrom(socket, message[:], unix.MSG_DONTWAIT)
	if errors.Is(err, unix.EAGAIN) {
		return nil, false, nil
	}
	var h hello
	_, formErr := binary.Decode(message[:max(n, 0)], binary.LittleEndian, &h)
	peer, peerErr := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	err = nil
	switch {
	case formErr != nil || peerErr != nil || int(peer.Uid) != os.Geteuid():
	case h.Purpose == toWatch:
		return nil, false, nil
	case h.Purpose == toAskTime:
		h.Value, err = l.Time(rankOf(int(peer.Pid)), h.Value)
		if err != nil { // it must not go on with another time, in the moment before it is ended
			return nil, false, err
		}
		_ = unix.Send(socket, binary.LittleEndian.AppendUint64(nil, h.Value), unix.MSG_NOSIGNAL) // it may have ended
	default:
		link, err = l.admit(socket, int(peer.Pid), h.Value != 0)
		return link, true, err
	}
	return nil, true, errors.Join(err, unix.Close(socket))
}

func (l *Listener) admit(socket, process int, forked bool) (*Link, error) {
	link, err := newLink(socket, process, l.Idle)
	if err != nil {
		return nil, err
	}
	link.Rank, link.Forked = rankOf(process), forked
	taken, err := l.Divert(link)
	if taken {
		return nil, err
	}
	return link, err
}
