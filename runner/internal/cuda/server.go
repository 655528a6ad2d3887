package cuda

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// server is the CUDA runtime, as one program sees it.
type server struct {
	link    *link
	device  command.Device
	program *Process
	process uint32 // the one that uses CUDA
	version int    // of its runtime

	call      call
	lastError map[uint32]status // by thread
	symbols   registry
	ranges    ranges
	streams   map[uint64]bool // whether each is non-blocking
	events    map[uint64]*event
	allocated map[uint64]bool

	streamsMade, eventsMade uint64
}

func newServer(l *link, device command.Device, program *Process) *server {
	return &server{
		link: l, device: device, program: program,
		lastError: map[uint32]status{}, symbols: newRegistry(), ranges: newRanges(), streams: map[uint64]bool{}, events: map[uint64]*event{}, allocated: map[uint64]bool{},
	}
}

// arguments are those of a call. The upper half of a 32-bit one is garbage.
type arguments *[10]uint64

// handler carries out a call, and returns how it ends. A status as its error goes to the program; any other ends the run.
type handler func(*server, arguments) (order, error)

func (s *server) serve() error {
	table := handlers()
	for {
		if err := s.link.receive(bytesOf(&s.call)); err != nil {
			return err
		}
		if s.process == 0 {
			s.process, s.version = s.call.process, loadedVersion(s.call.process)
		}
		if s.call.process != s.process {
			return input.Errorf("a second process made a CUDA call; warpsim simulates one CUDA process in a run")
		}
		name := cString(s.call.name[:])
		handle, known := table[name]
		if !known {
			handle = func(*server, arguments) (order, error) { return order{}, s.unsupported(name) }
		}
		end, err := handle(s, &s.call.args)
		if code := status(0); errors.As(err, &code) {
			s.lastError[s.call.thread], end, err = code, order{result: uint64(code)}, nil
		}
		if err == nil {
			err = s.link.send(end)
		}
		if err != nil {
			return err
		}
	}
}

func (s *server) unsupported(what string) error {
	s.device.Warn(fmt.Sprintf("%s is not supported; the call returns cudaErrorNotSupported", what))
	return errNotSupported
}

// do gives the device a command, and turns a refusal into what CUDA would return.
func (s *server) do(c *command.Command) (command.Reply, error) {
	reply, err := s.device.Do(c)
	for part := range slices.Chunk(reply.Output, windowBytes) {
		if printErr := s.link.print(part); err == nil {
			err = printErr
		}
	}
	if err != nil || reply.Refusal == "" {
		return reply, err
	}
	code, ordinary := map[command.Refusal]status{
		command.BadArgument: errInvalidValue, command.BadGeometry: errInvalidConfiguration,
		command.DoesNotFit: errLaunchOutOfResources, command.OutOfMemory: errMemoryAllocation,
	}[reply.Refusal]
	if !ordinary { // hardware would have run it, so the program cannot be expected to cope
		return reply, input.Errorf("%s", reply.Message)
	}
	s.device.Warn(fmt.Sprintf("%s returns %s: %s", cString(s.call.name[:]), code.name(), reply.Message))
	return reply, code
}

// simply is do for a call that returns nothing else.
func (s *server) simply(c *command.Command) (order, error) {
	_, err := s.do(c)
	return order{}, err
}

// giving ends a call by writing its result through a pointer.
func (s *server) giving(pointer uint64, result []byte) (order, error) {
	if pointer == 0 {
		return order{}, errInvalidValue
	}
	return order{address: pointer, size: uint64(copy(s.link.window, result))}, nil
}

func (s *server) giving32(pointer uint64, result int) (order, error) {
	return s.giving(pointer, binary.LittleEndian.AppendUint32(nil, uint32(result)))
}

func (s *server) giving64(pointer, result uint64) (order, error) {
	return s.giving(pointer, binary.LittleEndian.AppendUint64(nil, result))
}

func (s *server) givingString(text string) (order, error) {
	copy(s.link.window, text+"\x00")
	return order{action: actReturnString}, nil
}
