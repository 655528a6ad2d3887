package control

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/isa/system"
)

// DeclareFormals notes where a function's parameters and results are, as of its first instruction.
func DeclareFormals(d *decode.Decoder) {
	f := d.Function
	formals := d.Linked.Body.Formals
	f.Results = d.LocateAll(formals[:len(d.Linked.Results)], false)
	f.Params = d.LocateAll(formals[len(d.Linked.Results):], false)
	if d.Linked.Framed {
		f.Frame = d.Bound(d.FrameRegister())
		f.FrameSize = exec.FrameShape{Bytes: d.Linked.Frame.Bytes, Align: d.Linked.Frame.Align}
	}
}

// returns keeps what the caller will need alive.
func returns(d *decode.Decoder) {
	d.Control(exec.Return)
	if d.Linked.Kernel {
		d.Inst.Flow = exec.Exit
		return
	}
	d.LocateAll(d.Linked.Body.Formals[:len(d.Linked.Results)], false)
	if d.Linked.Framed {
		d.FrameRegister()
	}
}

func callFunction(d *decode.Decoder) {
	site := d.Linked.Calls[d.Syntax]
	d.TakeAllOperands()
	switch f := site.Callee.Function; {
	case site.Indirect():
	case f == nil || f.Kernel:
		d.Invalid("the callee is not a device function")
		return
	case !f.Defined:
		system.CallSystem(d, f.Name, site)
		return
	case len(site.Targets) == 0:
		d.Invalid("%s takes %d arguments and gives %d results", f.Name, len(f.Params), len(f.Results))
		return
	default:
		d.Inst.Target = d.Program.Functions[site.Targets[0].Index].Start
	}
	d.Control(exec.Call)
	if site.Aliased {
		return
	}
	plan := &exec.CallPlan{Arguments: d.LocateArguments(site), Results: d.LocateAll(site.Results, true)}
	if site.Indirect() {
		plan.Pointer = d.Bound(d.Read(site.Callee, ptx.U64))
	}
	for _, target := range site.Targets {
		plan.Targets = append(plan.Targets, &d.Program.Functions[target.Index])
	}
	d.Inst.Plan = plan
	d.Program.PlansCalls = true
}
