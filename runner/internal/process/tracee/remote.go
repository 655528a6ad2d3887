package tracee

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process/procfs"
)

// SyscallInstruction is the code that makes a system call.
const SyscallInstruction = "\x0f\x05"

// ScratchBytes is the size of a Remote's scratch memory.
const ScratchBytes = 16 << 10

// Remote makes system calls in a stopped thread, with its signals blocked.
// After a failure it does nothing more, so that a long series of calls needs one check of Err.
type Remote struct {
	Thread Thread
	// Code is the address of a SyscallInstruction, and Scratch that of memory for the calls' arguments.
	Code, Scratch uint64
	// Registers and Blocked are what Release gives the thread.
	Registers Registers
	Blocked   uint64
	Err       error

	child Thread // of the last clone
}

// Control takes over a thread that is not on its way into a system call. With a code of 0, it finds one.
func (t Thread) Control(code, scratch uint64) *Remote {
	r := &Remote{Thread: t, Code: code, Scratch: scratch}
	var maskErr error
	r.Registers, r.Err = t.Registers()
	r.Blocked, maskErr = t.BlockedSignals()
	r.Fail(cmp.Or(maskErr, t.SetBlockedSignals(^uint64(0))))
	if code == 0 {
		r.FindCode()
	}
	return r
}

// FindCode looks for a SyscallInstruction in the thread's memory, from the top, where the dynamic loader is.
func (r *Remote) FindCode() {
	mappings, err := procfs.Process(r.Thread).Mappings()
	r.Fail(err)
	page := make([]byte, os.Getpagesize())
	for _, m := range slices.Backward(mappings) {
		for at := m.Start; m.Protection&unix.PROT_EXEC != 0 && at < m.End && r.Thread.Read(at, page) == nil; at += uint64(len(page)) {
			if offset := bytes.Index(page, []byte(SyscallInstruction)); offset >= 0 {
				r.Code = at + uint64(offset)
				return
			}
		}
	}
	r.Fail(errors.New("the process has no code that makes a system call"))
}

// Fail keeps an error, unless it is nil or there has been one already.
func (r *Remote) Fail(err error) { r.Err = cmp.Or(r.Err, err) }

// Call makes a system call that must succeed; what is for the message if it does not.
func (r *Remote) Call(what string, number uint64, args ...uint64) uint64 {
	result, errno := r.Try(number, args...)
	if errno != 0 {
		r.Fail(fmt.Errorf("%s: %w", what, errno))
	}
	return result
}

// Try makes a system call whose failure is the caller's to judge.
func (r *Remote) Try(number uint64, args ...uint64) (uint64, unix.Errno) {
	const largestErrno = 4095
	r.begin(number, args)
	for stops := 0; stops < 2 && r.Err == nil; { // one on the way in, and one on the way out
		if stop := r.step(); stop.Ended() {
			r.Fail(ErrEnded)
		} else if stop.AtSyscall() {
			stops++
		}
	}
	if r.Err != nil {
		return 0, 0
	}
	after, err := r.Thread.Registers()
	r.Fail(err)
	if result := after.Result(); result < 0 && result >= -largestErrno {
		return 0, unix.Errno(-result)
	}
	return after.RAX, 0
}

func (r *Remote) begin(number uint64, args []uint64) {
	if r.Err != nil {
		return
	}
	call := r.Registers
	call.RIP, call.RAX, call.Syscall = r.Code, number, NoSyscall
	for i := range 6 {
		*call.Arg(i) = 0
	}
	for i, arg := range args {
		*call.Arg(i) = arg
	}
	r.Fail(r.Thread.SetRegisters(&call))
}

// step lets the thread run to its next stop, whatever that is for.
func (r *Remote) step() Stop {
	r.Fail(r.Thread.ContinueToSyscall())
	stop, err := r.waitUnlessKilled()
	r.Fail(err)
	switch stop.Event() {
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_CLONE:
		r.child, err = r.Thread.Related()
		r.Fail(err)
	case 0:
		if signal := stop.StopSignal(); signal == unix.SIGSEGV || signal == unix.SIGBUS || signal == unix.SIGSYS {
			r.Fail(fmt.Errorf("a system call on the program's behalf raised %v", signal))
		}
	}
	return stop
}

// waitUnlessKilled leaves a thread's end for its tracer to collect. It must not wait for that either:
// the end of a process's first thread is not reported until the others' have been collected.
func (r *Remote) waitUnlessKilled() (stop Stop, err error) {
	for err = r.Err; err == nil; {
		var info unix.Siginfo
		err = unix.Waitid(unix.P_PID, int(r.Thread), &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT|unix.WALL, nil)
		const trapped = 4 // CLD_TRAPPED
		switch {
		case errors.Is(err, unix.EINTR) && procfs.Process(r.Thread).IsAlive():
			err = nil
		case err == nil && info.Code == trapped:
			return r.Thread.Wait()
		default:
			err = ErrEnded
		}
	}
	return stop, err
}

// Clone makes a process or a thread, and controls it too. The flags are those of the system call.
func (r *Remote) Clone(flags uint64) *Remote {
	r.Call("making a process", unix.SYS_CLONE, flags)
	if r.Err == nil {
		_, err := r.child.Wait()
		r.Fail(err)
	}
	if r.Err != nil {
		return &Remote{Err: r.Err}
	}
	return r.child.Control(r.Code, r.Scratch)
}

// Exit ends a process as another has ended, and leaves that for its parent to find.
func (r *Remote) Exit(status unix.WaitStatus) {
	if status.Signaled() {
		const defaultAction = 0
		r.Try(unix.SYS_RT_SIGACTION, uint64(status.Signal()), Put(r, [4]uint64{defaultAction}), 0, 8)
		r.Try(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
		r.Fail(cmp.Or(r.Thread.SetBlockedSignals(0), unix.Kill(int(r.Thread), status.Signal())))
	}
	r.begin(unix.SYS_EXIT_GROUP, []uint64{uint64(max(status.ExitStatus(), 0))})
	for signal := unix.Signal(0); r.Err == nil; {
		_ = r.Thread.Continue(signal) // SIGKILL does not wait for this
		stop, err := r.Thread.Wait()
		r.Fail(err)
		if stop.Ended() {
			return
		}
		signal = stop.StopSignal()
	}
}

// MapScratch gives the Remote scratch memory, at an address or, for 0, anywhere.
func (r *Remote) MapScratch(address uint64) {
	flags := uint64(unix.MAP_PRIVATE | unix.MAP_ANONYMOUS)
	if address != 0 {
		flags |= unix.MAP_FIXED
	}
	r.Scratch = r.Call("mapping memory", unix.SYS_MMAP, address, ScratchBytes, unix.PROT_READ|unix.PROT_WRITE, flags, ^uint64(0), 0)
}

// UnmapScratch is done even after a failure.
func (r *Remote) UnmapScratch() {
	if earlier := r.Err; r.Scratch != 0 {
		r.Err = nil
		r.Call("unmapping memory", unix.SYS_MUNMAP, r.Scratch, ScratchBytes)
		r.Err = cmp.Or(earlier, r.Err)
	}
}

// Put copies an argument to the start of the scratch memory, and returns that address.
func Put[T any](r *Remote, value T) uint64 { return r.PutBytes(0, bytesOf(&value)) }

// PutBytes copies an argument to an offset in the scratch memory, and returns its address.
func (r *Remote) PutBytes(offset uint64, data []byte) uint64 {
	if r.Err == nil {
		r.Fail(r.Thread.Write(r.Scratch+offset, data))
	}
	return r.Scratch + offset
}

// PutString is Put for a C string.
func (r *Remote) PutString(text string) uint64 { return r.PutBytes(0, append([]byte(text), 0)) }

// Get returns what a call has left at the start of the scratch memory.
func Get[T any](r *Remote) T {
	value, err := Load[T](r.Thread, r.Scratch)
	r.Fail(err)
	return value
}

// Release gives the thread its registers and its signals, and leaves it stopped. It returns the first failure.
//
// It also interrupts the thread. That sends it through the kernel's handling of signals
// when it goes on, which is where an interrupted system call is started again.
func (r *Remote) Release() error {
	return cmp.Or(r.Err, r.Thread.SetRegisters(&r.Registers), r.Thread.SetBlockedSignals(r.Blocked), r.Thread.Interrupt())
}
