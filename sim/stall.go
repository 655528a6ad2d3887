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
func (d *Device) functionalPlace() int {
	for place, l := range d.queue {
		if !l.GaveWay && (place == 0 || l.grid != nil || d.mayStart(place)) {
			return place
		}
	}
	return -1
}

// giveWay ends a launch's turn if it has stalled. When every launch has had one, they all begin again.
func (d *Device) giveWay(l *launch, stall simt.Stall) {
	if !stall.Waiting {
		return
	}
	l.stallState = stallState{GaveWay: true, Spins: stall.Spin != nil}
	if d.functionalPlace() >= 0 {
		return
	}
	mayGetOn := func(other *launch) bool { return other.GaveWay && !other.Spins }
	if !slices.ContainsFunc(d.queue, mayGetOn) && d.allSpin() {
		d.warnOfSpin(l, stall.Spin)
	}
	d.forgetStalls()
}

// allSpin probes the launches again, since one that ran later may have released an earlier one.
func (d *Device) allSpin() bool {
	var blocks []*simt.Block
	for _, l := range d.running() {
		blocks = append(blocks, l.grid.InFlight()...)
	}
	return simt.FindSpin(blocks) != nil
}

func (d *Device) forgetStalls() {
	for _, l := range d.queue {
		l.stallState = stallState{}
	}
}

// warnOfSpin warns once for each launch.
func (d *Device) warnOfSpin(l *launch, spin *exec.Fault) {
	if l.warnedOfSpin {
		return
	}
	l.warnedOfSpin = true
	spin.Cause = "the kernel spins with no change of state"
	advice := "A running kernel does not see the host's writes, so it will not end if it waits for one."
	if unstarted := l.grid.Blocks - l.grid.Next; unstarted > 0 {
		advice += " Nor will it if it waits for its blocks that have not started: the GPU has no room for them."
	}
	d.warn("%s\n  %s", l.kernel.describe(l, spin), advice)
}

// firstSpinProbe is the cycles without a finished block after which timed launches are first probed for a spin.
const firstSpinProbe = 1 << 16

// spinWatch says when that is next done. A probe changes nothing, so a checkpoint need not keep this.
type spinWatch struct {
	at, interval int64
	// progress counts the launches and the blocks that had finished at the last look.
	progress [2]int64
}

func (d *Device) nextSpinProbe() int64 {
	if w := &d.spins; w.at <= d.engine.Cycle {
		w.interval = max(w.interval, firstSpinProbe)
		w.at = d.engine.EpochEnd(d.engine.Cycle + w.interval)
	}
	return d.spins.at
}

func (d *Device) probeTimedSpin() {
	w := &d.spins
	if d.engine.Cycle != w.at || d.failure != nil {
		return
	}
	progress := [2]int64{int64(d.history.Launches - len(d.queue))}
	for _, l := range d.running() {
		if l.grid.Fault() != nil {
			return
		}
		progress[1] += l.grid.Done
	}
	if progress != w.progress {
		w.progress, w.interval = progress, firstSpinProbe
		return
	}
	w.interval *= 2
	if k, spin := d.engine.FindSpin(); spin != nil {
		d.warnOfSpin(d.queue[slices.IndexFunc(d.queue, func(l *launch) bool { return l.timed == k })], spin)
	}
}
