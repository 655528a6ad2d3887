package timing

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/timing/wire"
)

// ticksPerThread is about the least work that is worth handing to another host thread.
const ticksPerThread = 32

// phase is the engine's picture of one kind of part, SMs or partitions, from which it knows those that need not run.
type phase struct {
	// nextAt is when each has something to do, and hasMail says that it has been sent packets or credits.
	nextAt  []int64
	hasMail []bool
	// due lists those that run in the present step, and ticks has the work that each did.
	due   []int
	ticks []int
	// lastTicks is the work of the last step, which predicts that of the next.
	lastTicks int
}

func newPhase(parts int) phase {
	return phase{nextAt: slices.Repeat([]int64{wire.Never}, parts), hasMail: make([]bool, parts), ticks: make([]int, parts)}
}

// nextActivity is the first cycle from now on that needs a step.
func (p *phase) nextActivity(now int64) int64 {
	if slices.Contains(p.hasMail, true) {
		return now
	}
	return slices.Min(p.nextAt)
}

// findDue lists the parts that have to run in a step that ends at a cycle.
func (p *phase) findDue(end int64) {
	p.due = p.due[:0]
	for id, at := range p.nextAt {
		if at < end || p.hasMail[id] {
			p.due = append(p.due, id)
		}
	}
}

// expectedTicks guesses the work of the parts that are due in a step of so many cycles. The last step says
// little where a kernel begins or a burst arrives, so each part counts for a few ticks at least.
func (p *phase) expectedTicks(cycles int64) int {
	const leastTicks = 16
	return max(p.lastTicks, len(p.due)*int(min(cycles/4, leastTicks)))
}

// sumTicks adds up the work of the parts that have just run.
func (p *phase) sumTicks() (ticks int) {
	for _, id := range p.due {
		ticks += p.ticks[id]
	}
	return ticks
}

// threadsFor says how many host threads some work is worth, and readies the parts for them.
func (e *Engine) threadsFor(ticks int) int {
	threads := min(max(ticks/ticksPerThread, 1), e.threads)
	if threads > e.provided {
		e.provided = threads
		e.frontEnd.ProvideWorkers(threads)
		e.Network.SetWorkers(threads)
		for _, k := range e.Dispatcher.Kernels {
			k.SetWorkers(threads)
		}
	}
	return threads
}
