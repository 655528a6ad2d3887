package sim

import (
	"cmp"

	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
)

// Resources is what a kernel needs, on any GPU.
type Resources struct {
	_           struct{}
	Params      []Param `cbor:"params"`
	ParamBytes  int     `cbor:"param_bytes"`
	SharedBytes int     `cbor:"shared_bytes"` // static
	LocalBytes  int     `cbor:"local_bytes"`  // per thread
	ConstBytes  int     `cbor:"const_bytes"`  // of its module
	MaxThreads  int     `cbor:"max_threads"`  // in a block
	Target      int     `cbor:"target"`       // 70 for sm_70
	// Cluster is the size of cluster that it requires, or zero. NeedsCluster says that a launch must have some size.
	Cluster      [3]uint32 `cbor:"cluster,omitzero"`
	NeedsCluster bool      `cbor:"needs_cluster,omitempty"`
	// EstimatedRegisters is used for a launch that gives no count, or fewer if its block would not fit.
	EstimatedRegisters int `cbor:"estimated_registers"`
}

func (ld *loader) findKernel(module int, symbol string) (*kernel, error) {
	m, err := ld.module(module)
	if err != nil {
		return nil, err
	}
	return m.kernel(symbol, ld.vector, ld.gpu.TensorSums)
}

// Resources describes a kernel of a module that has been loaded.
func (d *Device) Resources(module int, symbol string) (*Resources, error) {
	k, err := d.loader.findKernel(module, symbol)
	if err != nil {
		return nil, err
	}
	p, declared, m := k.program, k.program.Kernel, d.loader.modules[module]
	r := &Resources{
		Params: k.Params, ParamBytes: k.ParamBytes, SharedBytes: p.SharedBytes, LocalBytes: p.LocalBytes, Target: m.Target(),
		Cluster: k.clusterOf(&Launch{}), NeedsCluster: declared.Cluster.Explicit,
		MaxThreads:         cmp.Or(declared.RequiredBlock[0]*declared.RequiredBlock[1]*declared.RequiredBlock[2], declared.MaxThreads, lanes.MaxWarps*lanes.WarpSize),
		EstimatedRegisters: min(p.EstimatedRegisters, cmp.Or(declared.MaxRegisters, p.EstimatedRegisters)),
	}
	for _, v := range m.storedVariables() {
		if v.Space == ptx.Const {
			r.ConstBytes += int(v.Size)
		}
	}
	return r, nil
}

// BlocksPerCore is how many blocks like those of a launch a core can hold at once, which may be none.
// Only the number of threads in its block matters, and its grid and parameters do not.
func (d *Device) BlocksPerCore(l *Launch) (int, error) {
	k, err := d.loader.findKernel(l.Module, l.Symbol)
	threads := uint64(l.Block[0]) * uint64(l.Block[1]) * uint64(l.Block[2])
	if err != nil || threads == 0 || threads > lanes.MaxWarps*lanes.WarpSize || l.DynamicShared < 0 {
		return 0, err
	}
	footprint, doesNotFit := k.blockFootprint(&d.gpu, l)
	blocks, _ := d.gpu.BlocksPerCore(footprint)
	if doesNotFit != nil {
		blocks = 0
	}
	return blocks, nil
}

// CheckLaunch is Launch, except that nothing is queued.
func (d *Device) CheckLaunch(request *Launch) error {
	l := &launch{queued: queued{Launch: *request}}
	if err := d.loader.resolve(l); err != nil {
		return err
	}
	return d.loader.provide(l)
}
