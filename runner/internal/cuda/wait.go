package cuda

import (
	"cmp"
	"maps"

	"github.com/warpsim/warpsim/runner/internal/command"
)

// syncStream waits for the device even in a query, or polling would never end.
func syncStream(waitsForCallbacks bool) handler {
	return ofStream(func(s *server, in *stream, _ arguments) error {
		if err := s.checkUncaptured(in); err != nil {
			return err
		}
		return s.wait(job{in: in}, waitsForCallbacks, &command.Command{Op: command.SyncStream, Stream: in.Stream}, in)
	})
}

func (s *server) synchronize() error {
	if err := s.forbidCapture(true); err != nil {
		return err
	}
	return s.wait(job{}, true, &command.Command{Op: command.Sync}, nil)
}

// wait finishes all that a job would come after, and then is await.
func (s *server) wait(like job, waitsForCallbacks bool, c *command.Command, finished *stream) error {
	if err := s.unblock(like, waitsForCallbacks); err != nil {
		return err
	}
	if err := s.release(like.in); err != nil {
		return err
	}
	err := cmp.Or(s.await(c, finished), s.late)
	s.late = nil
	return err
}

// await gives a command that waits, after which a stream is idle, or with nil all are.
// Managed memory goes to the device before that, and comes back after it.
func (s *server) await(c *command.Command, finished *stream) error {
	if len(s.busy) > 0 {
		if err := s.push(); err != nil {
			return err
		}
	}
	if err := only(s.give(c)); err != nil {
		return err
	}
	s.markIdle(finished)
	return s.pull()
}

func (s *server) markBusy(in *stream) {
	in.launches++
	s.busy[in], s.stale = true, true
}

func (s *server) markIdle(in *stream) {
	maps.DeleteFunc(s.busy, func(other *stream, _ bool) bool { return in == nil || in.OrderedWith(other.Stream) })
}

func (s *server) isBusy(in *stream) bool {
	for other := range s.busy {
		if in.OrderedWith(other.Stream) {
			return true
		}
	}
	return false
}
