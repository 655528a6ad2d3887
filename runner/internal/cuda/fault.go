package cuda

import (
	"errors"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// faults is what is left of a kernel's fault, after which the program goes on but the device does not.
type faults struct {
	fault    error
	sticky   status
	failures int // of calls since
}

// noteFault turns a fault into a sticky status, if hardware would have given one.
func (s *server) noteFault(err error) error {
	if _, ok := errors.AsType[command.Fault](err); !ok || errors.Is(err, sim.ErrBadPTX) || errors.Is(err, sim.ErrDeadlock) {
		return err
	}
	s.fault, s.sticky = err, errLaunchFailure
	for cause, code := range map[error]status{
		sim.ErrIllegalAddress: errIllegalAddress, sim.ErrMisaligned: errMisalignedAddress, sim.ErrAssertion: errAssert,
		sim.ErrStackOverflow: errHardwareStack, sim.ErrIllegalInstruction: errIllegalInstruction,
	} {
		if errors.Is(err, cause) {
			s.sticky = code
		}
	}
	s.device.Warn(fmt.Sprintf("a kernel has faulted, so the program's calls return %s from here on", s.statusName(s.sticky)))
	return s.sticky
}

// fail ends a call with a status. A program that ignores a fault might loop for ever, so in the end it is stopped.
func (s *server) fail(code status) error {
	const patience = 10_000
	if s.result = uint64(s.forCall(code)); !s.function.driver && code != errNotReady {
		s.thread.lastError = code
	}
	if s.sticky != 0 {
		if s.failures++; s.failures > patience {
			return s.fault
		}
	}
	return nil
}
