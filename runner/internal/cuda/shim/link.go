package shim

import (
	"cmp"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrGone says that the program has ended.
var ErrGone = errors.New("the program has gone")

// Link is the connection to a CUDA process.
type Link struct {
	// Staging is where bytes pass. Between orders it is free for other uses.
	Staging []byte
	// Host is the memory that both processes map.
	Host HostMemory
	Rank Rank
	// Forked says that its parent had called CUDA before it forked.
	Forked bool

	socket, process int
	file            int // of the mapping
	mapping, queue  []byte
	control         *control
	idle            func() error

	seen      uint32
	spinAfter time.Time
	next      uint64 // in the queue
	results   []byte
	callbacks bool // their thread has been started
	eras      uint64

	asking, changed bool
}

func newLink(socket, process int, idle func() error) (*Link, error) {
	l := &Link{socket: socket, process: process, idle: idle}
	var fileErr, hostErr error
	l.file, fileErr = unix.MemfdCreate(controlName, unix.MFD_CLOEXEC)
	l.Host.file, hostErr = unix.MemfdCreate(hostName, unix.MFD_CLOEXEC)
	if err := cmp.Or(fileErr, hostErr, l.attach()); err != nil {
		return nil, errors.Join(fmt.Errorf("sharing memory with the program: %w", err), l.Close())
	}
	// If the process has gone already, the first wait finds that out.
	_ = unix.Sendmsg(socket, []byte{0}, unix.UnixRights(l.file, l.Host.file), nil, unix.MSG_NOSIGNAL)
	return l, nil
}

// attach makes a link ready to use that has its socket and its files.
func (l *Link) attach() (err error) {
	const size = controlBytes + queueBytes + StagingBytes
	timeout := unix.NsecToTimeval(IdleInterval.Nanoseconds())
	if err := cmp.Or(unix.Ftruncate(l.file, size), unix.SetsockoptTimeval(l.socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)); err != nil {
		return err
	}
	l.mapping, err = unix.Mmap(l.file, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	l.control, l.queue, l.Staging = (*control)(unsafe.Pointer(&l.mapping[0])), l.mapping[controlBytes:][:queueBytes], l.mapping[controlBytes+queueBytes:]
	return nil
}

// SetIdle replaces the listener's Idle, for a link that another goroutine serves.
func (l *Link) SetIdle(idle func() error) { l.idle = idle }

// Close ends the process if it is still there.
func (l *Link) Close() error {
	if l.Process() > 0 {
		_ = unix.Kill(l.process, unix.SIGKILL) // it may have ended since
		l.hungUp(time.Second)
	}
	err := errors.Join(unix.Close(l.socket), unix.Close(l.file), l.Host.close())
	if l.mapping != nil {
		err = errors.Join(err, unix.Munmap(l.mapping))
	}
	return err
}

func (l *Link) hungUp(patience time.Duration) bool {
	for {
		if n, err := unix.Poll([]unix.PollFd{{Fd: int32(l.socket), Events: unix.POLLRDHUP}}, int(patience.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// await waits for the program's next message. Waking a sleeper takes tens of microseconds, so it spins first,
// yielding in case the two share a core. After a spin in vain it does without for a while, which bounds the waste.
func (l *Link) await(idle func() error) error {
	bell := &l.control.toSimulator
	silent := func() bool { return bell.rung.Load() == l.seen }
	if began := time.Now(); silent() && began.After(l.spinAfter) {
		var spent time.Duration
		for ; silent() && spent < spinLimit; spent = time.Since(began) {
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // it cannot fail
		}
		if spent >= spinLimit {
			l.spinAfter = began.Add(spinPenalty * spent)
		}
	}
	for silent() {
		var err error
		bell.asleep.Store(1)
		if silent() {
			err = l.sleep()
		}
		bell.asleep.Store(0)
		if !silent() {
			break
		}
		if err == nil {
			err = idle()
		}
		if err != nil {
			return err
		}
	}
	l.seen++
	return nil
}

// sleep returns when the program has something to say, or after IdleInterval.
func (l *Link) sleep() error {
	var signal [1]byte
	if n, err := unix.Read(l.socket, signal[:]); n > 0 || errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return nil
	}
	return ErrGone
}

// Next waits for a call, and meanwhile calls idle now and then, which must give no orders.
// A posted launch comes with its parameters, which are valid until the next call has returned.
func (l *Link) Next(c *Call, idle func() error) (params []byte, err error) {
	const header = uint64(unsafe.Sizeof(*c))
	if err := l.await(idle); err != nil {
		return nil, err
	}
	*c = *(*Call)(unsafe.Pointer(&l.queue[l.next:][:header][0]))
	if c.size > queueBytes || l.next+c.size+header > queueBytes || c.Posted && l.next+c.size+8+2*header > queueBytes {
		return nil, errors.New("the program has overwritten the memory that it shares with warpsim")
	}
	params, l.results, l.changed = l.queue[l.next+header:][:c.size], l.results[:0], false
	l.next += header + (c.size+7)&^7
	if !c.Posted {
		l.next = 0
	}
	return params, nil
}

func (l *Link) send(o order) {
	l.control.order = o
	l.control.toProgram.rung.Add(1)
	if l.control.toProgram.asleep.Swap(0) != 0 {
		_ = unix.Send(l.socket, []byte{0}, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL) // if it has gone, the next wait finds that out
	}
}

// ask has the shim do something in the middle of a call.
func (l *Link) ask(o order) (result uint64, err error) {
	l.asking = true
	l.changed = l.changed || o.action == actWrite || o.action == actAllocate || o.action == actFree || o.action == actNewFile
	l.send(o)
	err = l.await(l.idle)
	l.asking = false
	return l.control.order.result, err
}

// Return ends a call, with what has been Put.
func (l *Link) Return(result uint64) {
	l.send(order{action: actReturn, size: uint64(copy(l.Staging, l.results)), result: result})
}

// ForgetLaunches makes each launch wait for its answer, until one like it has succeeded again.
func (l *Link) ForgetLaunches() { l.control.era = 0 }

// AllowPosting lets launches be posted that have no argument in the watched ranges.
func (l *Link) AllowPosting(watched []Range) {
	if l.control.era == 0 && len(watched) <= maxWatched {
		l.eras++
		l.control.era, l.control.watchedCount = l.eras, uint64(copy(l.control.watched[:], watched))
	}
}
