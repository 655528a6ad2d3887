package sim

import (
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/timing"
)

// Hints change a launch's time, and never its results.
type Hints struct {
	_ struct{}
	// Priority decides whose blocks are dispatched first. As in CUDA, a lower number is more urgent.
	Priority int `cbor:"priority,omitempty"`
	// CarveOut is the percentage of the most shared memory that a core is to set aside. With nil, it sets aside
	// the least that does not lower the kernel's occupancy.
	CarveOut *int `cbor:"carve_out,omitempty"`
	// Window says how L2 is to keep what the launch accesses in a range of memory.
	Window AccessWindow `cbor:"window,omitzero"`
	// Dependent lets it start while the launch before it in its stream still runs, once every block of that has executed
	// griddepcontrol.launch_dependents or has exited. Its own griddepcontrol.wait then waits for that launch's end.
	Dependent bool `cbor:"dependent,omitempty"`
}

type (
	// AccessWindow is a range of Bytes from an Address. HitRatio of its lines have the property Hit, and the rest Miss.
	AccessWindow = config.AccessWindow
	// AccessProperty says how L2 keeps a line.
	AccessProperty = config.AccessProperty
)

// The properties, numbered as in CUDA.
const (
	AccessNormal     = config.Normal
	AccessStreaming  = config.Streaming
	AccessPersisting = config.Persisting
)

// SetAsideL2 says how much of L2 may hold persisting lines, up to l2.max_persisting. If that is less than before, all lines become normal.
func (d *Device) SetAsideL2(bytes uint64) {
	if bytes < d.history.SetAside {
		d.ResetPersistingL2()
	}
	d.history.SetAside = bytes
}

// ResetPersistingL2 makes all the lines of L2 normal.
func (d *Device) ResetPersistingL2() {
	if d.timeline.engine != nil {
		d.timeline.engine.ResetPersisting()
	}
}

// passOnHints tells the timing engine what it has to know of the launches in flight, before it runs or is warmed.
func (d *Device) passOnHints() {
	if d.timeline.engine == nil {
		return
	}
	policy := timing.AccessPolicy{SetAside: Bytes(min(d.history.SetAside, uint64(d.gpu.L2.MaxPersisting)))}
	for place, l := range d.queue.launches {
		if l.grid != nil && l.Hints.Window.Bytes > 0 {
			policy.Add(l.ID, l.Hints.Window)
		}
		if l.timed != nil {
			l.timed.AwaitsEarlier = l.Hints.Dependent && !d.queue.mayStart(place)
		}
	}
	d.timeline.engine.SetAccessPolicy(policy)
}

// mayStartEarly reports whether the launch at a place is a dependent one, and all that it comes after have released it.
func (q *launchQueue) mayStartEarly(place int) bool {
	l := q.launches[place]
	holdsBack := func(earlier *launch) bool {
		hasReleased := earlier.Stream.ID == l.Stream.ID && earlier.releasesDependents()
		return l.Stream.OrderedWith(earlier.Stream) && !hasReleased
	}
	return l.Hints.Dependent && len(l.After) == 0 && !slices.ContainsFunc(q.launches[:place], holdsBack)
}

// releasesDependents never holds for a launch that may make others, which would find the cores full of warps that wait for them.
func (l *launch) releasesDependents() bool {
	return l.timed != nil && l.timed.Released && l.executed() != nil && !l.kernel.program.Spawns
}
