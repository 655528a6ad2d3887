package sim

import (
	"slices"
)

// queueDepth is how many launches may wait. It is fixed, so that when the device runs never depends on the host.
const queueDepth = 256

// Stream is a queue of work that runs in order. The zero Stream is CUDA's legacy
// default stream: it waits for all the others that are not NonBlocking, and they for it.
type Stream struct {
	_           struct{}
	ID          int  `cbor:"id"`
	NonBlocking bool `cbor:"non_blocking,omitempty"`
}

// OrderedWith reports whether work in two streams runs in the order in which it was given.
func (s Stream) OrderedWith(other Stream) bool {
	return s.ID == other.ID || s.ID == 0 && !other.NonBlocking || other.ID == 0 && !s.NonBlocking
}

type event struct {
	After []int  `cbor:"after,omitempty"` // launches and transfers that have not finished
	Clock uint64 `cbor:"clock"`
}

// launchQueue is the launches that have not finished, and the order that their streams give them.
type launchQueue struct {
	launches []*launch // in order
	history  *history
	patterns namePatterns
}

// before lists the unfinished launches and transfers that new work in a stream would come after.
func (q *launchQueue) before(s Stream) []int {
	ids := q.besideLaunches(s)
	for _, l := range slices.Backward(q.launches) {
		if s.OrderedWith(l.Stream) {
			ids = append(ids, l.ID)
			if l.Stream.ID == s.ID && !l.Hints.Dependent {
				break // it comes after all the others itself
			}
		}
	}
	return ids
}

// besideLaunches is the part of that which does not follow from the order of the launches' own streams.
func (q *launchQueue) besideLaunches(s Stream) []int {
	return slices.Concat(q.history.Waits[s.ID], q.history.Transfers.before(s))
}

// has reports whether a launch or a transfer is in the queue.
func (q *launchQueue) has(id int) bool {
	return q.history.Transfers.find(id) != nil || slices.ContainsFunc(q.launches, func(l *launch) bool { return l.ID == id })
}

// RecordEvent makes an event, named by any number, happen when a stream's work so far has.
func (d *Device) RecordEvent(id int, s Stream) {
	d.history.Events[id] = &event{After: d.queue.before(s), Clock: d.timeline.clock()}
}

// ForgetEvent frees an event.
func (d *Device) ForgetEvent(id int) { delete(d.history.Events, id) }

// WaitForEvent makes a stream's later work wait for an event, if that has been recorded.
func (d *Device) WaitForEvent(s Stream, id int) {
	if e := d.history.Events[id]; e != nil && len(e.After) > 0 {
		d.history.Waits[s.ID] = append(d.history.Waits[s.ID], e.After...)
	}
}

// Clock is the time in core cycles, as events see it. Functional work takes a nominal time.
func (d *Device) Clock() uint64 { return d.timeline.clock() }

// EventClock returns the core cycle in which an event happened, and whether it has.
func (d *Device) EventClock(id int) (uint64, bool) {
	if e := d.history.Events[id]; e != nil && len(e.After) == 0 {
		return e.Clock, true
	}
	return 0, false
}

func (q *launchQueue) releaseWaiters(finished int, clock uint64) {
	without := func(ids []int) []int { return slices.DeleteFunc(ids, func(id int) bool { return id == finished }) }
	for _, l := range q.launches {
		l.After = without(l.After)
	}
	for _, t := range q.history.Transfers.Queue {
		t.After = without(t.After)
	}
	for _, e := range q.history.Events {
		if slices.Contains(e.After, finished) {
			e.After, e.Clock = without(e.After), clock
		}
	}
	for stream, ids := range q.history.Waits {
		q.history.Waits[stream] = without(ids)
		if len(q.history.Waits[stream]) == 0 {
			delete(q.history.Waits, stream)
		}
	}
}

// Done reports whether all launches and transfers have finished.
func (d *Device) Done() bool { return len(d.queue.launches)+len(d.history.Transfers.Queue) == 0 }

// StreamDone reports whether all that new work in a stream would wait for has finished.
func (d *Device) StreamDone(s Stream) bool { return len(d.queue.before(s)) == 0 }

// EventDone reports whether an event has happened, or was never recorded.
func (d *Device) EventDone(id int) bool {
	e := d.history.Events[id]
	return e == nil || len(e.After) == 0
}

// HasRoom reports whether the queue is short enough for another launch. Advance until it is, to keep memory flat.
func (d *Device) HasRoom() bool { return len(d.queue.launches) < queueDepth }

// mayStart reports whether the launch at a place in the queue has nothing to wait for.
func (q *launchQueue) mayStart(place int) bool {
	l := q.launches[place]
	for _, earlier := range slices.Backward(q.launches[:place]) {
		if l.Stream.OrderedWith(earlier.Stream) {
			return false
		}
	}
	return len(l.After) == 0
}

// mayRun is mayStart for a launch that may have started. Only a dependent one can have done so and still have to wait.
func (q *launchQueue) mayRun(place int) bool {
	l := q.launches[place]
	return l.grid != nil && !l.Hints.Dependent || q.mayStart(place)
}
