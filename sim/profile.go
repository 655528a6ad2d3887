package sim

import (
	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/profile"
)

// savedSightings is what has been seen of a launch that is being profiled.
type savedSightings struct {
	ByInstruction map[string]map[int32]profile.Sighting `cbor:"by_instruction"` // by function, and index in it
	OverlapsUpTo  int                                   `cbor:"overlaps_up_to,omitempty"`
}

func (l *launch) saveSightings() *savedSightings {
	seen := l.profile.Sightings()
	saved := &savedSightings{ByInstruction: map[string]map[int32]profile.Sighting{}, OverlapsUpTo: seen.OverlapsUpTo}
	for pc, sighting := range seen.ByPC {
		f := l.kernel.program.FunctionAt(pc)
		if saved.ByInstruction[f.Name] == nil {
			saved.ByInstruction[f.Name] = map[int32]profile.Sighting{}
		}
		saved.ByInstruction[f.Name][pc-f.Start] = sighting
	}
	return saved
}

// startProfile has a launch that has just started, or been restored with its sightings, watched.
func (d *Device) startProfile(l *launch, earlier *savedSightings) {
	if !d.options.Profile {
		return
	}
	if earlier == nil {
		earlier = &savedSightings{OverlapsUpTo: d.overlapsUpTo(l)}
	}
	seen := profile.Sightings{ByPC: map[exec.PC]profile.Sighting{}, OverlapsUpTo: earlier.OverlapsUpTo}
	for _, f := range l.kernel.program.Functions {
		for index, sighting := range earlier.ByInstruction[f.Name] {
			if index >= 0 && index < f.End-f.Start {
				seen.ByPC[f.Start+index] = sighting
			}
		}
	}
	l.profile = profile.New(l.grid, seen)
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
