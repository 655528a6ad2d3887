package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// server answers the calls of one CUDA process, by handing each to the part that knows its subject.
type server struct {
	*parts
	link      *shim.Link
	functions []function     // in the shim's order
	arguments shim.Arguments // the copy that the handler has
	isAwaited bool           // a checkpoint is waiting for the end of the call
}

// progress is how far the server has got with the program's calls.
type progress struct {
	Call  shim.Call
	Stage stage
	// Threads is how many of the program's threads have called CUDA.
	Threads uint32
}

// stage is a step in answering a call. A checkpoint can fall in any, and a resume takes that step again.
type stage uint8

const (
	awaitingCall stage = iota
	handling
	startingWork // that the handler has submitted
)

func newServer(link *shim.Link, simulator command.Device, program *Process, names []string) *server {
	caller := &api.Caller{Link: link, Executable: cmp.Or(link.Executable(), program.Path)}
	s := &server{parts: newParts(caller, simulator, program.ComputeCapability, &program.exchange), link: link}
	s.GPU.Dialect = program.Dialect
	s.Launcher.Blocking = link.StartedWith("CUDA_LAUNCH_BLOCKING=1")
	if link.Forked {
		simulator.Warn("this process was forked from one that had used CUDA, so its calls fail, as they do on a GPU")
		s.GPU.Sticky = api.ErrNotInitialized
	}

	known := s.supported()
	addCalls(known, s.entryCalls(), needsNothing)
	addCalls(known, api.Calls{"cudaRuntimeGetVersion": s.runtimeVersion}, needsInit)
	unsupported := function{needs: needsNothing, handle: func(api.Args) error { return s.GPU.Unsupported("") }}
	for _, full := range names {
		name := strings.TrimSuffix(strings.TrimSuffix(full, "_ptds"), "_ptsz")
		f, found := known[name]
		if !found {
			f = unsupported
		}
		f.Function = api.Function{Name: name, Driver: shim.IsDriverFunction(name), PerThread: name != full}
		s.functions = append(s.functions, f)
	}
	return s
}

// serve answers calls until the program has gone, or the run must end. It calls idle between calls, now and then.
func (s *server) serve(idle func() error) (err error) {
	const callsPerIdle = 1 << 12 // for a program that never pauses
	whileQuiet := func() error {
		if err := idle(); err != nil {
			return err
		}
		return s.runInBackground()
	}
	if s.Progress.Stage != awaitingCall {
		s.Streams.BeginCall(true)
		err = s.answer()
	}
	for calls := 1; err == nil; calls++ {
		err = s.receive(whileQuiet)
		if err == nil {
			err = s.answer()
		}
		if err == nil && (calls%callsPerIdle == 0 || s.isAwaited) {
			s.isAwaited = false
			err = idle()
		}
	}
	if errors.Is(err, shim.ErrGone) {
		return nil
	}
	if errors.Is(err, command.ErrDiverged) && s.Sharing.InUse() {
		return fmt.Errorf("%w.\nIt shares memory with other processes, and what they write while it works reaches it at other calls each time", err)
	}
	if threads := s.Progress.Threads; errors.Is(err, command.ErrDiverged) && threads > 1 {
		err = fmt.Errorf("%w.\nIt has called CUDA from %d threads, and those that race make their calls in another order each time", err, threads)
	}
	return err
}

// runInBackground is for a program that waits for a callback by its own means.
func (s *server) runInBackground() error {
	if s.Memory.HasMirrors() {
		return nil
	}
	s.Memory.WarnOfPolling()
	return s.Streams.Drain(0)
}

// receive waits for the next call, and makes it the one in progress.
func (s *server) receive(whileQuiet func() error) error {
	call := &s.Progress.Call
	params, err := s.link.Next(call, whileQuiet)
	if err != nil {
		return err
	}
	if int(call.Function) >= len(s.functions) {
		return errors.New("the program has called a function that warpsim did not give it")
	}
	c := s.Caller
	c.Function, c.Version, c.Thread = s.functions[call.Function].Function, int(call.Version), call.Thread
	c.Posted, c.Params, c.Result = call.Posted, params, 0
	s.Progress.Stage, s.Progress.Threads = handling, max(s.Progress.Threads, call.Thread)
	s.GPU.HasActed = false
	s.Streams.BeginCall(false)
	return nil
}

// answer takes the call in progress from its stage to its end.
func (s *server) answer() (err error) {
	if s.Progress.Stage == handling {
		err = s.handle()
	}
	if api.WithoutStatus(err) == nil {
		s.Progress.Stage = startingWork
		flushErr := s.Streams.Flush()
		if flushErr == nil && s.GPU.Sticky == 0 {
			flushErr = s.Sharing.Publish()
		}
		err = cmp.Or(api.WithoutStatus(flushErr), err, flushErr)
	}
	if code, isStatus := errors.AsType[api.Status](err); isStatus {
		err = s.Errors.fail(code)
	}
	s.Progress.Stage = awaitingCall
	if s.Caller.Posted {
		return err
	}
	if len(s.GPU.Output) > 0 && !errors.Is(err, shim.ErrGone) {
		err = cmp.Or(err, s.link.Print(s.GPU.Output))
		s.GPU.Output = nil
	}
	if err != nil {
		return err
	}
	s.updatePosting()
	s.link.Return(s.Caller.Result)
	return nil
}

func (s *server) handle() error {
	f := &s.functions[s.Progress.Call.Function]
	if err := s.admit(f); err != nil {
		return err
	}
	if s.GPU.Sticky == 0 {
		if err := s.Sharing.Receive(); err != nil {
			return err
		}
	}
	// Handlers change their arguments, and a resume needs them as they came.
	s.arguments = s.Progress.Call.Args
	return f.handle(&s.arguments)
}

// admit says why a call cannot be made now.
func (s *server) admit(f *function) error {
	switch {
	case f.needs == needsNothing:
		return nil
	case s.GPU.Sticky != 0:
		return s.GPU.Sticky
	case !f.Driver:
		s.Device.UsePrimaryContext()
		return nil
	case f.needs == needsInit:
		return s.Device.CheckInitialized()
	default:
		return s.Device.CheckContext()
	}
}

// updatePosting lets launches go without an answer, unless warpsim has to look at the program's memory at each.
func (s *server) updatePosting() {
	allowed := len(s.Memory.Exposed) == 0 && len(s.Graphs.Captures) == 0 && s.GPU.Sticky == 0 && !s.Launcher.Blocking
	if s.Caller.LaunchesChanged || !allowed {
		s.link.ForgetLaunches()
	}
	s.Caller.LaunchesChanged = false
	if allowed {
		s.link.AllowPosting(s.Memory.Hidden)
	}
}
