package sm

import (
	"fmt"
	"strings"

	"github.com/warpsim/warpsim/sim/internal/timing/wire"
	"github.com/warpsim/warpsim/sim/internal/trace"
	"github.com/warpsim/warpsim/sim/model"
)

// lanesForTrace asks for the lanes of a warp's next operation, if the trace shows them.
func (s *SM) lanesForTrace(w *warp) uint32 {
	if !s.log.On(trace.Instructions) {
		return 0
	}
	return w.block.Lanes(int(w.InBlock), w.PC)
}

// tellIssue tells the probes and the traces of an issue.
func (s *SM) tellIssue(w *warp, lanes uint32, now int64) {
	source := &w.ops[w.PC].rest.Source
	for _, probe := range s.Mechanisms.Probes.Issues {
		s.issue = model.Issue{Cycle: now, Launch: int32(w.kernel.ID), PC: source.PC(), SM: uint16(s.id), Warp: w.index}
		probe.Issued(&s.issue)
	}
	if s.log.On(trace.WarpScheduler) {
		s.log.Printf(trace.WarpScheduler, now, s.id, "Core %d - Scheduler %d - warp %d issues line %d after waiting %d cycles",
			s.id, w.subCore.index, w.index, source.Line, max(now-w.Since, 0))
	}
	if s.log.On(trace.Instructions) {
		s.log.Printf(trace.Instructions, now, s.id, "Core %d - kernel %d block %d warp %d mask %08x line %d: %s",
			s.id, w.kernel.ID, w.block.Index(), w.InBlock, lanes, source.Line, source.Text)
	}
}

func (s *SM) traceScoreboard(w *warp, o *opRest, action string, readyAt, now int64) {
	when := "when memory answers"
	if readyAt != wire.Never {
		when = fmt.Sprint("in cycle ", readyAt)
	}
	for _, name := range o.Source.Results {
		s.log.Printf(trace.Scoreboard, now, s.id, "Core %d - warp %d %s %s, which is ready %s", s.id, w.index, action, name, when)
	}
}

// DescribeWaits says what each live warp is waiting for.
func (s *SM) DescribeWaits(out *strings.Builder) {
	for i := range s.Warps {
		w := &s.Warps[i]
		if !w.subCore.Live.Has(int(w.slot)) {
			continue
		}
		block, reason := &s.Residents.Blocks[w.Block], "its pipeline"
		switch {
		case block.AtBarrier>>w.InBlock&1 != 0:
			reason = "a barrier"
		case block.Suspended>>w.InBlock&1 != 0:
			reason = "an mbarrier"
		case w.AwaitsMemory:
			reason = "memory"
		}
		fmt.Fprintf(out, "\n  core %d: warp %d of block %d waits on line %d for %s", s.id, w.InBlock, block.Index, w.ops[w.PC].rest.Source.Line, reason)
	}
}
