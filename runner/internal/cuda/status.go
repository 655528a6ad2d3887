package cuda

// status is a cudaError_t.
type status uint32

const (
	errInvalidValue           status = 1
	errMemoryAllocation       status = 2
	errInvalidConfiguration   status = 9
	errInvalidSymbol          status = 13
	errInvalidMemcpyDirection status = 21
	errInvalidDeviceFunction  status = 98
	errInvalidDevice          status = 101
	errInvalidResourceHandle  status = 400
	errLaunchOutOfResources   status = 701
	errNotSupported           status = 801
)

// words returns the name and the string that CUDA gives a status.
func (s status) words() [2]string {
	words, known := map[status][2]string{
		0:                         {"cudaSuccess", "no error"},
		errInvalidValue:           {"cudaErrorInvalidValue", "invalid argument"},
		errMemoryAllocation:       {"cudaErrorMemoryAllocation", "out of memory"},
		errInvalidConfiguration:   {"cudaErrorInvalidConfiguration", "invalid configuration argument"},
		errInvalidSymbol:          {"cudaErrorInvalidSymbol", "invalid device symbol"},
		errInvalidMemcpyDirection: {"cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"},
		errInvalidDeviceFunction:  {"cudaErrorInvalidDeviceFunction", "invalid device function"},
		errInvalidDevice:          {"cudaErrorInvalidDevice", "invalid device ordinal"},
		errInvalidResourceHandle:  {"cudaErrorInvalidResourceHandle", "invalid resource handle"},
		errLaunchOutOfResources:   {"cudaErrorLaunchOutOfResources", "too many resources requested for launch"},
		errNotSupported:           {"cudaErrorNotSupported", "operation not supported"},
	}[s]
	if !known {
		return [2]string{"unrecognized error code", "unrecognized error code"}
	}
	return words
}

func (s status) name() string { return s.words()[0] }

func (s status) Error() string { return s.words()[1] }

func (s *server) peekAtLastError(arguments) (order, error) {
	return order{result: uint64(s.lastError[s.call.thread])}, nil
}

func (s *server) takeLastError(a arguments) (order, error) {
	defer delete(s.lastError, s.call.thread)
	return s.peekAtLastError(a)
}
