// Package lower compiles a PTX kernel to an exec.Program: it links the kernel, decodes each instruction, and runs the passes.
package lower

import (
	"cmp"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/control"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/link"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/passes"
)

// Kernel compiles a kernel of a module, for a set of vector routines.
func Kernel(module *ptx.Module, kernel *ptx.Function, loader link.Loader, routines *lanes.Set, sums config.TensorSums) (*exec.Program, error) {
	linked, err := link.Link(module, kernel, loader)
	if err != nil {
		return nil, err
	}
	k := ir.New(linked, routines)
	k.TensorSums = cmp.Or(sums, config.DoubleSums)
	for function := range linked.Functions {
		if err := decodeFunction(k, function); err != nil {
			return nil, err
		}
		passes.AnalyseFlow(k, function)
		passes.PlanSaves(k.Program, function)
	}
	if err := passes.CheckModuleRegisters(k.Program); err != nil {
		return nil, err
	}
	k.Program.LocalBytes = int(config.RoundUp(linked.Used[ptx.Local].Bytes, exec.WidestAccess))
	passes.MarkRuns(k.Program)
	hoisted := passes.Hoist(k)
	if err := passes.Allocate(k, hoisted); err != nil {
		return nil, err
	}
	passes.Fuse(k)
	return k.Program, nil
}

// decodeFunction turns an instruction that cannot be simulated into a trap that says so, unless every launch would reach it.
func decodeFunction(k *ir.Kernel, function int) error {
	f := &k.Program.Functions[function]
	linked := k.Link.Functions[function]
	if linked.Unsupported != nil {
		return linked.Unsupported
	}
	alwaysReached := linked.Kernel
	for pc := f.Start; pc < f.End; pc++ {
		d := decode.New(k, function, pc)
		isa.Decode(d)
		if problem, malformed := d.Problem(); d.Failed() {
			if malformed || alwaysReached && d.Syntax.Guard == nil {
				return d.Err()
			}
			k.Program.Unsupported[pc] = problem
			d = decode.New(k, function, pc)
			d.Control(exec.Trap)
			d.Guard()
			if d.Failed() {
				return d.Err()
			}
		}
		alwaysReached = alwaysReached && d.Inst.Flow == exec.Next
	}
	if linked.Kernel {
		return nil
	}
	d := decode.NewForHeading(k, function)
	control.DeclareFormals(d)
	return d.Err()
}
