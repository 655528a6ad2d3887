// Package cuda runs an unmodified CUDA program as a source of commands. A small C
// library stands in for libcudart in the program, and forwards its calls to here.
package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// Program is what to run. It is kept in the run directory, to be started again on a resume.
type Program struct {
	Path      string   `cbor:"path"`      // absolute
	Arguments []string `cbor:"arguments"` // with its own name first
	Dir       string   `cbor:"dir"`
	// Environment is added to warpsim's own.
	Environment []string `cbor:"environment"`
}

// Find resolves a command line as a shell in base would, and checks that warpsim can run the program, in dir.
func Find(arguments []string, base, dir string, environment []string) (*Program, error) {
	base, baseErr := filepath.Abs(base)
	dir, dirErr := filepath.Abs(dir)
	if err := errors.Join(baseErr, dirErr); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, input.Errorf("the program's directory %s does not exist", dir)
	}
	name := arguments[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		name = filepath.Join(base, name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		hint := ""
		if _, statErr := os.Stat(filepath.Join(base, name)); statErr == nil && !strings.Contains(name, "/") {
			hint = "; write ./" + name
		}
		return nil, input.Errorf("cannot run %s: %w%s", arguments[0], errors.Unwrap(err), hint)
	}
	_, err = inspect(path)
	return &Program{Path: path, Arguments: arguments, Dir: dir, Environment: environment}, err
}

// Process is a Source that runs a program.
type Process struct {
	*Program
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// ComputeCapability is that of the GPU on which the run began. It decides which PTX is taken.
	ComputeCapability int
	// LineBuffered asks for the buffering that the program would have on a terminal, which it now sees only through a pipe.
	LineBuffered bool
	// Signalled says that a signal ended the program.
	Signalled bool
}

// Drive starts the program and serves its calls until it ends. The program never outlives the call.
func (p *Process) Drive(device command.Device) (status int, err error) {
	l, err := newLink()
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	child, err := p.command(l)
	if err != nil {
		return 0, err
	}
	exited, err := start(child)
	if err != nil {
		return 0, input.Errorf("cannot start %s: %w", p.Path, err)
	}
	defer func() {
		_ = child.Process.Kill() // it has usually ended already
		<-exited
	}()
	// Something that the program started may keep the socket open after it has ended.
	l.idle = func() error {
		select {
		case <-exited:
			return errProgramGone
		default:
			return device.Idle()
		}
	}
	s := newServer(l, device, p)
	if err = l.closeTheirs(); err == nil {
		err = s.serve()
	}
	if !errors.Is(err, errProgramGone) {
		return 0, err
	}
	for err = nil; err == nil; err = l.idle() {
		select {
		case <-exited:
		case <-time.After(idleMilliseconds * time.Millisecond):
		}
	}
	if !errors.Is(err, errProgramGone) {
		return 0, err
	}
	return p.outcome(child.ProcessState, s.process != 0, device)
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

func (p *Process) command(l *link) (*exec.Cmd, error) {
	if _, err := os.Stat(p.Path); err != nil {
		return nil, input.Errorf("the run's program is needed again, and cannot be found: %w", err)
	}
	linked, err := inspect(p.Path)
	if err != nil {
		return nil, err
	}
	shim, err := buildShim(linked.imports)
	if err != nil {
		return nil, err
	}
	child := &exec.Cmd{
		Path: p.Path, Args: p.Arguments, Dir: p.Dir, Stdin: p.Stdin, Stdout: p.Stdout, Stderr: p.Stderr,
		ExtraFiles: l.theirs, SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, WaitDelay: time.Second,
	}
	child.Env = slices.Concat(child.Environ(), p.Environment, []string{"WARPSIM_CHANNEL=3,4"})
	if p.LineBuffered {
		child.Env = append(child.Env, "WARPSIM_LINE_BUFFERED=1")
	}
	child.Env = prepend(child.Env, "LD_LIBRARY_PATH", shim)
	child.Env = append(child.Env, "NVTX_INJECTION64_PATH="+filepath.Join(shim, libraryName(cmp.Or(linked.version, 12))))
	// An RPATH in the program would win over the search path. A preload wins over that, but cannot hold a space.
	if linked.version != 0 && !strings.Contains(shim, " ") {
		child.Env = prepend(child.Env, "LD_PRELOAD", filepath.Join(shim, libraryName(linked.version)))
	}
	return child, nil
}

func prepend(environment []string, name, path string) []string {
	for _, entry := range slices.Backward(environment) {
		if old, found := strings.CutPrefix(entry, name+"="); found {
			path = strings.TrimSuffix(path+":"+old, ":")
			break
		}
	}
	return append(environment, name+"="+path)
}

func (p *Process) outcome(state *os.ProcessState, usedCUDA bool, device command.Device) (int, error) {
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		// A signal for the whole process group may reach the program a moment before warpsim.
		time.Sleep(2 * idleMilliseconds * time.Millisecond)
		if err := device.Idle(); err != nil {
			return 0, err
		}
		device.Warn(fmt.Sprintf("%s was ended by a signal: %v", p.Arguments[0], wait.Signal()))
		p.Signalled = true
		return 128 + int(wait.Signal()), nil
	}
	if !usedCUDA && state.ExitCode() == 0 {
		return 0, input.Errorf("%s ended without making a CUDA call; if it is a CUDA program, or starts one, link that with `nvcc -cudart shared`", p.Arguments[0])
	}
	return state.ExitCode(), nil
}
