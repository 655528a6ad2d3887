package streams

import (
	"errors"
	"slices"
	"time"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// Callback is a host function in a stream.
type Callback struct {
	Streams *Streams
	shim.Callback
}

// NewCallback makes the work for a host function.
func (s *Streams) NewCallback(c shim.Callback) (Work, error) {
	if c.Function == 0 {
		return nil, api.ErrInvalidValue
	}
	return &Callback{s, c}, s.caller.Link.PrepareCallbacks()
}

// Run starts the function when its stream is idle, and does not wait for its end.
func (c *Callback) Run(in *Stream) error {
	s := c.Streams
	if err := s.AwaitStream(in); err != nil {
		return err
	}
	s.caller.Link.StartCallback(c.Callback)
	s.Queue.Calling = in
	return nil
}

// callbackPatience is how long a callback may take before it is thought to be waiting for the program.
const callbackPatience = time.Second

// callbackPolicy is what a call does about a callback that it comes after.
type callbackPolicy bool

const (
	waitForCallbacks callbackPolicy = true
	pollCallbacks    callbackPolicy = false // the call returns "not ready"
)

// startLate starts the job at a place in the backlog, whose call has returned.
func (s *Streams) startLate(place int) error {
	q := &s.Queue
	err := s.start(q.Backlog[place])
	q.Backlog = slices.Delete(q.Backlog, place, place+1)
	if code, isStatus := errors.AsType[api.Status](err); isStatus {
		q.Late = code
		return nil
	}
	return err
}

// Drain works through the backlog, until it is empty or a callback takes too long.
func (s *Streams) Drain(patience time.Duration) error {
	for q := &s.Queue; ; {
		if q.Calling != nil {
			finished, err := s.caller.Link.AwaitCallback(time.Now().Add(patience))
			if err != nil || !finished {
				return err
			}
			q.Calling, q.Stalled = nil, false
		}
		if len(q.Backlog) == 0 {
			return nil
		}
		if err := s.startLate(0); err != nil {
			return err
		}
	}
}

// catchUpOnBacklog empties the backlog or, if a callback has stalled, starts all that does not depend on it.
func (s *Streams) catchUpOnBacklog() error {
	q := &s.Queue
	patience := callbackPatience
	if q.Stalled {
		patience = 0
	}
	if err := s.Drain(patience); err != nil || q.Calling == nil {
		return err
	}
	q.Stalled = true
	for place := 0; place < len(q.Backlog); {
		job := q.Backlog[place]
		if _, isCallback := job.Work.(*Callback); isCallback || s.isBlocked(job, q.Backlog[:place]) {
			place++
		} else if err := s.startLate(place); err != nil {
			return err
		}
	}
	return nil
}

// isBlocked reports whether a job comes after the running callback, or after one of some jobs that do.
// A job with no stream stands for the whole device.
func (s *Streams) isBlocked(job Job, blocked []Job) bool {
	follows := func(earlier Job) bool {
		sameEvent := eventOf(job.Work) != nil && eventOf(job.Work) == eventOf(earlier.Work)
		return job.In == nil || job.In.OrderedWith(earlier.In.Stream) || sameEvent
	}
	calling := s.Queue.Calling
	return calling != nil && (follows(Job{In: calling}) || slices.ContainsFunc(blocked, follows))
}

// unblock deals with the callbacks that a job comes after.
func (s *Streams) unblock(job Job, policy callbackPolicy) error {
	for {
		if err := s.catchUpOnBacklog(); err != nil || !s.isBlocked(job, s.Queue.Backlog) {
			return err
		}
		if policy == pollCallbacks {
			return api.ErrNotReady
		}
		if err := s.Drain(shim.IdleInterval); err != nil {
			return err
		}
	}
}
