package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/process"
	"github.com/warpsim/warpsim/runner/internal/process/image"
)

// Snapshot is a traced program, and the CUDA runtime that serves it. Its keys are a part of the checkpoint's format.
type Snapshot struct {
	Processes *process.Snapshot `cbor:"processes"`
	// The rest is zero for the moment before the program starts. Stdin is how much of that it has read.
	Stdin int64 `cbor:"stdin,omitempty"`
	// Listeners are the names under which the processes may look for warpsim.
	Listeners  []string `cbor:"listeners,omitempty"`
	LibraryDir string   `cbor:"library_dir,omitempty"`
	// Functions has the names of those in the libraries, in order, each on a line.
	Functions checkpoint.Data `cbor:"functions,omitzero"`
	// Server is nil until a process has called CUDA.
	Server *savedServer `cbor:"server,omitempty"`
}

type savedServer struct {
	Process int             `cbor:"process,omitempty"` // as the program knows it, or 0 if it has ended
	Link    *shim.SavedLink `cbor:"link"`
	// State is the parts, as package saved writes it.
	State checkpoint.Data `cbor:"state"`
}

// HasStarted reports whether there are processes to restore.
func (s *Snapshot) HasStarted() bool { return s != nil && s.Processes.Image != nil }

// Blobs lists what a snapshot needs of the store.
func (s *Snapshot) Blobs() []checkpoint.Data {
	list := append(s.Processes.Blobs(), s.Functions)
	if s.Server != nil {
		list = append(list, s.Server.State)
	}
	return list
}

// The names of the standard streams in a snapshot.
const stdinName, stdoutName, stderrName = "stdin", "stdout", "stderr"

// IsAttached reports whether a traced program has been started or restored, and not closed.
func (p *Process) IsAttached() bool { return p.traced != nil && p.traced.Tree != nil }

// IsBetweenSteps reports whether the server is waiting, for a call or for the device, in a way that it can take up again.
func (p *Process) IsBetweenSteps() bool {
	s := p.server
	return s == nil || !p.InMidStep && !s.link.IsAsking() && (s.Progress.Stage != handling || !s.GPU.HasActed && !s.link.HasChangedProgram())
}

// PauseAfterCall makes the server call Idle when it has answered the call in progress.
func (p *Process) PauseAfterCall() {
	if p.server != nil {
		p.server.isAwaited = true
	}
}

// HasBeenHurt reports whether a fault or a signal has struck the program. A resume is to go back to before that.
func (p *Process) HasBeenHurt() bool {
	return p.server != nil && p.server.GPU.Fault != nil || p.traced.Status().Signaled()
}

// Readings is Tree.Readings, also for a program that has been closed.
func (p *Process) Readings() ([]checkpoint.Data, error) {
	if p.IsAttached() {
		p.readings, p.readingsErr = p.traced.Readings()
	}
	return p.readings, p.readingsErr
}

// PrivateBytes is Tree.PrivateBytes.
func (p *Process) PrivateBytes() uint64 { return p.traced.PrivateBytes() }

// SetDeviceTime is Tree.SetDeviceTime.
func (p *Process) SetDeviceTime(elapsed time.Duration) { p.traced.SetDeviceTime(elapsed) }

// Freeze stops the program until Thaw, which is due even after an error, and passes on all that it has written.
func (p *Process) Freeze() error {
	if err := p.traced.Freeze(); err != nil {
		return err
	}
	p.traced.stdout.drain()
	p.traced.stderr.drain()
	return nil
}

// BeginFreeze is Tree.BeginFreeze.
func (p *Process) BeginFreeze() bool { return p.traced.BeginFreeze() }

// Thaw lets it go on.
func (p *Process) Thaw() { p.traced.Thaw() }

// Capture saves a frozen program, or says why it cannot. The snapshot is complete once finish has returned.
func (p *Process) Capture(goesOn bool) (s *Snapshot, finish func() error, err error) {
	switch {
	case p.Several:
		return nil, nil, errors.New("it has several CUDA processes")
	case p.server != nil && p.server.Sharing.InUse():
		return nil, nil, errors.New("it shares memory or events among several CUDA processes")
	case !p.IsBetweenSteps():
		return nil, nil, fmt.Errorf("it is in the middle of %s", p.server.Caller.Function.Name)
	}
	outside := image.Outside{Provided: map[string]*os.File{stdoutName: p.traced.stdout.reader, stderrName: p.traced.stderr.reader}, GoesOn: goesOn}
	if p.Stdin.File != nil {
		outside.Provided[stdinName] = p.Stdin.File
	}
	if dir, err := filepath.EvalSymlinks(p.library.Dir); err == nil { // else its files are saved whole for having been deleted
		outside.LibraryDir = dir
	}
	defer func() { closeAll(outside.Shared) }()

	s = &Snapshot{Listeners: p.listeners, LibraryDir: p.library.Dir}
	var stdinErr, functionsErr error
	s.Stdin, stdinErr = p.Stdin.Position()
	s.Functions, functionsErr = p.Tracing.Store.PutState([]byte(strings.Join(p.library.Functions, "\n")))
	err = cmp.Or(stdinErr, functionsErr)
	if err == nil && p.server != nil {
		s.Server, err = p.saveServer(&outside)
	}
	if err == nil {
		s.Processes, finish, err = p.traced.Capture(outside)
	}
	return s, finish, err
}

func closeAll(shared map[string]*os.File) {
	for _, file := range shared {
		_ = file.Close() // it is only memory
	}
}

func (p *Process) saveServer(outside *image.Outside) (s *savedServer, err error) {
	link := p.server.link
	s = &savedServer{}
	if id := link.Process(); id != 0 {
		s.Process = p.traced.KnownID(id)
		if s.Process == 0 {
			return nil, errors.New("its CUDA process is no descendant of warpsim")
		}
	}
	outside.Sockets = map[string]uint64{shim.SocketName: link.ProgramSocket()}
	s.Link, outside.Shared, err = link.Save()
	if err != nil {
		return nil, err
	}
	state, err := saved.Encode(p.server.parts)
	if err == nil {
		s.State, err = p.Tracing.Store.PutState(state)
	}
	return s, err
}

// Restore makes the program again, as From has it. Drive lets it go on. The program's files must have been put back.
func (p *Process) Restore(device command.Device) (err error) {
	s := p.From
	names, err := p.Tracing.Store.Get(s.Functions, nil)
	if err != nil {
		return &image.DamageError{Cause: err}
	}
	p.library = &shim.Library{Dir: s.LibraryDir, Functions: strings.Split(string(names), "\n")}
	if err := p.library.Reinstate(); err != nil {
		return err
	}
	if err := p.listen(); err != nil {
		return err
	}
	p.listeners = slices.Concat(s.Listeners, p.listeners)
	p.Tracing.Sockets = map[string]string{}
	for _, former := range s.Listeners {
		p.Tracing.Sockets[former] = p.ownListener.Name()
	}
	p.traced, err = newTracedChild()
	if err != nil {
		return err
	}
	p.child = p.traced
	socket, err := shim.Reconnect()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, socket.Program.Close()) }()
	provided := map[string]*os.File{stdinName: p.Stdin.File, stdoutName: p.traced.stdout.writer, stderrName: p.traced.stderr.writer, shim.SocketName: socket.Program}
	var shared map[string]*os.File
	p.traced.Tree, shared, err = process.Restore(s.Processes, provided, *p.Tracing)
	defer closeAll(shared)
	if err != nil || s.Server == nil {
		return errors.Join(err, socket.Close())
	}
	link, err := socket.Link(s.Server.Link, shared, func() error { return p.ownListener.Idle() })
	if err != nil {
		return err
	}
	link.SetProcess(p.traced.ActualID(s.Server.Process))
	p.server = newServer(link, device, p, p.library.Functions)
	state, err := p.Tracing.Store.Get(s.Server.State, nil)
	if err != nil {
		return &image.DamageError{Cause: err}
	}
	return saved.Decode(state, p.server.parts)
}
