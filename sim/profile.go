package sim

import "github.com/warpsim/warpsim/sim/internal/profile"

// startProfile has a launch that has just started, or been restored with its sightings, watched.
func (d *Device) startProfile(l *launch, earlier *profile.Sightings) {
	if !d.options.Profile {
		return
	}
	if earlier == nil {
		earlier = &profile.Sightings{OverlapsUpTo: d.overlapsUpTo(l)}
	}
	l.profile = profile.New(l.grid, *earlier)
	l.grid.Watcher = l.profile
}

// overlapsUpTo returns the last queued launch that need not wait for the first, or 0.
func (d *Device) overlapsUpTo(first *launch) (id int) {
	waiting, streams := map[int]bool{first.ID: true}, []Stream{first.Stream}
	for _, l := range d.queue[1:] {
		same := false
		for _, s := range streams {
			waiting[l.ID], same = waiting[l.ID] || l.Stream.OrderedWith(s), same || s == l.Stream
		}
		for _, before := range l.After {
			waiting[l.ID] = waiting[l.ID] || waiting[before]
		}
		if !waiting[l.ID] {
			id = l.ID
		} else if !same {
			streams = append(streams, l.Stream)
		}
	}
	return id
}
