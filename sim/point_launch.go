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
func (d *Device) isLaunchOf(p Point, l *launch) bool {
	if p.Name == "" || p.ID > 0 {
		return p.ID == l.ID
	}
	if p.Nth != l.Nth {
		return false
	}
	pattern := d.patterns.of(p.Name)
	if !pattern.Matches(l.kernel.Name) {
		return false
	}
	for name, launches := range d.history.LaunchesByName {
		if name != l.kernel.Name && launches >= p.Nth && pattern.Matches(name) && !d.queuedLater(name, l) {
			return false
		}
	}
	return true
}

// queuedLater reports whether the launch of another name that has the same Nth as l was queued after l.
func (d *Device) queuedLater(name string, l *launch) bool {
	return slices.Contains(l.OvertakenBy, name) || slices.ContainsFunc(d.queue, func(other *launch) bool {
		return other.ID > l.ID && other.Nth == l.Nth && other.kernel.Name == name
	})
}

// noteOvertaking keeps what queuedLater needs to know of a launch that leaves the queue ahead of earlier ones.
func (d *Device) noteOvertaking(leaving *launch) {
	for _, l := range d.queue {
		if l.ID < leaving.ID && l.Nth == leaving.Nth {
			// A snapshot may share the list.
			l.OvertakenBy = append(slices.Clip(l.OvertakenBy), leaving.kernel.Name)
		}
	}
}

// placeOf is the place in the queue of a point's launch, or -1.
func (d *Device) placeOf(p Point) int {
	return slices.IndexFunc(d.queue, func(l *launch) bool { return d.isLaunchOf(p, l) })
}

// launchesUntil is the fewest launches that must yet be queued for a point's to be among them.
func (d *Device) launchesUntil(p Point) int {
	if p.ID > 0 {
		return p.ID - d.history.Launches
	}
	return p.Nth - d.patterns.of(p.Name).highestCount(d.history.LaunchesByName)
}
