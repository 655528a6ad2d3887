package trace

import (
	"fmt"

	"github.com/warpsim/warpsim/sim/model"
)

// Two streams are tables in CSV, for programs to read. Their cycles are those of the statistics: work
// that only fills the pipelines has no rows, and takes no time.

// The first lines of the tables, which whoever owns their files writes.
const (
	AccessesHeader = "cycle,level,sm,warp,launch,pc,kind,address,sectors,outcome\n"
	BlocksHeader   = "launch,block,sm,slot,start_cycle,end_cycle\n"
)

// SetOrigin says which of the engine's cycles is the tables' cycle 0, and whether they take rows.
func (t *Tracer) SetOrigin(cycle int64, measuring bool) { t.origin, t.filling = cycle, !measuring }

func (l *Log) takesRow(cycle int64, core int) bool {
	return !l.tracer.filling && l.tracer.selects(cycle-l.tracer.origin, core)
}

// Access adds a row for an access that a cache has accepted.
func (l *Log) Access(level model.Level, a *model.Access, outcome model.Outcome) {
	if !l.takesRow(a.Cycle, int(a.SM)) {
		return
	}
	kind := a.Kind.String()
	if a.Prefetch {
		kind = "prefetch"
	}
	outcomes := [...]string{model.Hit: "hit", model.PendingHit: "pending_hit", model.Miss: "miss", model.Bypass: "bypass"}
	line := fmt.Appendf(nil, "%d,%v,%d,%d,%d,%d,%s,%d,%d,%s\n",
		a.Cycle-l.tracer.origin, level, a.SM, a.Warp, a.Launch, a.PC, kind, a.Start(), a.Sectors.Count(), outcomes[outcome])
	l.events = append(l.events, event{cycle: a.Cycle, stream: Accesses, line: line})
}

// Stay is the time that a thread block has spent in a slot of an SM.
type Stay struct {
	Launch, SM, Slot  int
	Block, Start, End int64
}

// Block adds a row for a block that leaves its SM.
func (l *Log) Block(s Stay) {
	if !l.takesRow(s.End, s.SM) {
		return
	}
	origin := l.tracer.origin
	line := fmt.Appendf(nil, "%d,%d,%d,%d,%d,%d\n", s.Launch, s.Block, s.SM, s.Slot, s.Start-origin, s.End-origin)
	l.events = append(l.events, event{cycle: s.End, stream: Blocks, line: line})
}
