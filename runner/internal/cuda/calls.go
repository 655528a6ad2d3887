package cuda

import (
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// handlers has the calls that are supported, by name.
func handlers() map[string]handler {
	// These have no effect on a GPU either: they are hints.
	accept := func(*server, arguments) (order, error) { return order{}, nil }
	return map[string]handler{
		"__cudaRegisterFatBinary":    (*server).registerFatBinary,
		"__cudaRegisterFatBinaryEnd": accept,
		"__cudaInitModule":           func(*server, arguments) (order, error) { return order{result: 1}, nil },
		"__cudaRegisterFunction":     (*server).registerFunction,
		"__cudaRegisterVar":          (*server).registerVariable,
		"__cudaRegisterManagedVar":   (*server).registerManaged,
		"__cudaGetKernel":            func(s *server, a arguments) (order, error) { return s.giving64(a[0], a[1]) },
		"cudaLaunchKernel":           (*server).launch,

		"cudaMalloc":                (*server).malloc,
		"cudaFree":                  (*server).free,
		"cudaMallocHost":            (*server).mallocHost,
		"cudaHostAlloc":             (*server).hostAlloc,
		"cudaFreeHost":              (*server).freeHost,
		"cudaMemGetInfo":            (*server).memoryInfo,
		"cudaMemcpy":                withZero(4, (*server).memcpy),
		"cudaMemcpyAsync":           (*server).memcpy,
		"cudaMemset":                withZero(3, (*server).memset),
		"cudaMemsetAsync":           (*server).memset,
		"cudaMemcpyToSymbol":        withZero(5, (*server).copyToSymbol),
		"cudaMemcpyToSymbolAsync":   (*server).copyToSymbol,
		"cudaMemcpyFromSymbol":      withZero(5, (*server).copyFromSymbol),
		"cudaMemcpyFromSymbolAsync": (*server).copyFromSymbol,
		"cudaGetSymbolAddress":      (*server).symbolAddress,

		"cudaStreamCreate":          withZero(1, (*server).createStream),
		"cudaStreamCreateWithFlags": (*server).createStream,
		"cudaStreamDestroy":         (*server).destroyStream,
		"cudaStreamSynchronize":     (*server).syncStream,
		"cudaStreamQuery":           (*server).syncStream, // or polling would never end
		"cudaStreamWaitEvent":       (*server).waitEvent,
		"cudaEventCreate":           withZero(1, (*server).createEvent),
		"cudaEventCreateWithFlags":  (*server).createEvent,
		"cudaEventDestroy":          (*server).destroyEvent,
		"cudaEventRecord":           (*server).recordEvent,
		"cudaEventSynchronize":      (*server).syncEvent,
		"cudaEventQuery":            (*server).syncEvent,
		"cudaEventElapsedTime":      (*server).elapsedTime,
		"cudaEventElapsedTime_v2":   (*server).elapsedTime,

		"cudaDeviceSynchronize":      (*server).synchronize,
		"cudaThreadSynchronize":      (*server).synchronize,
		"cudaDeviceReset":            (*server).reset,
		"cudaThreadExit":             (*server).reset,
		"cudaGetDeviceCount":         func(s *server, a arguments) (order, error) { return s.giving32(a[0], 1) },
		"cudaGetDevice":              func(s *server, a arguments) (order, error) { return s.giving32(a[0], 0) },
		"cudaSetDevice":              func(_ *server, a arguments) (order, error) { return order{}, checkDevice(a[0]) },
		"cudaGetDeviceProperties":    (*server).deviceProperties,
		"cudaGetDeviceProperties_v2": (*server).deviceProperties,
		"cudaDeviceGetAttribute":     (*server).deviceAttribute,
		"cudaRuntimeGetVersion":      (*server).runtimeVersion,
		"cudaDriverGetVersion":       (*server).runtimeVersion,
		"cudaFuncSetCacheConfig":     accept,
		"cudaDeviceSetCacheConfig":   accept,
		"cudaProfilerStart":          profiler(true),
		"cudaProfilerStop":           profiler(false),

		"cudaGetLastError":    (*server).takeLastError,
		"cudaPeekAtLastError": (*server).peekAtLastError,
		"cudaGetErrorName":    func(s *server, a arguments) (order, error) { return s.givingString(status(a[0]).name()) },
		"cudaGetErrorString":  func(s *server, a arguments) (order, error) { return s.givingString(status(a[0]).Error()) },

		"nvtxDomainCreateA":         inDefaultDomain(registerText((*server).narrowText)),
		"nvtxDomainCreateW":         inDefaultDomain(registerText((*server).wideText)),
		"nvtxDomainRangeEnd":        (*server).endRange,
		"nvtxDomainRangePop":        (*server).popRange,
		"nvtxDomainRangePushEx":     pushRange((*server).attributeText),
		"nvtxDomainRangeStartEx":    startRange((*server).attributeText),
		"nvtxDomainRegisterStringA": registerText((*server).narrowText),
		"nvtxDomainRegisterStringW": registerText((*server).wideText),
		"nvtxRangeEnd":              inDefaultDomain((*server).endRange),
		"nvtxRangePop":              inDefaultDomain((*server).popRange),
		"nvtxRangePushA":            inDefaultDomain(pushRange((*server).narrowText)),
		"nvtxRangePushEx":           inDefaultDomain(pushRange((*server).attributeText)),
		"nvtxRangePushW":            inDefaultDomain(pushRange((*server).wideText)),
		"nvtxRangeStartA":           inDefaultDomain(startRange((*server).narrowText)),
		"nvtxRangeStartEx":          inDefaultDomain(startRange((*server).attributeText)),
		"nvtxRangeStartW":           inDefaultDomain(startRange((*server).wideText)),

		"time": (*server).hostTime,
	}
}

// withZero makes the plain form of a call from the one that has a last argument more, a stream or flags.
func withZero(last int, full handler) handler {
	return func(s *server, a arguments) (order, error) {
		a[last] = 0
		return full(s, a)
	}
}

func (s *server) hostTime(a arguments) (order, error) {
	reply, err := s.do(&command.Command{Op: command.HostTime, Nanoseconds: int64(a[0]) * int64(time.Second)})
	return order{result: uint64(reply.Nanoseconds / int64(time.Second))}, err
}
