package sim

import (
	"maps"

	"github.com/warpsim/warpsim/sim/internal/exec"
	"github.com/warpsim/warpsim/sim/internal/profile"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// Profile is what functional execution shows of a launch, if Options.Profile is set.
type Profile = stats.Profile

// launchProfile is the profile of a launch in flight.
type launchProfile struct {
	profiler     *profile.Profiler
	overlapsUpTo int
}

// savedSightings is what has been seen of a launch that is being profiled.
type savedSightings struct {
	// These two are by function, and by index in it.
	ByInstruction map[string]map[int32]profile.Sighting `cbor:"by_instruction"`
	Samples       map[string]map[int32]profile.Sample   `cbor:"samples,omitempty"`
	OfLaunch      *profile.Sightings                    `cbor:"of_launch,omitempty"`
	OverlapsUpTo  int                                   `cbor:"overlaps_up_to,omitempty"`
}

func (l *launch) saveSightings() *savedSightings {
	seen := l.profile.profiler.Sightings()
	saved := &savedSightings{
		ByInstruction: map[string]map[int32]profile.Sighting{}, Samples: map[string]map[int32]profile.Sample{},
		OfLaunch: seen, OverlapsUpTo: l.profile.overlapsUpTo,
	}
	functions := l.grid.functions()
	for i, pc := range profile.MemoryInstructions(l.grid.code()) {
		f := functionAt(functions, pc)
		if saved.ByInstruction[f.name] == nil {
			saved.ByInstruction[f.name], saved.Samples[f.name] = map[int32]profile.Sighting{}, map[int32]profile.Sample{}
		}
		saved.ByInstruction[f.name][pc-f.start] = seen.ByInstruction[i].Close
		saved.Samples[f.name][pc-f.start] = seen.ByInstruction[i].Sample
	}
	return saved
}

func (saved *savedSightings) restore(g grid) *profile.Sightings {
	var seen profile.Sightings
	if saved.OfLaunch != nil {
		seen = *saved.OfLaunch
	}
	seen.ByInstruction = nil
	functions := g.functions()
	for _, pc := range profile.MemoryInstructions(g.code()) {
		f := functionAt(functions, pc)
		seen.ByInstruction = append(seen.ByInstruction, profile.Instruction{Close: saved.ByInstruction[f.name][pc-f.start], Sample: saved.Samples[f.name][pc-f.start]})
	}
	return &seen
}

// startProfile has a launch that has just started, or been restored with its sightings, watched.
func (d *Device) startProfile(l *launch, earlier *savedSightings) {
	switch {
	case !d.options.Profile:
	case earlier == nil:
		l.profile = &launchProfile{l.grid.startProfile(nil), d.queue.overlapsUpTo(l)}
	default:
		l.profile = &launchProfile{l.grid.startProfile(earlier.restore(l.grid)), earlier.OverlapsUpTo}
	}
}

// profileSoFar returns nil for a launch that is not profiled. That of a finished launch can be taken only once.
func (l *launch) profileSoFar(counts []exec.Count) *Profile {
	if l.profile == nil {
		return nil
	}
	p := l.profile.profiler.Profile(counts)
	p.Ranges, p.OverlapsUpTo = maps.Clone(l.Passes), l.profile.overlapsUpTo
	if l.grid.Finished() {
		l.profile.profiler.Forget()
	}
	return p
}

// overlapsUpTo returns the last queued launch that need not wait for the first, or 0.
func (q *launchQueue) overlapsUpTo(first *launch) (id int) {
	waiting, streams := map[int]bool{first.ID: true}, []Stream{first.Stream}
	for _, l := range q.launches[1:] {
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
