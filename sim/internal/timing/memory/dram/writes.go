package dram

import "github.com/warpsim/warpsim/sim/internal/timing/wire"

// writeBuffer gathers writes, so that the bus turns round once for a batch of them. That saves bandwidth at the
// price of latency, since the reads that come while a batch is drained wait for all of it.
type writeBuffer struct {
	Gathered []queued
	Sectors  int
	// DueAt is when those are drained, unless reads are waiting for the batch before them.
	DueAt int64
	// Draining counts the writes that the banks have been given, and Reads has those that wait for them.
	Draining int
	Reads    []queued
}

func (w *writeBuffer) dueAt() int64 {
	if len(w.Gathered) == 0 || len(w.Reads) > 0 {
		return wire.Never
	}
	return w.DueAt
}

// holdBack reports whether it has kept a request that the controller has just admitted from its bank.
func (c *Channel) holdBack(q *queued, now int64) bool {
	w := &c.Writes
	switch {
	case q.Request.Write && c.config.WriteBatch > 0:
		if len(w.Gathered) == 0 {
			w.DueAt = now + int64(c.config.WriteWait)
		}
		w.Gathered = append(w.Gathered, *q)
		w.Sectors += int(q.Request.Sectors)
		// Writes that filled the controller would keep all reads out.
		if w.Sectors >= min(c.config.WriteBatch, c.config.Queue/2) {
			w.DueAt = now
		}
		return true
	case w.Draining > 0:
		w.Reads = append(w.Reads, *q)
		return true
	default:
		return false
	}
}

func (c *Channel) beginDrain(now wire.Time) {
	w := &c.Writes
	for i := range w.Gathered {
		c.giveToBank(&w.Gathered[i], now)
	}
	w.Draining += len(w.Gathered)
	w.Gathered, w.Sectors = w.Gathered[:0], 0
}

// noteDrained is told of each write that is done. After the last, the reads go on.
func (c *Channel) noteDrained(now wire.Time) {
	w := &c.Writes
	w.Draining--
	if w.Draining > 0 {
		return
	}
	for i := range w.Reads {
		c.giveToBank(&w.Reads[i], now)
	}
	w.Reads = w.Reads[:0]
}
