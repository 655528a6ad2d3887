package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/stdin"
)

// Process is a Source that runs a program.
type Process struct {
	*Program
	Stdin          *stdin.Input
	Stdout, Stderr io.Writer
	// ComputeCapability is that of the GPU on which the run began. It decides which PTX is taken.
	ComputeCapability int
	// LineBuffered asks for the buffering that the program would have on a terminal, which it now sees only through a pipe.
	LineBuffered bool
	// Signalled says that a signal ended the program.
	Signalled bool

	// Peers takes on its other CUDA processes. If it is nil, they are refused.
	Peers Peers
	// Several says that it has, or that a launcher has announced, more than one.
	Several bool

	listener *shim.Listener // while it runs
	server   *server        // once a process has called CUDA
}

// Drive starts the program and serves its calls until it ends. The program never outlives the call.
func (p *Process) Drive(device command.Device) (status int, err error) {
	if _, err := os.Stat(p.Path); err != nil {
		return 0, input.Errorf("the run's program is needed again, and cannot be found: %w", err)
	}
	library, err := p.buildLibrary()
	if err != nil {
		return 0, err
	}
	listener, err := shim.Listen()
	if err != nil {
		return 0, err
	}
	child := p.command(library, listener)
	exited, err := start(child)
	if err != nil {
		return 0, errors.Join(input.Errorf("cannot start %s: %w", p.Path, err), listener.Close())
	}
	if err = p.attend(device, library, listener, exited); err == nil {
		status, err = p.conclude(child.ProcessState, device)
	}
	err = p.finishPeers(err)
	_ = child.Process.Kill() // it has usually ended already
	if p.server != nil {
		err = errors.Join(err, p.server.link.Close())
	}
	err = errors.Join(err, listener.Close())
	<-exited
	if p.server != nil {
		if len(p.server.GPU.Output) > 0 {
			_, writeErr := p.Stdout.Write(p.server.GPU.Output)
			err = errors.Join(err, writeErr)
		}
		if p.server.GPU.Fault != nil {
			return 0, p.server.GPU.Fault
		}
	}
	return status, err
}

// attend returns when both the child and the CUDA process, which it may have started, have ended.
func (p *Process) attend(device command.Device, library *shim.Library, listener *shim.Listener, exited chan struct{}) error {
	p.receive(listener, library, device)
	listener.Idle = func() error {
		_, err := listener.Poll(0)
		return cmp.Or(err, p.Stdin.Err(), device.Idle())
	}
	// The child's end cannot wake a poll, and is most likely just after something else has happened.
	for patience := time.Millisecond; ; patience = min(2*patience, shim.IdleInterval) {
		ended := false
		select {
		case <-exited:
			patience, ended = 0, true
		default:
		}
		link, err := listener.Poll(patience)
		if link != nil {
			p.server = newServer(link, device, p, library.Functions)
			patience, err = time.Millisecond, p.server.serve(listener.Idle)
		}
		if err == nil && !ended {
			err = cmp.Or(p.Stdin.Err(), device.Idle())
		}
		if err != nil || ended {
			return err
		}
	}
}

// start runs the child from a thread that lives as long as it does, since Pdeathsig is tied to that thread.
func start(child *exec.Cmd) (exited chan struct{}, err error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := child.Start()
		if started <- err; err == nil {
			_ = child.Wait() // ProcessState has the outcome
		}
		close(exited)
	}()
	return exited, <-started
}

func (p *Process) command(library *shim.Library, listener *shim.Listener) *exec.Cmd {
	child := &exec.Cmd{
		Path: p.Path, Args: p.Arguments, Dir: p.Dir, Stdout: p.Stdout, Stderr: p.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, WaitDelay: time.Second,
	}
	if p.Stdin.File != nil {
		child.Stdin = p.Stdin.File
	}
	child.Env = library.Environment(append(child.Environ(), p.Environment...), listener, p.LineBuffered)
	return child
}

func (p *Process) conclude(state *os.ProcessState, device command.Device) (int, error) {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		// A signal for the whole process group may reach the program a moment before warpsim.
		time.Sleep(2 * shim.IdleInterval)
		if err := device.Idle(); err != nil {
			return 0, err
		}
		device.Warn(fmt.Sprintf("%s was ended by a signal: %v", p.Arguments[0], wait.Signal()))
		p.Signalled = true
		return 128 + int(wait.Signal()), nil
	}
	if p.server == nil && p.Several {
		return state.ExitCode(), nil
	}
	if p.server == nil {
		if state.ExitCode() == 0 {
			return 0, input.Errorf("%s ended without making a CUDA call; if it starts a CUDA program, it must pass its environment on to that", p.Arguments[0])
		}
		// It has most likely said why itself, or the dynamic loader has.
		device.Warn(fmt.Sprintf("%s failed with status %d before it made any CUDA call", p.Arguments[0], state.ExitCode()))
		return state.ExitCode(), nil
	}
	// A program that was interrupted would have done other things first, so only now is this known to come next.
	if err := api.WithoutStatus(p.server.Streams.Release(nil)); !errors.Is(err, shim.ErrGone) {
		return state.ExitCode(), err
	}
	return state.ExitCode(), nil
}
