package cuda

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/device"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/input"
)

// entryCalls are those by which a program finds its way to the others.
func (s *server) entryCalls() api.Calls {
	return api.Calls{
		"cuInit": s.Device.Initialize,
		"cuDriverGetVersion cudaDriverGetVersion": func(a api.Args) error {
			toolkit, err := s.Modules.ToolkitVersion()
			return cmp.Or(err, s.Caller.Put32(a[0], max(toolkit, device.DriverVersion)))
		},
		"cuGetProcAddress": api.WithZero(4, s.findFunction),
		"cuGetProcAddress_v2 cudaGetDriverEntryPointByVersion": s.findFunction,
		"cudaGetDriverEntryPoint": func(a api.Args) error {
			version, err := s.Modules.RuntimeVersion()
			a[2], a[3], a[4] = uint64(version), a[2], a[3]
			return cmp.Or(err, s.findFunction(a))
		},
		"cuGetExportTable cudaGetExportTable": s.refusePrivateUse,
		"time": func(a api.Args) (err error) {
			s.Caller.Result, err = journalledTime(a[0], s.GPU.Do)
			return err
		},
	}
}

func (s *server) runtimeVersion(a api.Args) error {
	version, err := s.Modules.RuntimeVersion()
	return cmp.Or(err, s.Caller.Put32(a[0], version))
}

// journalledTime returns the time that the program is to be told, given the real one.
func journalledTime(seconds uint64, do func(*command.Command) (command.Reply, error)) (uint64, error) {
	reply, err := do(&command.Command{Op: command.HostTime, Nanoseconds: int64(seconds) * int64(time.Second)})
	if err != nil {
		return seconds, api.WithoutStatus(err)
	}
	return uint64(reply.Nanoseconds / int64(time.Second)), nil
}

// findFunction gives the newest form of a driver function that a version of CUDA has.
func (s *server) findFunction(a api.Args) error {
	const perThreadFlag = 2
	name, err := s.link.ReadString(a[0])
	if err != nil {
		return err
	}
	since := map[string]uint32{
		"cuCtxCreate_v3": 11040, "cuCtxCreate_v4": 12050, "cuGetProcAddress_v2": 12000, "cuMemAdvise_v2": 12020, "cuMemPrefetchAsync_v2": 12020,
		"cuStreamGetCaptureInfo_v3": 12030, "cuStreamGetCtx_v2": 12050, "cuCtxGetDevice_v2": 13000, "cuCtxSynchronize_v2": 13000,
		"cuGraphAddNode_v2": 12030, "cuGraphAddDependencies_v2": 12030, "cuGraphRemoveDependencies_v2": 12030, "cuGraphGetEdges_v2": 12030,
		"cuGraphNodeGetDependencies_v2": 12030, "cuGraphNodeGetDependentNodes_v2": 12030, "cuStreamUpdateCaptureDependencies_v2": 12030,
		"cuGraphAddKernelNode_v2": 12000, "cuGraphKernelNodeGetParams_v2": 12000, "cuGraphKernelNodeSetParams_v2": 12000,
		"cuGraphExecKernelNodeSetParams_v2": 12000, "cuGraphExecUpdate_v2": 12000,
		"cuMulticastBindAddr_v2": 13010, "cuMulticastBindMem_v2": 13010, "cuLaunchHostFunc_v2": 13020,
	}
	perThread := a[3] == perThreadFlag || a[3] == 0 && s.Caller.Function.PerThread
	found := -1
	for i, f := range s.functions {
		if base, _, _ := strings.Cut(f.Name, "_v"); f.Driver && base == name && shim.IsKnown(f.Name) && since[f.Name] <= uint32(a[2]) && (perThread || !f.PerThread) {
			found = i // later versions, and the forms for per-thread streams, sort later
		}
	}
	var address uint64
	if found >= 0 {
		address, err = s.link.DriverFunction(found)
	} else if s.Caller.Function.Name == "cuGetProcAddress" {
		err = api.ErrNotFound
	}
	return cmp.Or(api.Put(s.Caller, a[1], address), api.Offer(s.Caller, a[4], api.AsInt(found < 0)), err)
}

// refusePrivateUse ends the run, since what asks for the driver's private functions can seldom work without them.
func (s *server) refusePrivateUse(a api.Args) error {
	if !s.Caller.Function.Driver {
		return s.GPU.Unsupported("")
	}
	caller, err := s.link.ReadString(a[0])
	if err != nil {
		return err
	}
	closed := []string{"libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse", "libcutensor", "libcupti", "libnccl", "libnpp", "libnvjpeg", "libnvinfer"}
	switch base := caller[strings.LastIndexByte(caller, '/')+1:]; {
	case strings.HasPrefix(base, "libnvrtc"), strings.HasPrefix(base, "libnvJitLink"): // the compilers only look for a cache
		return api.ErrNotFound
	case strings.HasPrefix(base, "libcudnn"):
		return input.Errorf("the program uses %s, a closed library that warpsim has no stand-in for; "+
			"in PyTorch, set torch.backends.cudnn.enabled = False, and it uses kernels of its own", base)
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
