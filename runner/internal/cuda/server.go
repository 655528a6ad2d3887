package cuda

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// server is the CUDA runtime and driver, as one process sees them.
type server struct {
	link       *shim.Link
	device     command.Device
	program    *Process
	functions  []function
	executable string // of the CUDA process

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
	launchesBlock   bool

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
		link: link, device: device, program: program, functions: functionsNamed(names), executable: cmp.Or(link.Executable(), program.Path),
		threads: map[uint32]*thread{}, texts: map[string]uint64{}, refused: map[string]bool{},
		settings: newSettings(), modules: newModules(), textures: textures{objects: map[uint64]*textureObject{}},
		streams: newStreams(), ranges: newRanges(), launchesBlock: link.StartedWith("CUDA_LAUNCH_BLOCKING=1"),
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
		return nil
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
	allowed := len(s.exposed) == 0 && len(s.captures) == 0 && s.sticky == 0 && !s.launchesBlock
	if s.launchesChanged || !allowed {
		s.link.ForgetLaunches()
	}
	if s.launchesChanged = false; allowed {
		s.link.AllowPosting(s.hidden)
	}
}
