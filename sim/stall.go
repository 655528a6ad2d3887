package sim

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/exec/simt"
)

// Functional launches run one at a time, oldest first. On hardware those of different streams can be resident together
// and wait for each other, so one that seems to be waiting gives way to the next that can run.

// stallState is a launch's part in that.
type stallState struct {
	GaveWay bool `cbor:"gave_way,omitempty"`
	// Spins says that it was then looping with no change of state.
	Spins bool `cbor:"spins,omitempty"`
}

// functionalPlace is the place in the queue of the launch whose turn it is, or -1 if all that can run have given way.
func (q *launchQueue) functionalPlace() int {
	for place, l := range q.launches {
		if !l.GaveWay && (place == 0 || q.mayRun(place)) {
			return place
		}
	}
	return -1
}

// giveWay ends a launch's turn if it has stalled. When every launch has had one, they all begin again.
func (w *spinWatch) giveWay(l *launch, stall simt.Stall) {
	if !stall.Waiting {
		return
	}
	l.stallState = stallState{GaveWay: true, Spins: stall.Spin != nil}
	if w.queue.functionalPlace() >= 0 {
		return
	}
	mayGetOn := func(other *launch) bool { return other.GaveWay && !other.Spins }
	if !slices.ContainsFunc(w.queue.launches, mayGetOn) && w.queue.allSpin() {
		w.warnOfSpin(l, stall.Spin)
	}
	w.queue.forgetStalls()
}

// allSpin probes the launches again, since one that ran later may have released an earlier one.
func (q *launchQueue) allSpin() bool {
	var blocks []*simt.Block
	for _, l := range q.executing() {
		blocks = append(blocks, l.executed().InFlight()...)
	}
	return simt.FindSpin(blocks) != nil
}

func (q *launchQueue) forgetStalls() {
	for _, l := range q.launches {
		l.stallState = stallState{}
	}
}

// warnOfSpin warns once for each launch.
func (w *spinWatch) warnOfSpin(l *launch, spin *exec.Fault) {
	if l.warnedOfSpin {
		return
	}
	l.warnedOfSpin = true
	spin.Cause = "the kernel spins with no change of state"
	advice := "A running kernel does not see the host's writes, so it will not end if it waits for one."
	if unstarted := l.blocks() - l.executed().Next; unstarted > 0 {
		advice += " Nor will it if it waits for its blocks that have not started: the GPU has no room for them."
	}
	w.options.warn("%s\n  %s", l.kernel.describe(l, spin), advice)
}

// firstSpinProbe is the cycles without a finished block after which timed launches are first probed for a spin.
const firstSpinProbe = 1 << 16

// spinWatch notices launches that wait for each other, or for ever.
type spinWatch struct {
	options  *Options
	history  *history
	queue    *launchQueue
	timeline *timeline
	// at is the cycle of the next probe of timed launches. A probe changes nothing, so a checkpoint need not keep this.
	at, interval int64
	// progress counts the launches and the blocks that had finished at the last look.
	progress [2]int64
}

func (w *spinWatch) nextSpinProbe() int64 {
	if w.at <= w.timeline.engine.Cycle {
		w.interval = max(w.interval, firstSpinProbe)
		w.at = w.timeline.engine.EpochEnd(w.timeline.engine.Cycle + w.interval)
	}
	return w.at
}

func (w *spinWatch) probeTimedSpin() {
	if w.timeline.engine.Cycle != w.at || len(w.queue.executing()) == 0 { // a trace always ends
		return
	}
	progress := [2]int64{int64(w.history.Launches - len(w.queue.launches))}
	for _, l := range w.queue.running() {
		if l.grid.fault() != nil {
			return
		}
		progress[1] += l.blocksDone()
	}
	if progress != w.progress {
		w.progress, w.interval = progress, firstSpinProbe
		return
	}
	w.interval *= 2
	if k, spin := w.timeline.engine.FindSpin(); spin != nil {
		w.warnOfSpin(w.queue.launches[slices.IndexFunc(w.queue.launches, func(l *launch) bool { return l.timed == k })], spin)
	}
}
