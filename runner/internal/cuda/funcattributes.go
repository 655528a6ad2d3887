package cuda

import (
	"cmp"
	"fmt"

	"github.com/warpsim/warpsim/runner/internal/command"
)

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
