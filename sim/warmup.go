package sim

import "math"

// WarmFromHere passes all later functional work through the caches, whatever the options say. A Snapshot does not keep that.
func (d *Device) WarmFromHere() error {
	d.warmsAll = true
	return d.needEngine()
}

// StopWarming undoes WarmFromHere.
func (d *Device) StopWarming() { d.warmsAll = false }

// warms reports whether the functional work of a launch is to go through the caches now.
// It decides only at places that do not depend on the host or on where the run is stopped.
func (d *Device) warms(l *launch) bool {
	if d.engine == nil || d.warmsAll || d.options.WarmUp == 0 {
		return d.engine != nil && d.warmsAll
	}
	if p, exact := d.warmPoint(); exact {
		return d.passed(p)
	}
	if r := &d.history.Regions; l.grid.BetweenRounds() {
		r.Warming = d.expectedDistance(l) <= float64(d.options.WarmUp)
	}
	return d.history.Regions.Warming
}

// warmPoint is where warming begins for the next region, if that can be counted back from its start.
func (d *Device) warmPoint() (p Point, exact bool) {
	r := &d.history.Regions
	if r.Phase != outside || r.Next == len(r.Plan) || r.Plan[r.Next].From.Unit != Insts {
		return Point{}, false
	}
	p = d.fillPoint(r.Plan[r.Next].From)
	p.Count -= d.options.WarmUp
	return p, !p.inKernel() || p.Count > 0
}

// expectedDistance guesses the thread instructions from the end of a launch's next round to the next work that may be timed.
// It takes blocks to be like the launch's so far, and launches like the run's so far.
func (d *Device) expectedDistance(l *launch) float64 {
	g, r := l.grid, &d.history.Regions
	target, blocks := d.nextChosen(d.queue[1:]), g.Blocks
	switch {
	case len(r.Plan) > 0 && r.Next == len(r.Plan):
		target = 0
	case len(r.Plan) > 0 && r.Phase == outside:
		from := d.fillPoint(r.Plan[r.Next].From)
		if place := d.placeOf(from); place < 0 {
			target = d.history.Launches + d.launchesUntil(from)
		} else if target = d.queue[place].ID; place == 0 && from.Unit == Blocks {
			blocks = min(blocks, from.Count)
		} else if place == 0 {
			blocks = 0
		}
	}
	if target == 0 {
		return math.Inf(1)
	}
	perBlock := float64(g.Total().Threads) / float64(max(g.Next, 1))
	perLaunch := perBlock * float64(g.Blocks)
	if finished := d.history.Launches - len(d.queue); finished > 0 {
		perLaunch = float64(d.history.Total.ThreadInsts) / float64(finished)
	}
	return float64(perBlock*float64(max(blocks-g.Done-g.RoundBlocks(), 0))) + float64(perLaunch*float64(max(target-l.ID-1, 0)))
}

// nextChosen is the first launch, among some that are queued and all that are to come, that may be chosen for timing; or 0.
func (d *Device) nextChosen(among []*launch) int {
	for _, l := range among {
		if l.chosen {
			return l.ID
		}
	}
	if h, o := &d.history, &d.options; o.Timed && o.Ranges.next(0, h.Marks.Ended) != 0 {
		return o.Kernels.next(h.Launches, h.LaunchesByName)
	}
	return 0
}
