package cuda

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// status is a cudaError_t. A CUresult is the same, but for a few.
type status uint32

const (
	errInvalidValue              status = 1
	errMemoryAllocation          status = 2
	errNotInitialized            status = 3
	errInvalidConfiguration      status = 9
	errInvalidPitch              status = 12
	errInvalidSymbol             status = 13
	errInvalidChannels           status = 20
	errInvalidMemcpyDirection    status = 21
	errInvalidFilter             status = 26
	errInvalidNormalization      status = 27
	errInvalidDeviceFunction     status = 98
	errInvalidDevice             status = 101
	errInvalidImage              status = 200
	errInvalidContext            status = 201
	errUnsupportedLimit          status = 215
	errInvalidPTX                status = 218
	errFileNotFound              status = 301
	errInvalidHandle             status = 400
	errIllegalState              status = 401
	errNotFound                  status = 500
	errNotReady                  status = 600
	errIllegalAddress            status = 700
	errLaunchOutOfResources      status = 701
	errAssert                    status = 710
	errAlreadyRegistered         status = 712
	errNotRegistered             status = 713
	errHardwareStack             status = 714
	errIllegalInstruction        status = 715
	errMisalignedAddress         status = 716
	errLaunchFailure             status = 719
	errCooperativeLaunchTooLarge status = 720
	errNotSupported              status = 801
	errCaptureUnsupported        status = 900
	errCaptureInvalidated        status = 901
	errCaptureMerge              status = 902
	errCaptureUnmatched          status = 903
	errCaptureUnjoined           status = 904
	errCaptureIsolation          status = 905
	errCaptureImplicit           status = 906
	errCapturedEvent             status = 907
	errCaptureWrongThread        status = 908
	errUpdateFailure             status = 910
)

// statuses has a line for each: its number, its names in the runtime and in the driver or "-",
// and, for those that programs meet, the string that they expect.
//
//go:embed statuses.txt
var statuses string

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// words returns a status's name and string, or "" if it has none.
func (s status) words(driver bool) (name, text string) {
	_, line, found := strings.Cut("\n"+statuses, "\n"+strconv.Itoa(int(s))+" ")
	if !found {
		return "", ""
	}
	line, _, _ = strings.Cut(line, "\n")
	fields := append(strings.SplitN(line, " ", 3), "")
	if name = fields[0]; driver {
		name = fields[1]
	}
	if name == "-" {
		return "", ""
	}
	bare := strings.TrimPrefix(strings.TrimPrefix(name, "cudaError"), "CUDA_ERROR_")
	return name, cmp.Or(fields[2], strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(bare, "$1 $2"), "_", " ")))
}

func (s status) Error() string { return fmt.Sprintf("CUDA status %d", uint32(s)) }

// forCall returns what the call in progress says for a status.
func (s *server) forCall(code status) status {
	if !s.function.driver {
		return code
	}
	return cmp.Or(map[status]status{
		errInvalidConfiguration: errInvalidValue, errInvalidPitch: errInvalidValue,
		errInvalidSymbol: errNotFound, errInvalidDeviceFunction: errInvalidHandle,
	}[code], code)
}

func (s *server) statusName(code status) string {
	name, _ := s.forCall(code).words(s.function.driver)
	return name
}

func withoutStatus(err error) error {
	if _, ok := errors.AsType[status](err); ok {
		return nil
	}
	return err
}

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

func statusCalls() calls {
	peek := func(s *server, _ arguments) error {
		s.result = uint64(cmp.Or(s.sticky, s.thread.lastError))
		return nil
	}
	return calls{
		"cudaPeekAtLastError": peek,
		"cudaGetLastError": func(s *server, a arguments) error {
			defer func() { s.thread.lastError = 0 }()
			return peek(s, a)
		},
		"cudaGetErrorName cudaGetErrorString cuGetErrorName cuGetErrorString": (*server).describeStatus,
	}
}

func (s *server) describeStatus(a arguments) (err error) {
	name, text := status(a[0]).words(s.function.driver)
	if strings.HasSuffix(s.function.name, "Name") {
		text = name
	}
	switch {
	case !s.function.driver:
		s.result, err = s.keep(cmp.Or(text, "unrecognized error code"))
		return err
	case text == "":
		return cmp.Or(put(s, a[1], uint64(0)), error(errInvalidValue))
	default:
		return s.putKept(a[1], text)
	}
}
