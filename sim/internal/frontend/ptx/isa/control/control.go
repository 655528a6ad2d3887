package control

import (
	"math"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// sleep lets others run, and takes the time that the lane which wants least has asked for.
func sleep(d *decode.Decoder) {
	const longest = 1_000_000 // nanoseconds, as on hardware
	d.Inst.Class = exec.Control
	d.Inst.Polls = true
	d.Inst.Uncommon = true
	d.Impure = true
	d.Emit(nil, []ir.Value{d.Source(0, d.TakeType(ptx.U32))}, func(s *exec.Step, c *exec.Context) {
		for _, m := range c.Active() {
			least := uint32(longest)
			for lane := range lanes.Each(m.Mask) {
				least = min(least, c.Words(&s.A, m)[lane])
			}
			c.Slept = max(c.Slept, int64(math.Ceil(float64(least)*c.Launch.ClockMHz/1000)))
		}
	})
}

func branch(d *decode.Decoder) {
	d.Control(exec.Branch)
	d.Inst.Target = label(d, d.Operand(0))
}

func label(d *decode.Decoder, o *ptx.Operand) exec.PC {
	if o.Kind != ptx.LabelOperand {
		d.Invalid("the target is not a label of this function")
	}
	return d.Function.Start + exec.PC(o.Index)
}

func branchByIndex(d *decode.Decoder) {
	d.Need("idx")
	d.Control(exec.Switch)
	d.Inst.Table = &exec.Table{}
	d.Bind(&d.Inst.Table.Index, d.Source(0, ptx.U32))
	labels := d.Operand(1)
	if labels.Kind != ptx.ListOperand {
		d.Invalid("the targets are not a list of .branchtargets")
	}
	for i := range labels.Elements {
		d.Inst.Table.Targets = append(d.Inst.Table.Targets, label(d, &labels.Elements[i]))
	}
}

// profilerEvent is pmevent. It counts among the instructions, and there is no profiler for it to signal.
func profilerEvent(d *decode.Decoder) {
	d.Take("mask")
	d.Immediate(0, 1<<16-1)
	d.Inst.Class = exec.Control
}

func exit(d *decode.Decoder) { d.Control(exec.Exit) }

func trap(d *decode.Decoder) { d.Control(exec.Trap) }

// setRegisterLimit is setmaxnreg. It moves registers between the warps of a block, which holds the same number in all,
// so it changes neither a result nor occupancy.
func setRegisterLimit(d *decode.Decoder) {
	const fewest, most, step = 24, 256, 8
	d.Need("inc", "dec")
	d.WholeWarp()
	d.TakeType(ptx.U32)
	if count := d.Immediate(0, most); count < fewest || count%step != 0 {
		d.Invalid("the count must be a multiple of %d from %d to %d", step, fewest, most)
	}
	d.Inst.Class = exec.Control
}

// gridDependency is griddepcontrol. It computes nothing: only the timing model starts a launch before those that it
// depends on have ended, and that holds its warps here.
func gridDependency(d *decode.Decoder) {
	d.Need("launch_dependents", "wait")
	d.Inst.Class = exec.Control
}
