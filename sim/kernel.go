package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/jit"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/lower"
)

// kernel is a lowered kernel. That of a trace has only its Signature.
type kernel struct {
	Signature
	sharedBytes int // static
	program     *exec.Program
	mix         mix
	warned      map[exec.PC]bool // of a stray access
	races       raceHistory
}

func (m *loadedModule) kernel(symbol string, vector *lanes.Set, sums config.TensorSums) (*kernel, error) {
	if k := m.kernels[symbol]; k != nil {
		return k, nil
	}
	signature, found := m.Kernel(symbol)
	if !found {
		return nil, fmt.Errorf("%w: %s has no kernel %s", ErrBadArgument, m.syntax.Name, symbol)
	}
	program, err := lower.Kernel(m.syntax, m.syntax.Function(symbol), m, vector, sums)
	if err != nil {
		return nil, ptxError{err}
	}
	if m.device != nil {
		jit.Attach(program, m.device.options.compiles)
	}
	if m.kernels == nil {
		m.kernels = map[string]*kernel{}
	}
	m.kernels[symbol] = &kernel{Signature: signature, sharedBytes: program.SharedBytes, program: program, mix: mixOf(program.Code), warned: map[exec.PC]bool{}}
	return m.kernels[symbol], nil
}

// registers returns a launch's registers per thread, and where that figure comes from.
func (k *kernel) registers(gpu *config.GPU, l *Launch) (int, string) {
	if l.Registers > 0 {
		return l.Registers, cmp.Or(l.RegistersFrom, "given")
	}
	// An assembler would spill registers rather than make a launch impossible.
	most := gpu.MostRegisters(int(exec.Dim3(l.Block).Volume()))
	return max(min(k.program.EstimatedRegisters, cmp.Or(k.program.Kernel.MaxRegisters, most), most), 1), "estimate"
}

// blockFootprint is what each block of a launch takes of a core, or why one does not fit.
func (k *kernel) blockFootprint(gpu *config.GPU, l *Launch) (config.Footprint, error) {
	registers, _ := k.registers(gpu, l)
	f, err := gpu.Footprint(int(exec.Dim3(l.Block).Volume()), registers, config.Bytes(k.program.SharedBytes+l.DynamicShared))
	f.Barriers = k.program.Barriers
	if l.Hints.CarveOut != nil {
		f = gpu.Preferring(f, *l.Hints.CarveOut)
	}
	return f, err
}

// checkAsyncUnits refuses a kernel that needs a unit which the GPU lacks.
func (k *kernel) checkAsyncUnits(gpu *config.GPU) error {
	switch {
	case k.program.UsesBulkCopies && gpu.BulkCopy.Requests == 0:
		return fmt.Errorf("%w: %s uses bulk copies, and %s has no unit for them (bulk_copy.requests)", ErrBadPTX, k.Name, gpu.Name)
	case k.program.UsesWarpgroups && gpu.Warpgroup.Queue == 0:
		return fmt.Errorf("%w: %s uses wgmma, and %s has none (warpgroup.queue)", ErrBadPTX, k.Name, gpu.Name)
	}
	return nil
}

// footprint checks a launch, and returns what each of its blocks takes of a core.
func (k *kernel) footprint(gpu *config.GPU, l *Launch) (config.Footprint, error) {
	if len(l.Params) != k.ParamBytes {
		return config.Footprint{}, fmt.Errorf("%w: %s takes %d bytes of parameters, not %d", ErrBadArgument, k.Name, k.ParamBytes, len(l.Params))
	}
	if problem := k.checkGeometry(l); problem != "" {
		return config.Footprint{}, fmt.Errorf("%w of %s with grid %v and block %v: %s", ErrBadGeometry, k.Name, exec.Dim3(l.Grid), exec.Dim3(l.Block), problem)
	}
	if gpu.Pipelines.Units(gpu.Instructions.Tensor.Pipeline) == 0 && slices.ContainsFunc(k.program.Code, func(in exec.Inst) bool { return in.Class == exec.Tensor }) {
		return config.Footprint{}, fmt.Errorf("%w: %s uses tensor cores, and %s has none (pipelines.tensor)", ErrBadPTX, k.Name, gpu.Name)
	}
	if err := k.checkAsyncUnits(gpu); err != nil {
		return config.Footprint{}, err
	}
	f, err := k.blockFootprint(gpu, l)
	if err != nil {
		return f, fmt.Errorf("%s: %w of %s: %w; make the block smaller, or raise that limit with --set", k.Name, ErrDoesNotFit, gpu.Name, err)
	}
	if err := k.checkClusters(gpu, l, f); err != nil {
		return f, err
	}
	if each, limit := gpu.BlocksPerCore(f); l.Cooperative && exec.Dim3(l.Grid).Volume() > int64(each*gpu.Core.Count) {
		return f, fmt.Errorf("%s: %w: it has %d, and each of %d cores has the %s for %d", k.Name, ErrTooManyBlocks, exec.Dim3(l.Grid).Volume(), gpu.Core.Count, limit, each)
	}
	return f, nil
}

func (k *kernel) checkGeometry(l *Launch) string {
	const maxThreads, maxSize = lanes.MaxWarps * lanes.WarpSize, 1 << 30
	for axis, name := range "xyz" {
		gridLimit, blockLimit := [...]uint32{1<<31 - 1, 65535, 65535}[axis], [...]uint32{1024, 1024, 64}[axis]
		if l.Grid[axis] < 1 || l.Grid[axis] > gridLimit {
			return fmt.Sprintf("a grid's %c must be from 1 to %d", name, gridLimit)
		}
		if l.Block[axis] < 1 || l.Block[axis] > blockLimit {
			return fmt.Sprintf("a block's %c must be from 1 to %d", name, blockLimit)
		}
	}
	declared, threads := k.program.Kernel, int(exec.Dim3(l.Block).Volume())
	switch required := declared.RequiredBlock; {
	case threads > maxThreads:
		return fmt.Sprintf("a block may have at most %d threads", maxThreads)
	case declared.MaxThreads > 0 && threads > declared.MaxThreads:
		return fmt.Sprintf("the kernel declares at most %d threads (.maxntid)", declared.MaxThreads)
	case required[0] > 0 && required != [3]int{int(l.Block[0]), int(l.Block[1]), int(l.Block[2])}:
		return fmt.Sprintf("the kernel requires the block %v (.reqntid)", required)
	case l.DynamicShared < 0 || l.DynamicShared > maxSize || l.Registers > maxThreads:
		return "its shared memory or its register count is absurd"
	}
	return ""
}
