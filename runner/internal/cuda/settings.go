package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// limit is a cudaLimit.
type limit uint32

const (
	stackSize limit = iota
	printfBufferSize
	heapSize
	syncDepth
	pendingLaunches
	l2FetchGranularity
	persistingL2Size
)

// settings are what a program can set for the whole device, and what it has learnt of it.
type settings struct {
	limits                 map[limit]uint64
	flags, cachePreference int
	properties             map[command.Property]int
}

func newSettings() settings {
	defaults := sim.DefaultLimits()
	return settings{properties: map[command.Property]int{}, limits: map[limit]uint64{
		stackSize: defaults.StackBytes, printfBufferSize: 1 << 20, heapSize: defaults.HeapBytes,
		syncDepth: 2, pendingLaunches: 2048, l2FetchGranularity: 64, persistingL2Size: 0,
	}}
}

func settingCalls() calls {
	const mapHost = 8 // which is always so
	return calls{
		"cudaDeviceSynchronize cudaThreadSynchronize cuCtxSynchronize cuCtxSynchronize_v2": func(s *server, _ arguments) error { return s.synchronize() },
		"cudaDeviceReset cudaThreadExit":                      func(s *server, _ arguments) error { return s.reset() },
		"cudaDeviceSetLimit cudaThreadSetLimit cuCtxSetLimit": (*server).setLimit,
		"cudaDeviceGetLimit cudaThreadGetLimit cuCtxGetLimit": func(s *server, a arguments) error {
			value, known := s.limits[limit(a[1])]
			if !known {
				return errUnsupportedLimit
			}
			return put(s, a[0], value)
		},
		"cudaDeviceSetCacheConfig cudaThreadSetCacheConfig cuCtxSetCacheConfig":                                          func(s *server, a arguments) error { return choose(&s.cachePreference, a[0], lastCachePreference) },
		"cudaDeviceGetCacheConfig cudaThreadGetCacheConfig cuCtxGetCacheConfig":                                          func(s *server, a arguments) error { return s.put32(a[0], s.cachePreference) },
		"cudaSetDeviceFlags cuCtxSetFlags":                                                                               func(s *server, a arguments) error { return choose(&s.flags, a[0], 0xff) },
		"cudaGetDeviceFlags cuCtxGetFlags":                                                                               func(s *server, a arguments) error { return s.put32(a[0], s.flags|mapHost) },
		"cudaDeviceGetSharedMemConfig cuCtxGetSharedMemConfig":                                                           giving(1), // banks are four bytes wide
		"cudaDeviceSetSharedMemConfig cuCtxSetSharedMemConfig cudaCtxResetPersistingL2Cache cuCtxResetPersistingL2Cache": accept,
	}
}

const lastCachePreference = 3

// choose sets a setting that is a small number.
func choose(setting *int, argument uint64, last uint32) error {
	if uint32(argument) > last {
		return errInvalidValue
	}
	*setting = int(uint32(argument))
	return nil
}

func (s *server) setLimit(a arguments) error {
	which := limit(a[0])
	before, known := s.limits[which]
	if !known {
		return errUnsupportedLimit
	}
	if s.limits[which] = a[1]; which != stackSize && which != heapSize {
		return nil
	}
	err := s.synchronize()
	if err == nil {
		err = only(s.do(&command.Command{Op: command.SetLimits, Limits: &sim.Limits{StackBytes: s.limits[stackSize], HeapBytes: s.limits[heapSize]}}))
	}
	if err != nil {
		s.limits[which] = before
	}
	return err
}

// reset destroys all that the program has made. Modules are loaded afresh when they are next used.
func (s *server) reset() error {
	if err := s.synchronize(); err != nil {
		return err
	}
	s.streamHandles.items, s.events.items, s.arrays.items, s.launchesChanged = nil, nil, nil, true
	s.flags, s.cachePreference = 0, 0
	s.unloadModules()
	return cmp.Or(s.destroyTextures(), s.freeAll())
}
