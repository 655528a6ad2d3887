package process

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process/tracee"
)

// tracer is the one thread from which Linux takes requests about the program. It spends its time in
// wait4, since anything in between would slow every trapped call, and a signal gets it out of there.
type tracer struct {
	thread   int
	handle   func(tracee.Thread, tracee.Stop)
	requests chan func()
	stopping bool
	stopped  chan struct{}
}

// wakeSignal is a real-time one, which Go's handler ignores.
const wakeSignal = unix.Signal(58)

// allowWaking makes the signal interrupt a system call. Go has all of its handlers restart them.
var allowWaking = sync.OnceValue(func() error {
	const restart, setBytes = 0x10000000, 8 // SA_RESTART
	var action struct{ handler, flags, restorer, mask uint64 }
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(wakeSignal), 0, uintptr(unsafe.Pointer(&action)), setBytes, 0, 0)
	if errno == 0 {
		action.flags &^= restart
		_, _, errno = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(wakeSignal), uintptr(unsafe.Pointer(&action)), 0, setBytes, 0, 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
})

func startTracer(handle func(tracee.Thread, tracee.Stop)) (*tracer, error) {
	if err := allowWaking(); err != nil {
		return nil, err
	}
	t := &tracer{handle: handle, requests: make(chan func(), 1), stopped: make(chan struct{})}
	started := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(t.stopped)
		var wake, before unix.Sigset_t // whoever started warpsim may have blocked it
		wake.Val[0] = 1 << (wakeSignal - 1)
		_ = unix.PthreadSigmask(unix.SIG_UNBLOCK, &wake, &before) // it fails only for bad arguments
		defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
		t.thread = unix.Gettid()
		close(started)
		t.serve()
	}()
	<-started
	return t, nil
}

func (t *tracer) serve() {
	for {
		select {
		case request := <-t.requests:
			request()
		default:
		}
		switch {
		case t.handleNext():
		case t.stopping:
			return
		default:
			request := <-t.requests
			request()
		}
	}
}

// handleNext waits for a thread or for the signal, and reports whether there are any threads.
func (t *tracer) handleNext() bool {
	thread, stop, err := tracee.WaitForAny()
	if err == nil {
		t.handle(thread, stop)
	}
	return err == nil || errors.Is(err, unix.EINTR)
}

// do runs a function on the tracer's thread, unless that has stopped. The signal is repeated, since it
// may come just before the wait; that also lets a function which waits itself look at the time.
func (t *tracer) do(function func()) {
	done, requests := make(chan struct{}), t.requests
	for pause := 100 * time.Microsecond; ; {
		select {
		case requests <- func() { defer close(done); function() }:
			requests = nil
		case <-done:
			return
		case <-t.stopped:
			return
		case <-time.After(pause):
			pause = min(2*pause, 100*time.Millisecond)
		}
		_ = unix.Tgkill(os.Getpid(), t.thread, wakeSignal) // the thread outlives the tracer
	}
}

// stop runs a function that ends every thread, and waits for those.
func (t *tracer) stop(killAll func()) {
	t.do(func() {
		t.stopping = true
		killAll()
	})
	<-t.stopped
}
