package control

import (
	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/lanes"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/decode"
	"github.com/warpsim/warpsim/sim/internal/frontend/ptx/ir"
)

// stackOperation is alloca, stacksave and stackrestore.
func stackOperation(d *decode.Decoder) {
	opcode := d.Syntax.Opcode
	d.Provide(exec.StackTopWord)
	d.Impure = true
	t := d.TakeType(ptx.U32, ptx.U64)
	if opcode == "stackrestore" {
		d.Emit(nil, []ir.Value{d.Source(0, t)}, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, index int) {
			c.ThreadAt(s.PC, m, index).MoveStackTop(c.Get(&s.A, m, index))
		}))
		return
	}
	size := d.Word(0)
	align := uint64(1)
	address := d.Temporary(ir.WidthOf(t))
	if opcode == "alloca" {
		size = d.Source(1, t)
		align = exec.WidestAccess
		if len(d.Syntax.Operands) > 2 {
			align = max(align, d.Immediate(2, exec.MaxLocalBytes))
		}
	}
	d.Emit([]ir.Value{address}, []ir.Value{size}, exec.PerLane(func(s *exec.Step, c *exec.Context, m lanes.Member, index int) {
		thread := c.ThreadAt(s.PC, m, index)
		start := config.RoundUp(thread.StackTop(), align)
		thread.MoveStackTop(start + min(thread.Read(&s.A), exec.WindowSize))
		thread.Write(&s.D, start)
	}))
	d.WriteResult(t, address)
}
