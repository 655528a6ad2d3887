package sim

import "slices"

// namePatterns keeps the patterns of points, which are matched in every Advance, by their text.
type namePatterns map[string]NamePattern

func (c namePatterns) of(text string) NamePattern {
	pattern, found := c[text]
	if !found {
		pattern = NewNamePattern(text)
		c[text] = pattern
	}
	return pattern
}

// isLaunchOf reports whether a point lies in a launch. A pattern may match several names, each with an Nth launch.
// The point then lies in the one of those that was queued first.
func (q *launchQueue) isLaunchOf(p Point, l *launch) bool {
	if p.Name == "" || p.ID > 0 {
		return p.ID == l.ID
	}
	if p.Nth != l.Nth {
		return false
	}
	pattern := q.patterns.of(p.Name)
	if !pattern.Matches(l.kernel.Name) {
		return false
	}
	for name, launches := range q.history.LaunchesByName {
		if name != l.kernel.Name && launches >= p.Nth && pattern.Matches(name) && !q.queuedLater(name, l) {
			return false
		}
	}
	return true
}

// queuedLater reports whether the launch of another name that has the same Nth as l was queued after l.
func (q *launchQueue) queuedLater(name string, l *launch) bool {
	return slices.Contains(l.OvertakenBy, name) || slices.ContainsFunc(q.launches, func(other *launch) bool {
		return other.ID > l.ID && other.Nth == l.Nth && other.kernel.Name == name
	})
}

// noteOvertaking keeps what queuedLater needs to know of a launch that leaves the queue ahead of earlier ones.
func (q *launchQueue) noteOvertaking(leaving *launch) {
	for _, l := range q.launches {
		if l.ID < leaving.ID && l.Nth == leaving.Nth {
			// A snapshot may share the list.
			l.OvertakenBy = append(slices.Clip(l.OvertakenBy), leaving.kernel.Name)
		}
	}
}

// placeOf is the place in the queue of a point's launch, or -1.
func (q *launchQueue) placeOf(p Point) int {
	return slices.IndexFunc(q.launches, func(l *launch) bool { return q.isLaunchOf(p, l) })
}

// launchesUntil is the fewest launches that must yet be queued for a point's to be among them.
func (q *launchQueue) launchesUntil(p Point) int {
	if p.ID > 0 {
		return p.ID - q.history.Launches
	}
	return p.Nth - q.patterns.of(p.Name).highestCount(q.history.LaunchesByName)
}
