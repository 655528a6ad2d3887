package core

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
)

func (c *Core) traceIssue(w *warp, in *exec.Inst, now int64) {
	t := &c.chip.Trace
	c.catchUp(w)
	if t.On(trace.WarpScheduler) {
		t.Printf(trace.WarpScheduler, now, c.id, "Core %d - Scheduler %d - warp %d issues line %d after waiting %d cycles",
			c.id, w.subCore.index, w.index, in.Syntax.Line, max(now-w.Since, 0))
	}
	if t.On(trace.Instructions) {
		t.Printf(trace.Instructions, now, c.id, "Core %d - kernel %d block %d warp %d mask %08x line %d: %s",
			c.id, w.kernel.ID, w.block.Index, w.InBlock, w.kernel.context.Enabled(in, w.block.Member(int(w.InBlock))), in.Syntax.Line, in.Syntax.Text)
	}
}

func (c *Core) traceScoreboard(w *warp, in *exec.Inst, action string, readyAt int64) {
	when := "when memory answers"
	if readyAt != wire.Never {
		when = fmt.Sprint("in cycle ", readyAt)
	}
	for _, r := range in.Writes {
		c.chip.Trace.Printf(trace.Scoreboard, c.chip.Now, c.id, "Core %d - warp %d %s %s, which is ready %s",
			c.id, w.index, action, w.kernel.grid.Launch.Program.Registers[r].Name, when)
	}
}
