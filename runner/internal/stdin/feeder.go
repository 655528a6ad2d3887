package stdin

import (
	"cmp"
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// feeder writes to the program's pipe, and knows at any moment how much the program has taken from that.
type feeder struct {
	reader, writer *os.File

	mutex   sync.Mutex
	written int64
}

// Write waits for room without the lock.
func (f *feeder) Write(data []byte) (done int, err error) {
	pipe, err := f.writer.SyscallConn()
	if err != nil {
		return 0, err
	}
	waitErr := pipe.Write(func(number uintptr) (finished bool) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		for err = nil; done < len(data) && (err == nil || errors.Is(err, unix.EINTR)); {
			var n int
			n, err = unix.Write(int(number), data[done:])
			done, f.written = done+max(n, 0), f.written+int64(max(n, 0))
		}
		return !errors.Is(err, unix.EAGAIN)
	})
	return done, cmp.Or(waitErr, err)
}

func (f *feeder) taken() (int64, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	unread, err := unreadIn(f.reader)
	return f.written - int64(unread), err
}

func unreadIn(pipe *os.File) (unread int, err error) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(number uintptr) { unread, err = unix.IoctlGetInt(int(number), unix.TIOCINQ) })
	return unread, cmp.Or(controlErr, err)
}
