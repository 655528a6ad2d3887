package sim

import (
	"math"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// copyEngines gives transfers their time. It counts on the events' clock, which the timing engine drives while it has a
// launch. At other times the clock jumps to the end of a transfer, so a copy alone costs nothing to simulate.
type copyEngines struct {
	gpu      *config.GPU
	options  *Options
	history  *history
	queue    *launchQueue
	timeline *timeline
}

// start gives each idle engine the oldest of its transfers that has nothing to wait for.
func (c *copyEngines) start() {
	queue := c.history.Transfers.Queue
	var busy [config.CopyEngines]bool
	for _, t := range queue {
		if t.Started {
			busy[c.gpu.Copy.EngineFor(t.Kind)] = true
		}
	}
	for _, t := range queue {
		engine := c.gpu.Copy.EngineFor(t.Kind)
		if busy[engine] || len(t.After) > 0 {
			continue
		}
		cycles, _ := c.gpu.TransferCost(t.Kind, t.Bytes, t.Pageable)
		t.Started, t.StartAt, t.EndAt = true, c.timeline.clock(), c.timeline.clock()+uint64(cycles)
		busy[engine] = true
	}
}

// retire removes a transfer whose time is over, and reports whether there was one.
func (c *copyEngines) retire() bool {
	s, now := &c.history.Transfers, c.timeline.clock()
	place := slices.IndexFunc(s.Queue, func(t *queuedTransfer) bool { return t.Started && t.EndAt <= now })
	if place < 0 {
		return false
	}
	t := s.Queue[place]
	s.Queue = slices.Delete(s.Queue, place, place+1)
	sum := s.Ended.Of(t.Kind)
	sum.Count++
	sum.Bytes += int64(t.Bytes)
	sum.Cycles += int64(t.EndAt - t.StartAt)
	c.queue.releaseWaiters(t.ID, now)
	return true
}

// cyclesLeft is how long it is to the first end of a transfer, if any has an engine.
func (c *copyEngines) cyclesLeft() (cycles int64, running bool) {
	cycles = math.MaxInt64 / 2
	for _, t := range c.history.Transfers.Queue {
		if t.Started {
			cycles = min(cycles, int64(t.EndAt-c.timeline.clock()))
			running = true
		}
	}
	return cycles, running
}

// runAlone lets cycles pass in which no launch runs.
func (c *copyEngines) runAlone(cycles int64) {
	c.history.FunctionalClock += uint64(cycles)
	if r := &c.history.Regions; c.options.Timed && (len(r.Plan) == 0 || r.Phase == measuring) {
		c.history.Transfers.OwnCycles += cycles
	}
}

// dramShare is the part of DRAM's time that the running transfers ask for.
func (c *copyEngines) dramShare() (total float64) {
	for _, t := range c.history.Transfers.Queue {
		if t.Started {
			_, share := c.gpu.TransferCost(t.Kind, t.Bytes, t.Pageable)
			total += share
		}
	}
	return total
}

// delay charges the cycles of DRAM that kernels have kept for themselves. The link needs few, and is served first.
func (c *copyEngines) delay(cycles int64) {
	for _, t := range c.history.Transfers.Queue {
		if t.Started && !t.Kind.UsesLink() {
			t.EndAt += uint64(cycles)
		}
	}
}

// totals returns nil if no transfer has ended.
func (c *copyEngines) totals() *stats.Transfers {
	s := &c.history.Transfers
	sums := s.Ended
	if sums == (stats.Transfers{}) {
		return nil
	}
	if c.options.Timed {
		sums.ElapsedCycles = c.timeline.measuredCycles() + s.OwnCycles
	}
	return &sums
}
