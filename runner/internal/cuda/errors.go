package cuda

import (
	"cmp"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
)

// lastErrors is what cudaGetLastError returns in each thread.
type lastErrors struct {
	caller *api.Caller
	gpu    *api.GPU
	// failures counts the calls that have failed since a kernel's fault.
	failures int

	ByThread map[uint32]api.Status
}

func newLastErrors(caller *api.Caller, gpu *api.GPU) *lastErrors {
	return &lastErrors{caller: caller, gpu: gpu, ByThread: map[uint32]api.Status{}}
}

func (e *lastErrors) calls() api.Calls {
	return api.Calls{
		"cudaPeekAtLastError": e.peek,
		"cudaGetLastError": func(a api.Args) error {
			defer delete(e.ByThread, e.caller.Thread)
			return e.peek(a)
		},
		"cudaGetErrorName cudaGetErrorString cuGetErrorName cuGetErrorString": e.describe,
	}
}

func (e *lastErrors) peek(api.Args) error {
	e.caller.Result = uint64(cmp.Or(e.gpu.Sticky, e.ByThread[e.caller.Thread]))
	return nil
}

func (e *lastErrors) describe(a api.Args) (err error) {
	asked := e.caller.Function
	name, text := api.Status(a[0]).Words(asked.Driver)
	if strings.HasSuffix(asked.Name, "Name") {
		text = name
	}
	switch {
	case !asked.Driver:
		e.caller.Result, err = e.caller.Keep(cmp.Or(text, "unrecognized error code"))
		return err
	case text == "":
		return cmp.Or(api.Put(e.caller, a[1], uint64(0)), error(api.ErrInvalidValue))
	default:
		return e.caller.PutKept(a[1], text)
	}
}

// fail ends a call with a status. A program that ignores a fault might loop for ever, so in the end it is stopped.
func (e *lastErrors) fail(code api.Status) error {
	const patience = 10_000
	e.caller.Result = uint64(e.caller.Returned(code))
	if !e.caller.Function.Driver && code != api.ErrNotReady {
		e.ByThread[e.caller.Thread] = code
	}
	if e.gpu.Sticky != 0 {
		e.failures++
	}
	if e.failures > patience {
		return e.gpu.Fault
	}
	return nil
}
