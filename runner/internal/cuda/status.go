package cuda

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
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

func statusCalls() calls {
	return calls{
		"cudaPeekAtLastError": lastError(false),
		"cudaGetLastError":    lastError(true),
		"cudaGetErrorName cudaGetErrorString cuGetErrorName cuGetErrorString": (*server).describeStatus,
	}
}

func lastError(taken bool) handler {
	return func(s *server, _ arguments) error {
		if s.result = uint64(cmp.Or(s.sticky, s.thread.lastError)); taken {
			s.thread.lastError = 0
		}
		return nil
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
