package cuda

import (
	"errors"
	"slices"
	"time"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// startLate is start for a job whose call has returned.
func (s *server) startLate(j job) error {
	err := s.start(j)
	if _, ok := errors.AsType[status](err); ok {
		s.late = err
		return nil
	}
	return err
}

// drain works through the backlog, until it is empty or a callback takes too long.
func (s *server) drain(patience time.Duration) error {
	for s.calling != nil {
		if finished, err := s.link.AwaitCallback(time.Now().Add(patience)); err != nil || !finished {
			return err
		}
		for s.calling, s.stalled = nil, false; len(s.backlog) > 0 && s.calling == nil; {
			j := s.backlog[0]
			s.backlog = s.backlog[1:]
			if err := s.startLate(j); err != nil {
				return err
			}
		}
	}
	return nil
}

// runInBackground is for a program that waits for a callback by its own means.
func (s *server) runInBackground() error {
	if slices.ContainsFunc(s.exposed, (*region).isMirror) {
		return nil
	}
	s.warnOfPolling()
	return s.drain(0)
}

// catchUp empties the backlog or, if a callback has stalled, starts all that does not depend on it.
func (s *server) catchUp() error {
	patience := callbackPatience
	if s.stalled {
		patience = 0
	}
	if err := s.drain(patience); err != nil || s.calling == nil {
		return err
	}
	all := s.backlog
	s.stalled, s.backlog = true, nil
	for _, j := range all {
		if _, callback := j.work.(*hostWork); callback || s.isBlocked(j) {
			s.backlog = append(s.backlog, j)
		} else if err := s.startLate(j); err != nil {
			return err
		}
	}
	return nil
}

// isBlocked reports whether a job would come after the running callback. One with no stream stands for the whole device.
func (s *server) isBlocked(j job) bool {
	follows := func(earlier job) bool {
		return j.in == nil || j.in.OrderedWith(earlier.in.Stream) || eventOf(j.work) != nil && eventOf(j.work) == eventOf(earlier.work)
	}
	return s.calling != nil && (follows(job{in: s.calling}) || slices.ContainsFunc(s.backlog, follows))
}

// unblock waits for the callbacks that a job comes after, or if it is not to wait says that they are not ready.
func (s *server) unblock(j job, wait bool) error {
	for {
		if err := s.catchUp(); err != nil || !s.isBlocked(j) {
			return err
		}
		if !wait {
			return errNotReady
		}
		if err := s.drain(shim.IdleInterval); err != nil {
			return err
		}
	}
}

// hostWork is a callback.
type hostWork struct{ shim.Callback }

func (s *server) callback(c shim.Callback) (work, error) {
	if c.Function == 0 {
		return nil, errInvalidValue
	}
	return &hostWork{c}, s.link.PrepareCallbacks()
}

func (w *hostWork) run(s *server, in *stream) error {
	if err := s.await(&command.Command{Op: command.SyncStream, Stream: in.Stream}, in); err != nil {
		return err
	}
	s.link.StartCallback(w.Callback)
	s.calling = in
	return nil
}
