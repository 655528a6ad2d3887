package sim

import "math"

// WarmFromHere passes all later functional work through the caches, whatever the options say. A Snapshot does not keep that.
func (d *Device) WarmFromHere() error {
	d.steering.warmsAll = true
	return d.needEngine()
}

// StopWarming undoes WarmFromHere.
func (d *Device) StopWarming() { d.steering.warmsAll = false }

// warms reports whether the functional work of a launch is to go through the caches now.
// It decides only at places that do not depend on the host or on where the run is stopped.
func (s *steering) warms(l *launch) bool {
	if s.timeline.engine == nil || s.warmsAll || s.options.WarmUp == 0 {
		return s.timeline.engine != nil && s.warmsAll
	}
	if p, exact := s.warmPoint(); exact {
		return s.passed(p)
	}
	if r := &s.history.Regions; l.grid.BetweenRounds() {
		r.Warming = s.expectedDistance(l) <= float64(s.options.WarmUp)
	}
	return s.history.Regions.Warming
}

// warmPoint is where warming begins for the next region, if that can be counted back from its start.
func (s *steering) warmPoint() (p Point, exact bool) {
	r := &s.history.Regions
	if r.Phase != outside || r.Next == len(r.Plan) || r.Plan[r.Next].From.Unit != Insts {
		return Point{}, false
	}
	p = s.fillPoint(r.Plan[r.Next].From)
	p.Count -= s.options.WarmUp
	return p, !p.inKernel() || p.Count > 0
}

// expectedDistance guesses the thread instructions from the end of a launch's next round to the next work that may be timed.
// It takes blocks to be like the launch's so far, and launches like the run's so far.
func (s *steering) expectedDistance(l *launch) float64 {
	g, r := l.grid, &s.history.Regions
	target, blocks := s.nextChosen(s.queue.launches[1:]), l.blocks()
	switch {
	case len(r.Plan) > 0 && r.Next == len(r.Plan):
		target = 0
	case len(r.Plan) > 0 && r.Phase == outside:
		from := s.fillPoint(r.Plan[r.Next].From)
		place := s.queue.placeOf(from)
		if place < 0 {
			target = s.history.Launches + s.queue.launchesUntil(from)
		} else {
			target = s.queue.launches[place].ID
		}
		if place == 0 && from.Unit == Blocks {
			blocks = min(blocks, from.Count)
		} else if place == 0 {
			blocks = 0
		}
	}
	if target == 0 {
		return math.Inf(1)
	}
	started, done := g.Progress()
	perBlock := float64(g.Total().Threads) / float64(max(started, 1))
	perLaunch := perBlock * float64(l.blocks())
	if finished := s.history.Launches - len(s.queue.launches); finished > 0 {
		perLaunch = float64(s.history.Total.ThreadInsts) / float64(finished)
	}
	return float64(perBlock*float64(max(blocks-done-g.RoundBlocks(), 0))) + float64(perLaunch*float64(max(target-l.ID-1, 0)))
}

// nextChosen is the first launch, among some that are queued and all that are to come, that may be chosen for timing; or 0.
func (s *steering) nextChosen(among []*launch) int {
	for _, l := range among {
		if l.chosen {
			return l.ID
		}
	}
	if h, o := s.history, s.options; o.Timed && o.Ranges.next(0, h.Marks.Ended) != 0 {
		return o.Kernels.next(h.Launches, h.LaunchesByName)
	}
	return 0
}
