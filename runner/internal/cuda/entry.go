package cuda

import (
	"cmp"
	"slices"
	"strings"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// entryCalls are those by which a program finds its way to the others.
func entryCalls() calls {
	return calls{
		"cuInit": func(s *server, a arguments) error {
			if uint32(a[0]) != 0 {
				return errInvalidValue
			}
			s.initialized = true
			return nil
		},
		"cuDriverGetVersion cudaDriverGetVersion": func(s *server, a arguments) error {
			toolkit, err := s.toolkitVersion()
			return cmp.Or(err, s.put32(a[0], max(toolkit, leastDriverVersion)))
		},
		"cuGetProcAddress": withZero(4, (*server).findFunction),
		"cuGetProcAddress_v2 cudaGetDriverEntryPointByVersion": (*server).findFunction,
		"cudaGetDriverEntryPoint": func(s *server, a arguments) error {
			version, err := s.runtimeVersion()
			a[2], a[3], a[4] = uint64(version), a[2], a[3]
			return cmp.Or(err, s.findFunction(a))
		},
		"cuGetExportTable cudaGetExportTable": (*server).refusePrivateUse,
		"time": func(s *server, a arguments) (err error) {
			s.result, err = journalledTime(a[0], s.do)
			return err
		},
	}
}

// findFunction gives the newest form of a driver function that a version of CUDA has.
func (s *server) findFunction(a arguments) error {
	const perThreadFlag = 2
	name, err := s.link.ReadString(a[0])
	if err != nil {
		return err
	}
	since := map[string]uint32{
		"cuCtxCreate_v3": 11040, "cuCtxCreate_v4": 12050, "cuGetProcAddress_v2": 12000, "cuMemAdvise_v2": 12020, "cuMemPrefetchAsync_v2": 12020,
		"cuStreamGetCaptureInfo_v3": 12030, "cuStreamGetCtx_v2": 12050, "cuCtxGetDevice_v2": 13000, "cuCtxSynchronize_v2": 13000,
		"cuMulticastBindAddr_v2": 13010, "cuMulticastBindMem_v2": 13010, "cuLaunchHostFunc_v2": 13020,
	}
	perThread := a[3] == perThreadFlag || a[3] == 0 && s.function.perThread
	found := -1
	for i, f := range s.functions {
		if base, _, _ := strings.Cut(f.name, "_v"); f.driver && base == name && shim.IsKnown(f.name) && since[f.name] <= uint32(a[2]) && (perThread || !f.perThread) {
			found = i // later versions, and the forms for per-thread streams, sort later
		}
	}
	var address uint64
	if found >= 0 {
		address, err = s.link.DriverFunction(found)
	} else if s.function.name == "cuGetProcAddress" {
		err = errNotFound
	}
	return cmp.Or(put(s, a[1], address), offer(s, a[4], asInt(found < 0)), err)
}

// refusePrivateUse ends the run, since what asks for the driver's private functions can seldom work without them.
func (s *server) refusePrivateUse(a arguments) error {
	if !s.function.driver {
		return s.unsupported("")
	}
	caller, err := s.link.ReadString(a[0])
	if err != nil {
		return err
	}
	closed := []string{"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse", "libcutensor", "libcupti", "libnccl", "libnpp", "libnvjpeg", "libnvinfer"}
	switch base := caller[strings.LastIndexByte(caller, '/')+1:]; {
	case strings.HasPrefix(base, "libnvrtc"), strings.HasPrefix(base, "libnvJitLink"): // the compilers only look for a cache
		return errNotFound
	case slices.ContainsFunc(closed, func(prefix string) bool { return strings.HasPrefix(base, prefix) }):
		return input.Errorf("the program uses %s, a closed library that needs the private functions of NVIDIA's driver, so warpsim cannot run it; "+
			"replace its calls with kernels that you build from source, such as those of CUTLASS, CUB or Thrust", base)
	case strings.HasPrefix(base, "libcudart"):
		return input.Errorf("the program has loaded NVIDIA's own %s; warpsim stands in for libcudart.so.12 and libcudart.so.13 where they are found by name, "+
			"so build it with CUDA 12 or 13, and `nvcc -cudart shared`", caller)
	default:
		return errStaticRuntime(caller)
	}
}
