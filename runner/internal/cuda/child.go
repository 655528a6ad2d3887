package cuda

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/runner/internal/process"
)

// child is the process that warpsim has started, which may start others.
type child interface {
	Exited() <-chan struct{}
	Status() syscall.WaitStatus
	// Err says why it cannot go on, if it cannot.
	Err() error
	// Close ends it if it is still there, and waits for its output.
	Close()
}

// outputPatience is how long a process that outlives the program's first may go on writing.
const outputPatience = time.Second

// plainChild is one that is not traced.
type plainChild struct {
	command *exec.Cmd
	exited  chan struct{}
}

// startPlain runs the child from a thread that lives as long as it does, since Pdeathsig is tied to that thread.
func startPlain(command *exec.Cmd) (child, error) {
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, outputPatience
	c, started := &plainChild{command, make(chan struct{})}, make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := command.Start()
		started <- err
		if err == nil {
			_ = command.Wait() // ProcessState has the outcome
		}
		close(c.exited)
	}()
	return c, <-started
}

func (c *plainChild) Exited() <-chan struct{} { return c.exited }
func (c *plainChild) Err() error              { return nil }

func (c *plainChild) Status() syscall.WaitStatus {
	status, _ := c.command.ProcessState.Sys().(syscall.WaitStatus)
	return status
}

func (c *plainChild) Close() {
	_ = c.command.Process.Kill() // it has usually ended already
	<-c.exited
}

// tracedChild is one that can be saved.
type tracedChild struct {
	*process.Tree
	stdout, stderr *outputPipe
}

func newTracedChild() (*tracedChild, error) {
	stdout, err := newOutputPipe()
	if err != nil {
		return nil, err
	}
	stderr, err := newOutputPipe()
	if err != nil {
		stdout.close()
		return nil, err
	}
	return &tracedChild{stdout: stdout, stderr: stderr}, nil
}

func (c *tracedChild) Close() {
	if c.Tree != nil {
		select {
		case <-c.Exited():
			c.stdout.await(outputPatience)
			c.stderr.await(outputPatience)
		default:
		}
		c.Tree.Close()
	}
	c.stdout.close()
	c.stderr.close()
}

// outputPipe carries what the program writes. Unlike those of package exec, it can be emptied at a snapshot.
type outputPipe struct {
	reader, writer *os.File
	ended          chan struct{} // nil until it is passed on

	mutex  sync.Mutex
	to     io.Writer
	buffer [64 << 10]byte
}

func newOutputPipe() (*outputPipe, error) {
	reader, writer, err := os.Pipe()
	return &outputPipe{reader: reader, writer: writer}, err
}

// passOn is called once the program has its end of the pipe.
func (p *outputPipe) passOn(to io.Writer) {
	_ = p.writer.Close() // a pipe has nothing to flush
	p.to, p.ended = to, make(chan struct{})
	go func() {
		defer close(p.ended)
		if pipe, err := p.reader.SyscallConn(); err == nil {
			_ = pipe.Read(p.move) // it fails only when the pipe is closed
		}
	}()
}

// move passes on all that is in the pipe, and reports whether its end has come.
func (p *outputPipe) move(pipe uintptr) (ended bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for {
		n, err := unix.Read(int(pipe), p.buffer[:])
		switch {
		case n > 0:
			_, _ = p.to.Write(p.buffer[:n]) // the run reports a failure of its own copy
		case !errors.Is(err, unix.EINTR):
			return !errors.Is(err, unix.EAGAIN)
		}
	}
}

// drain returns when all that a frozen or ended program has written has been passed on.
func (p *outputPipe) drain() {
	if pipe, err := p.reader.SyscallConn(); err == nil && p.ended != nil {
		_ = pipe.Control(func(number uintptr) { p.move(number) }) // it is open
	}
}

func (p *outputPipe) await(patience time.Duration) {
	if p.ended == nil {
		return
	}
	select {
	case <-p.ended:
	case <-time.After(patience):
	}
}

func (p *outputPipe) close() {
	p.drain()
	_, _ = p.writer.Close(), p.reader.Close() // a pipe has nothing to flush
	if p.ended != nil {
		<-p.ended
	}
}
