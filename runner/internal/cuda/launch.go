package cuda

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// shape is the size of a launch.
type shape struct {
	Grid, Block [3]uint32
	Shared      uint64 // dynamic
}

// launchRequest is a launch as a call gives it.
type launchRequest struct {
	shape
	kernel, arguments, extra uint64
	cooperative              bool
}

type launchWork struct {
	launch sim.Launch
	kernel *kernel
	handle uint64
}

func launchCalls() calls {
	return calls{
		"cudaLaunchKernel __cudaLaunchKernel cuLaunchKernel":    inStream(8, plainLaunch(false)),
		"cudaLaunchCooperativeKernel cuLaunchCooperativeKernel": withZero(10, inStream(8, plainLaunch(true))),
		"cudaLaunchKernelExC": withZero(3, (*server).launchWithConfig),
		"cuLaunchKernelEx":    (*server).launchWithConfig,
	}
}

func plainLaunch(cooperative bool) maker {
	return func(s *server, a arguments) (work, error) {
		size := shape{[3]uint32{uint32(a[1]), uint32(a[2]), uint32(a[3])}, [3]uint32{uint32(a[4]), uint32(a[5]), uint32(a[6])}, s.sharedSize(a[7])}
		return s.prepareLaunch(&launchRequest{size, a[0], a[9], a[10], cooperative})
	}
}

// sharedSize is for an argument that has 32 bits in the driver.
func (s *server) sharedSize(argument uint64) uint64 {
	if s.function.driver {
		return uint64(uint32(argument))
	}
	return argument
}

func (s *server) launchWithConfig(a arguments) error {
	// These attributes would change a result. The others are hints, or allow an overlap that is never promised.
	const cooperative, clusterSize, programmaticEvent, completionEvent, deviceUpdatable = 2, 4, 7, 12, 13
	config, err := read[struct {
		Shape                     shape
		Stream, Attributes, Count uint64
	}](s, a[0])
	if err != nil {
		return err
	}
	config.Shape.Shared = s.sharedSize(config.Shape.Shared)
	request := &launchRequest{shape: config.Shape, kernel: a[1], arguments: a[2], extra: a[3]}
	attributes, err := readList[struct {
		ID, _ uint32
		Value [16]uint32
	}](s, config.Attributes, uint64(uint32(config.Count)))
	if err != nil {
		return err
	}
	for _, attribute := range attributes {
		switch id, value := attribute.ID, attribute.Value; {
		case id == cooperative:
			request.cooperative = value[0] != 0
		case id == clusterSize && value[0]*value[1]*value[2] > 1:
			return s.unsupported("with clusters")
		case id == programmaticEvent, id == completionEvent, id == deviceUpdatable:
			return s.unsupported(fmt.Sprintf("with attribute %d", id))
		}
	}
	a[0] = config.Stream
	return inStream(0, func(*server, arguments) (work, error) { return s.prepareLaunch(request) })(s, a)
}

func (k *kernel) launch(size shape) *sim.Launch {
	return &sim.Launch{
		Module: k.module.number, Symbol: k.name, Grid: size.Grid, Block: size.Block, DynamicShared: int(size.Shared),
		Registers: k.registers.Count, RegistersFrom: k.registers.From,
	}
}

func (s *server) prepareLaunch(r *launchRequest) (work, error) {
	k, err := s.kernel(r.kernel)
	if err != nil {
		return nil, err
	}
	if r.Shared > uint64(k.mostDynamicShared()) {
		return nil, s.refuse(errInvalidValue, "%s may have %d bytes of dynamic shared memory, not %d; as on a GPU, "+
			"more needs cudaFuncSetAttribute with cudaFuncAttributeMaxDynamicSharedMemorySize", k.name, k.mostDynamicShared(), r.Shared)
	}
	w := &launchWork{launch: *k.launch(r.shape), kernel: k, handle: r.kernel}
	w.launch.Cooperative = r.cooperative
	switch {
	case s.call.Posted:
		w.launch.Params = bytes.Clone(s.params)
		return w, nil
	case r.arguments == 0 && r.extra != 0:
		w.launch.Params, err = s.readPacked(r.extra, k.resources.ParamBytes)
	case r.arguments == 0 && len(k.resources.Params) > 0:
		err = errInvalidValue
	default:
		w.launch.Params, err = s.link.Gather(r.arguments, k.resources.Params, k.resources.ParamBytes)
	}
	return w, cmp.Or(err, s.exposeArguments(w.launch.Params))
}

// readPacked reads arguments that the program has packed itself, and names in a list of keys and values.
func (s *server) readPacked(list uint64, size int) ([]byte, error) {
	const end, bufferKey, sizeKey = 0, 1, 2
	values := map[uint64]uint64{}
	for ; ; list += 16 {
		key, err := read[uint64](s, list)
		if err == nil && key == end {
			break
		}
		if err != nil || key > sizeKey {
			return nil, cmp.Or(err, error(errInvalidValue))
		}
		if values[key], err = read[uint64](s, list+8); err != nil {
			return nil, err
		}
	}
	if given, err := read[uint64](s, values[sizeKey]); err != nil || given < uint64(size) {
		return nil, cmp.Or(err, error(errInvalidValue))
	}
	params, err := readList[byte](s, values[bufferKey], uint64(size))
	return append([]byte{}, params...), err
}

func (w *launchWork) run(s *server, in *stream) error {
	if err := s.push(); err != nil {
		return err
	}
	launch := w.launch
	launch.Stream = in.Stream
	if err := only(s.give(&command.Command{Op: command.Launch, Launch: &launch, Structs: w.kernel.structs})); err != nil {
		return err
	}
	if s.markBusy(in); s.launchesBlock {
		return s.await(&command.Command{Op: command.SyncStream, Stream: in.Stream}, in)
	}
	return nil
}
