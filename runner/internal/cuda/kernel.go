package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/fatbin"
	"github.com/warpsim/warpsim/runner/internal/input"
	"github.com/warpsim/warpsim/sim"
)

const unset = -1

// kernel is a function that the host can launch.
type kernel struct {
	module      *module
	nameAddress uint64
	name        string

	// These are known once it has been used.
	resources *sim.Resources
	structs   []sim.Param
	registers fatbin.Registers

	dynamicShared, carveOut int // as the program has set them
}

func newKernel(m *module, nameAddress uint64, name string) *kernel {
	return &kernel{module: m, nameAddress: nameAddress, name: name, dynamicShared: unset, carveOut: unset}
}

// kernel returns one that is ready to be launched.
func (s *server) kernel(handle uint64) (*kernel, error) {
	k, err := s.kernels.get(handle, errInvalidDeviceFunction)
	if err == nil {
		err = s.load(k.module)
	}
	if err == nil && k.resources == nil {
		if k.name, err = s.link.ReadString(k.nameAddress); err == nil {
			err = s.describe(k)
		}
	}
	return k, err
}

func (s *server) describe(k *kernel) error {
	reply, err := s.attempt(&command.Command{Op: command.DescribeKernel, Module: k.module.number, Name: k.name})
	switch {
	case err != nil:
		return err
	case reply.Refusal == command.BadArgument && k.module.wrapper == 0:
		return errNotFound
	case reply.Refusal != "":
		return input.Errorf("%s", reply.Message)
	}
	k.resources, k.registers = reply.Kernel, k.module.code.Registers(k.name)
	for _, p := range k.resources.Params {
		if p.Array {
			k.structs = append(k.structs, p)
		}
	}
	return nil
}

// ofKernel is for a call that names a kernel in one of its arguments.
func ofKernel(place int, handle func(*server, *kernel, arguments) error) handler {
	return func(s *server, a arguments) error {
		k, err := s.kernel(a[place])
		if err != nil {
			return err
		}
		return handle(s, k, a)
	}
}

func kernelCalls() calls {
	return calls{
		"cudaFuncGetAttributes": ofKernel(1, func(s *server, k *kernel, a arguments) error {
			all, err := s.kernelAttributes(k)
			return cmp.Or(err, put(s, a[0], all))
		}),
		"cuFuncGetAttribute": ofKernel(2, (*server).kernelAttribute),
		"cudaFuncSetAttribute cuFuncSetAttribute cudaKernelSetAttributeForDevice":                         ofKernel(0, (*server).setKernelAttribute),
		"cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cuFuncSetCacheConfig cuFuncSetSharedMemConfig": (*server).setKernelCache,
		"cudaFuncGetName cuFuncGetName":           ofKernel(1, (*server).kernelName),
		"cudaFuncGetParamInfo cuFuncGetParamInfo": ofKernel(0, (*server).kernelParam),
	}
}

func (s *server) setKernelCache(a arguments) error {
	_, err := s.kernels.get(a[0], errInvalidDeviceFunction)
	return cmp.Or(err, choose(new(int), a[1], lastCachePreference))
}

func (s *server) kernelName(k *kernel, a arguments) error { return s.putKept(a[0], k.name) }

func (s *server) kernelParam(k *kernel, a arguments) error {
	if a[1] >= uint64(len(k.resources.Params)) {
		return errInvalidValue
	}
	p := k.resources.Params[a[1]]
	return cmp.Or(put(s, a[2], uint64(p.Offset)), offer(s, a[3], uint64(p.Size)))
}
