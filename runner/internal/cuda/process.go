package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/ipc"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/runner/internal/process"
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

	// Ending, if not nil, is called when the program has ended, and while that can still be saved.
	Ending func() error
	// Tracing is nil for a program that is not to be traced, and so cannot be saved.
	Tracing *process.Options
	// InMidStep is set by the device while it lets the run stop at a command that has nothing to wait for.
	InMidStep bool
	// From is the snapshot from which a traced program goes on. Drive sets it for one that starts for the first time.
	From *Snapshot

	exchange    ipc.Exchange
	library     *shim.Library
	ownListener *shim.Listener
	listener    *shim.Listener // the same, while it takes peers
	listeners   []string       // the names of all that the run has had
	child       child
	traced      *tracedChild // the same, if it is one
	server      *server      // once a process has called CUDA

	readings    []checkpoint.Data
	readingsErr error
}

// Drive starts the program, unless it has been restored, and serves its calls until it ends. The program never outlives the call.
func (p *Process) Drive(device command.Device) (status int, err error) {
	if p.child == nil {
		err = p.start()
	}
	if err != nil {
		return 0, errors.Join(err, p.Close())
	}
	if p.traced != nil {
		p.traced.stdout.passOn(p.Stdout)
		p.traced.stderr.passOn(p.Stderr)
		p.traced.Thaw()
	}
	err = p.attend(device)
	if err == nil {
		status, err = p.conclude(p.child.Status(), device)
	}
	err = p.finishPeers(err)
	if err == nil && p.Ending != nil {
		err = p.Ending()
	}
	server := p.server
	err = errors.Join(err, p.Close())
	if server == nil {
		return status, err
	}
	if len(server.GPU.Output) > 0 {
		_, writeErr := p.Stdout.Write(server.GPU.Output)
		err = errors.Join(err, writeErr)
	}
	if server.GPU.Fault != nil {
		return 0, server.GPU.Fault
	}
	return status, err
}

// Close ends a program that has been restored and not driven. Otherwise it does nothing.
func (p *Process) Close() (err error) {
	if p.traced != nil { // It must not live to find its link gone.
		_, _ = p.Readings() // which keeps them, and their error
		p.child.Close()
	}
	if p.server != nil {
		err = p.server.link.Close()
	}
	if p.ownListener != nil {
		err = errors.Join(err, p.ownListener.Close())
	}
	if p.child != nil && p.traced == nil {
		p.child.Close()
	}
	p.child, p.traced, p.server, p.ownListener = nil, nil, nil, nil
	return err
}

func (p *Process) listen() (err error) {
	p.ownListener, err = shim.Listen()
	if err == nil {
		p.listeners = []string{p.ownListener.Name()}
	}
	return err
}

func (p *Process) start() (err error) {
	if _, err := os.Stat(p.Path); err != nil {
		return input.Errorf("the run's program is needed again, and cannot be found: %w", err)
	}
	p.library, err = p.buildLibrary()
	if err != nil {
		return err
	}
	if err := p.listen(); err != nil {
		return err
	}
	command := &exec.Cmd{Path: p.Path, Args: p.Arguments, Dir: p.Dir, Stdout: p.Stdout, Stderr: p.Stderr}
	if p.Stdin.File != nil {
		command.Stdin = p.Stdin.File
	}
	command.Env = p.library.Environment(append(command.Environ(), p.Environment...), p.ownListener, p.LineBuffered)
	if p.Tracing != nil {
		err = p.startTraced(command)
	} else if plain, startErr := startPlain(command); startErr == nil {
		p.child = plain
	} else {
		err = startErr
	}
	if err != nil {
		return input.Errorf("cannot start %s: %w", p.Path, err)
	}
	return nil
}

func (p *Process) startTraced(command *exec.Cmd) (err error) {
	p.traced, err = newTracedChild()
	if err != nil {
		return err
	}
	p.child = p.traced
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer func() { _ = null.Close() }() // it was not even read
	// LeakSanitizer traces its own process, and a process can have only one tracer.
	command.Env = append(command.Env, "LSAN_OPTIONS="+strings.TrimSuffix("detect_leaks=0:"+os.Getenv("LSAN_OPTIONS"), ":"))
	start := &process.Command{
		Path: command.Path, Dir: command.Dir, Arguments: command.Args, Environment: command.Environ(),
		Streams: [3]*os.File{cmp.Or(p.Stdin.File, null), p.traced.stdout.writer, p.traced.stderr.writer},
	}
	from := cmp.Or(p.From, &Snapshot{})
	p.traced.Tree, err = process.Start(start, from.Processes, *p.Tracing)
	if err == nil && p.From == nil {
		p.From = &Snapshot{Processes: p.traced.Origin()}
	}
	return err
}

// attend returns when both the child and the CUDA process, which it may have started, have ended.
func (p *Process) attend(device command.Device) error {
	library, listener := p.library, p.ownListener
	p.receive(listener, library, device)
	listener.Idle = func() error {
		_, err := listener.Poll(0)
		return cmp.Or(err, p.Stdin.Err(), p.child.Err(), device.Idle())
	}
	if p.server != nil { // It has been restored.
		if err := p.server.serve(listener.Idle); err != nil {
			return err
		}
	}
	// The child's end cannot wake a poll, and is most likely just after something else has happened.
	for patience := time.Millisecond; ; patience = min(2*patience, shim.IdleInterval) {
		ended := false
		select {
		case <-p.child.Exited():
			patience, ended = 0, true
		default:
		}
		link, err := listener.Poll(patience)
		if link != nil {
			p.server = newServer(link, device, p, library.Functions)
			patience, err = time.Millisecond, p.server.serve(listener.Idle)
		}
		if err == nil && !ended {
			err = cmp.Or(p.Stdin.Err(), p.child.Err(), device.Idle())
		}
		if err != nil || ended {
			return err
		}
	}
}

func (p *Process) conclude(wait syscall.WaitStatus, device command.Device) (int, error) {
	if wait.Signaled() {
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
		return wait.ExitStatus(), nil
	}
	if p.server == nil {
		if wait.ExitStatus() == 0 {
			return 0, input.Errorf("%s ended without making a CUDA call; if it starts a CUDA program, it must pass its environment on to that", p.Arguments[0])
		}
		// It has most likely said why itself, or the dynamic loader has.
		device.Warn(fmt.Sprintf("%s failed with status %d before it made any CUDA call", p.Arguments[0], wait.ExitStatus()))
		return wait.ExitStatus(), nil
	}
	// A program that was interrupted would have done other things first, so only now is this known to come next.
	if err := api.WithoutStatus(p.server.Streams.Release(nil)); !errors.Is(err, shim.ErrGone) {
		return wait.ExitStatus(), err
	}
	return wait.ExitStatus(), nil
}
