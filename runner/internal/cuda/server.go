package cuda

import (
	"errors"
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// server is the CUDA runtime and driver, as one process sees them.
type server struct {
	link      *shim.Link
	device    command.Device
	program   *Process
	functions []function

	// These are about the call in progress.
	call     shim.Call
	function *function
	thread   *thread
	params   []byte // of a posted launch
	result   uint64 // if the call returns something other than a status

	threads map[uint32]*thread
	texts   map[string]uint64 // where the program has been given them
	refused map[string]bool
	output  []byte // of kernels, which the program prints when it can take orders
	// launchesChanged says that a launch which has succeeded might not do so again.
	launchesChanged bool

	faults
	settings
	contexts
	modules
	memory
	textures
	streams
	queue
	graphs
	ranges
}

type thread struct {
	lastError   status
	stream      *stream // its own default stream
	contexts    []uint64
	captureMode captureMode
}

func newServer(link *shim.Link, device command.Device, program *Process, names []string) *server {
	return &server{
		link: link, device: device, program: program, functions: functionsNamed(names),
		threads: map[uint32]*thread{}, texts: map[string]uint64{}, refused: map[string]bool{},
		settings: newSettings(), modules: newModules(), textures: textures{objects: map[uint64]*textureObject{}},
		streams: newStreams(), ranges: newRanges(),
	}
}

// serve answers calls until the program has gone, or the run must end.
func (s *server) serve(idle func() error) (err error) {
	const callsPerIdle = 1 << 12 // for a program that never pauses
	between := func() error {
		if err := idle(); err != nil {
			return err
		}
		return s.runInBackground()
	}
	for calls := 1; err == nil; calls++ {
		if s.params, err = s.link.Next(&s.call, between); err == nil {
			err = s.answer()
		}
		if err == nil && calls%callsPerIdle == 0 {
			err = idle()
		}
	}
	if errors.Is(err, shim.ErrGone) {
		err = withoutStatus(s.release(nil))
	}
	if errors.Is(err, command.ErrDiverged) && len(s.threads) > 1 {
		err = fmt.Errorf("%w.\nIt has called CUDA from %d threads, and those that race make their calls in another order each time", err, len(s.threads))
	}
	return err
}

func (s *server) answer() error {
	if int(s.call.Function) >= len(s.functions) {
		return errors.New("the program has called a function that warpsim did not give it")
	}
	if s.thread = s.threads[s.call.Thread]; s.thread == nil {
		s.thread = &thread{}
		if s.call.Thread != 0 { // registrations come from no thread
			s.threads[s.call.Thread] = s.thread
		}
	}
	s.function, s.result = &s.functions[s.call.Function], 0
	err := s.admit()
	if err == nil {
		err = s.function.handle(s, &s.call.Args)
	}
	if code, ok := errors.AsType[status](err); ok {
		err = s.fail(code)
	}
	if s.call.Posted {
		return err
	}
	if len(s.output) > 0 && !errors.Is(err, shim.ErrGone) {
		printErr := s.link.Print(s.output)
		if s.output = nil; err == nil {
			err = printErr
		}
	}
	if err == nil {
		s.updatePosting()
		s.link.Return(s.result)
	}
	return err
}

// admit says why a call cannot be made now.
func (s *server) admit() error {
	switch f := s.function; {
	case f.needs == needsNothing:
		return nil
	case s.sticky != 0:
		return s.sticky
	case f.driver:
		return s.checkContext(f.needs)
	default:
		s.usePrimaryContext()
		return nil
	}
}

// updatePosting lets launches go without an answer, unless warpsim has to look at the program's memory at each.
func (s *server) updatePosting() {
	allowed := len(s.exposed) == 0 && len(s.captures) == 0 && s.sticky == 0
	if s.launchesChanged || !allowed {
		s.link.ForgetLaunches()
	}
	if s.launchesChanged = false; allowed {
		s.link.AllowPosting(s.hidden)
	}
}

// unsupported refuses a call, or a way of using one, and has the run remember that.
func (s *server) unsupported(how string) error {
	what := strings.TrimSpace(s.function.name + " " + how)
	if !s.refused[what] {
		s.refused[what] = true
		s.device.Warn(fmt.Sprintf("%s is not supported; the call returns %s", what, s.statusName(errNotSupported)))
		if _, err := s.do(&command.Command{Op: command.Unsupported, Name: what}); err != nil {
			return err
		}
	}
	return errNotSupported
}

// refuse returns a status, and tells the user why.
func (s *server) refuse(code status, format string, args ...any) error {
	s.device.Warn(fmt.Sprintf("%s returns %s: %s", s.function.name, s.statusName(code), fmt.Sprintf(format, args...)))
	return code
}

// do gives the device a command after the work that the program has put in streams.
func (s *server) do(c *command.Command) (command.Reply, error) {
	if err := s.catchUp(); err != nil {
		return command.Reply{}, err
	}
	return s.give(c)
}

// give gives the device a command, and turns a refusal into what CUDA would return.
func (s *server) give(c *command.Command) (command.Reply, error) {
	reply, err := s.try(c)
	if err != nil || reply.Refusal == "" {
		return reply, err
	}
	code, ordinary := map[command.Refusal]status{
		command.BadArgument: errInvalidValue, command.BadGeometry: errInvalidConfiguration, command.DoesNotFit: errLaunchOutOfResources,
		command.OutOfMemory: errMemoryAllocation, command.TooManyBlocks: errCooperativeLaunchTooLarge,
	}[reply.Refusal]
	if !ordinary { // hardware would have run it, so the program cannot be expected to cope
		return reply, input.Errorf("%s", reply.Message)
	}
	return reply, s.refuse(code, "%s", reply.Message)
}

// try is give for a caller that deals with a refusal itself.
func (s *server) try(c *command.Command) (command.Reply, error) {
	if s.sticky != 0 {
		return command.Reply{}, s.sticky
	}
	reply, err := s.device.Do(c)
	s.output = append(s.output, reply.Output...)
	return reply, s.noteFault(err)
}

// only drops a command's reply.
func only(_ command.Reply, err error) error { return err }
