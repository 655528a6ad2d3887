package checkpoint

import (
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/checkpoint/disk"
)

// A pack is left alone up to leastWrittenBack bytes, and from there on is written back after every writeBackStep.
const leastWrittenBack, writeBackStep = 64 << 20, 8 << 20

// writeBack has the system write a growing file to its disk, and drop what it has written from its cache. The next
// writes then reuse that memory, which is far cheaper than finding more, and the final sync has little left to do.
// It is only advice: nobody waits for it, and nothing is durable before that sync.
type writeBack struct {
	advised int64 // the file's length when that was last done
	busy    atomic.Bool
}

// follow is told the file's length after each write.
func (w *writeBack) follow(file disk.File, length int64) {
	ofSystem, isReal := file.(syscall.Conn)
	if !isReal || length < max(w.advised+writeBackStep, leastWrittenBack) || w.busy.Load() {
		return
	}
	descriptor, err := ofSystem.SyscallConn()
	if err != nil {
		return
	}
	w.advised = length
	w.busy.Store(true)
	go func() {
		defer w.busy.Store(false)
		// Control keeps the descriptor open meanwhile. A write that fails is reported by the sync.
		_ = descriptor.Control(func(fd uintptr) { _ = unix.Fadvise(int(fd), 0, length-length%writeBackStep, unix.FADV_DONTNEED) })
	}()
}
