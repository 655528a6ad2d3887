// Package libraries connects the stand-ins for cuBLAS, cuFFT, cuRAND and NVML to the CUDA runtime of the calling process.
package libraries

import (
	"errors"
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/device"
	"github.com/warpsim/warpsim/runner/internal/cuda/launches"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/modules"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
	"github.com/warpsim/warpsim/runner/internal/cuda/transfers"
	"github.com/warpsim/warpsim/runner/internal/standin"
	"github.com/warpsim/warpsim/runner/internal/standin/blas"
	"github.com/warpsim/warpsim/runner/internal/standin/fft"
	"github.com/warpsim/warpsim/runner/internal/standin/nvml"
	"github.com/warpsim/warpsim/runner/internal/standin/random"
)

// Libraries is what the stand-ins keep for a process, besides their handles, which are on its heap.
type Libraries struct {
	caller   *api.Caller
	gpu      *api.GPU
	streams  *streams.Streams
	memory   *memory.Memory
	modules  *modules.Modules
	launcher *launches.Launcher
	copier   *transfers.Copier
	standIns []*standin.Library

	// Kernels are those that have been generated, by their launches' keys.
	Kernels   map[string]*modules.Kernel
	Scratches map[scratchOwner]*memory.Region
	Plans     fft.Plans
	Legacy    blas.Legacy
}

// scratchOwner is a sequence of work that nothing else overlaps. What is captured from a stream may be launched in any other.
type scratchOwner struct {
	Stream  *streams.Stream
	Capture uint64
}

// New returns a Libraries that has generated nothing.
func New(caller *api.Caller, gpu *api.GPU, s *streams.Streams, m *memory.Memory, code *modules.Modules,
	launcher *launches.Launcher, copier *transfers.Copier,
) *Libraries {
	return &Libraries{
		caller: caller, gpu: gpu, streams: s, memory: m, modules: code, launcher: launcher, copier: copier,
		Kernels: map[string]*modules.Kernel{}, Scratches: map[scratchOwner]*memory.Region{},
	}
}

// Reset forgets what was in device memory.
func (l *Libraries) Reset() {
	clear(l.Scratches)
	l.Plans.ByHandle = nil
}

// Calls has the one function through which the shim passes on all of the libraries' calls.
func (l *Libraries) Calls(usePrimaryContext func()) api.Calls {
	return api.Calls{"standIn": func(a api.Args) error {
		record, err := api.Read[standin.Record](l.caller, a[0])
		if err != nil {
			return err
		}
		call := standin.NewCall(host{l}, &record)
		l.caller.Function.Name = call.Called // for messages
		if !strings.HasPrefix(call.Called, "nvml") {
			usePrimaryContext()
		}
		return l.answer(call)
	}}
}

func (l *Libraries) answer(call *standin.Call) error {
	if l.standIns == nil { // Most programs use none.
		identity := nvml.Identity{UUID: [16]byte(device.UUID()), BusID: device.BusID, DriverVersion: device.DriverVersion}
		l.standIns = []*standin.Library{blas.Library(&l.Legacy), fft.Library(&l.Plans), random.Library(), nvml.Library(identity)}
	}
	for _, library := range l.standIns {
		if strings.HasPrefix(call.Called, library.Prefix) {
			result, err := library.Answer(call)
			l.caller.Result = result
			return l.explain(call, err)
		}
	}
	return fmt.Errorf("the program has called %q, which warpsim did not give it", call.Called)
}

// explain tells the user why a call has failed. It returns only an error that ends the run.
func (l *Libraries) explain(call *standin.Call, err error) error {
	if unsupported, is := errors.AsType[*standin.UnsupportedError](err); is {
		return api.WithoutStatus(l.gpu.NoteUnsupported(call.Called+" "+unsupported.How, fmt.Sprint("status ", l.caller.Result)))
	}
	if _, isStatus := errors.AsType[*standin.Status](err); isStatus {
		l.gpu.Warn(fmt.Sprintf("%s returns status %d: %v", call.Called, l.caller.Result, err))
		return nil
	}
	return err
}
