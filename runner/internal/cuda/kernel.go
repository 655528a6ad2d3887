package cuda

import (
	"cmp"
	"fmt"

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
		"cuFuncGetAttribute cuKernelGetAttribute":                                 ofKernel(2, (*server).kernelAttribute),
		"cudaFuncSetAttribute cuFuncSetAttribute cudaKernelSetAttributeForDevice": ofKernel(0, (*server).setKernelAttribute),
		"cuKernelSetAttribute": func(s *server, a arguments) error {
			a[0], a[1], a[2] = a[2], a[0], a[1]
			return ofKernel(0, (*server).setKernelAttribute)(s, a)
		},
		"cudaFuncSetCacheConfig cudaFuncSetSharedMemConfig cuFuncSetCacheConfig cuFuncSetSharedMemConfig cuKernelSetCacheConfig": func(s *server, a arguments) error {
			_, err := s.kernels.get(a[0], errInvalidDeviceFunction)
			return cmp.Or(err, choose(new(int), a[1], lastCachePreference))
		},
		"cudaFuncGetName cuFuncGetName cuKernelGetName": ofKernel(1, func(s *server, k *kernel, a arguments) error { return s.putKept(a[0], k.name) }),
		"cudaFuncGetParamInfo cuFuncGetParamInfo cuKernelGetParamInfo": ofKernel(0, func(s *server, k *kernel, a arguments) error {
			if a[1] >= uint64(len(k.resources.Params)) {
				return errInvalidValue
			}
			p := k.resources.Params[a[1]]
			return cmp.Or(put(s, a[2], uint64(p.Offset)), offer(s, a[3], uint64(p.Size)))
		}),
	}
}

// funcAttributes is a cudaFuncAttributes.
type funcAttributes struct {
	SharedBytes, ConstBytes, LocalBytes                                               uint64
	MaxThreads, Registers, PTXVersion, BinaryVersion, CachesAll, MaxDynamic, CarveOut int32
	_                                                                                 [23]int32 // about clusters, and reserved
}

func (k *kernel) mostDynamicShared() int {
	if k.dynamicShared != unset {
		return k.dynamicShared
	}
	return max(plainShared-k.resources.SharedBytes, 0)
}

func (s *server) kernelAttributes(k *kernel) (*funcAttributes, error) {
	r := k.resources
	all := &funcAttributes{
		SharedBytes: uint64(r.SharedBytes), ConstBytes: uint64(r.ConstBytes), LocalBytes: uint64(r.LocalBytes),
		Registers: int32(cmp.Or(k.registers.Count, r.EstimatedRegisters)), PTXVersion: int32(r.Target), BinaryVersion: int32(r.Target),
		MaxDynamic: int32(k.mostDynamicShared()), CarveOut: int32(k.carveOut),
	}
	for threads := r.MaxThreads; threads > 0; threads = lessByAWarp(threads) {
		if blocks, err := s.occupancy(k, threads, 0); err != nil || blocks > 0 {
			all.MaxThreads = int32(threads)
			return all, err
		}
	}
	return all, nil
}

func (s *server) kernelAttribute(k *kernel, a arguments) error {
	const clusterAttributes = 6
	all, err := s.kernelAttributes(k)
	values := append([]int32{
		all.MaxThreads, int32(all.SharedBytes), int32(all.ConstBytes), int32(all.LocalBytes), all.Registers,
		all.PTXVersion, all.BinaryVersion, all.CachesAll, all.MaxDynamic, all.CarveOut,
	}, make([]int32, clusterAttributes)...)
	if err != nil || int(uint32(a[1])) >= len(values) {
		return cmp.Or(err, error(errInvalidValue))
	}
	return put(s, a[0], values[uint32(a[1])])
}

func (s *server) setKernelAttribute(k *kernel, a arguments) error {
	const maxDynamicShared, carveOut, last = 8, 9, 15
	switch which, value := uint32(a[1]), int(int32(a[2])); {
	case which == maxDynamicShared:
		most, err := s.property(command.SharedPerBlock)
		if err != nil {
			return err
		}
		if value < 0 || value+k.resources.SharedBytes > most {
			return s.refuse(errInvalidValue, "%d bytes of dynamic and %d of static shared memory are more than shared.per_block, %d", value, k.resources.SharedBytes, most)
		}
		k.dynamicShared, s.launchesChanged = value, true
	case which == carveOut && value >= unset && value <= 100:
		k.carveOut = value
	case which > carveOut && which <= last:
		return s.unsupported(fmt.Sprintf("of attribute %d, which is about clusters,", which))
	default:
		return errInvalidValue
	}
	return nil
}
