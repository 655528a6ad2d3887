package api

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Status is a cudaError_t. A CUresult is the same, but for a few.
type Status uint32

// The statuses that handlers return.
const (
	ErrInvalidValue              Status = 1
	ErrMemoryAllocation          Status = 2
	ErrNotInitialized            Status = 3
	ErrInvalidConfiguration      Status = 9
	ErrInvalidPitch              Status = 12
	ErrInvalidSymbol             Status = 13
	ErrInvalidChannels           Status = 20
	ErrInvalidMemcpyDirection    Status = 21
	ErrInvalidFilter             Status = 26
	ErrInvalidNormalization      Status = 27
	ErrInvalidDeviceFunction     Status = 98
	ErrInvalidDevice             Status = 101
	ErrInvalidImage              Status = 200
	ErrInvalidContext            Status = 201
	ErrUnsupportedLimit          Status = 215
	ErrInvalidPTX                Status = 218
	ErrFileNotFound              Status = 301
	ErrInvalidHandle             Status = 400
	ErrIllegalState              Status = 401
	ErrNotFound                  Status = 500
	ErrNotReady                  Status = 600
	ErrIllegalAddress            Status = 700
	ErrLaunchOutOfResources      Status = 701
	ErrAssert                    Status = 710
	ErrAlreadyRegistered         Status = 712
	ErrNotRegistered             Status = 713
	ErrHardwareStack             Status = 714
	ErrIllegalInstruction        Status = 715
	ErrMisalignedAddress         Status = 716
	ErrLaunchFailure             Status = 719
	ErrCooperativeLaunchTooLarge Status = 720
	ErrNotPermitted              Status = 800
	ErrNotSupported              Status = 801
	ErrCaptureUnsupported        Status = 900
	ErrCaptureInvalidated        Status = 901
	ErrCaptureMerge              Status = 902
	ErrCaptureUnmatched          Status = 903
	ErrCaptureUnjoined           Status = 904
	ErrCaptureIsolation          Status = 905
	ErrCaptureImplicit           Status = 906
	ErrCapturedEvent             Status = 907
	ErrCaptureWrongThread        Status = 908
	ErrUpdateFailure             Status = 910
	ErrInvalidClusterSize        Status = 912
)

// statuses has a line for each: its number, its names in the runtime and in the driver or "-",
// and, for those that programs meet, the string that they expect.
//
//go:embed statuses.txt
var statuses string

var wordStart = regexp.MustCompile(`([a-z])([A-Z])`)

// Words returns a status's name and string in the driver or the runtime, or "" if it has none there.
func (s Status) Words(driver bool) (name, text string) {
	_, line, found := strings.Cut("\n"+statuses, "\n"+strconv.Itoa(int(s))+" ")
	if !found {
		return "", ""
	}
	line, _, _ = strings.Cut(line, "\n")
	fields := append(strings.SplitN(line, " ", 3), "")
	name = fields[0]
	if driver {
		name = fields[1]
	}
	if name == "-" {
		return "", ""
	}
	bare := strings.TrimPrefix(strings.TrimPrefix(name, "cudaError"), "CUDA_ERROR_")
	spelt := strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(bare, "$1 $2"), "_", " "))
	return name, cmp.Or(fields[2], spelt)
}

func (s Status) Error() string { return fmt.Sprintf("CUDA status %d", uint32(s)) }

// inDriver is what the driver returns where the runtime returns s.
func (s Status) inDriver() Status {
	switch s {
	case ErrInvalidConfiguration, ErrInvalidPitch:
		return ErrInvalidValue
	case ErrInvalidSymbol:
		return ErrNotFound
	case ErrInvalidDeviceFunction:
		return ErrInvalidHandle
	default:
		return s
	}
}

// IsStatus tells an error that goes to the program from one that ends the run.
func IsStatus(err error) bool {
	_, is := errors.AsType[Status](err)
	return is
}

// WithoutStatus keeps only an error that ends the run.
func WithoutStatus(err error) error {
	if IsStatus(err) {
		return nil
	}
	return err
}
