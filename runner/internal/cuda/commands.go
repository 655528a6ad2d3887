package cuda

import (
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/input"
)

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

// attempt is do for a caller that deals with a refusal itself.
func (s *server) attempt(c *command.Command) (command.Reply, error) {
	if err := s.catchUp(); err != nil {
		return command.Reply{}, err
	}
	return s.send(c)
}

// give gives the device a command, and turns a refusal into what CUDA would return.
func (s *server) give(c *command.Command) (command.Reply, error) {
	reply, err := s.send(c)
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

func (s *server) send(c *command.Command) (command.Reply, error) {
	if s.sticky != 0 {
		return command.Reply{}, s.sticky
	}
	reply, err := s.device.Do(c)
	s.output = append(s.output, reply.Output...)
	return reply, s.noteFault(err)
}

// only drops a command's reply.
func only(_ command.Reply, err error) error { return err }
