package cuda

import "time"

// work is something that is done in a stream, or is a node of a graph. It never changes once made.
type work interface {
	run(s *server, in *stream) error
}

// maker checks a call's arguments, and makes its work.
type maker func(*server, arguments) (work, error)

type job struct {
	work
	in *stream
}

// queue has the jobs that the device has not been given yet. The device queues only launches and
// events; a copy or a callback has to wait for its stream, and it would be wrong for the program to.
type queue struct {
	// held are copies and the like behind a launch. They run when something must come after them, so other streams overlap meanwhile.
	held []job
	// While a callback runs, all later jobs join the backlog. So commands are in program order, however long it takes.
	calling *stream
	backlog []job
	// stalled says that the callback seems to be waiting for the program, so that others no longer wait for it.
	stalled bool
	late    error // the status of a job whose call had returned
}

const (
	maxQueued        = 1024
	callbackPatience = time.Second
)

// inStream is for a call that puts work in the stream that one of its arguments names.
func inStream(place int, makeWork maker) handler {
	return func(s *server, a arguments) error {
		in, err := s.stream(a[place])
		if err != nil {
			return err
		}
		w, err := makeWork(s, a)
		if err != nil {
			return err
		}
		return s.submit(w, in)
	}
}

// blocking is for the form of such a call that has no stream, and returns when it is done.
func blocking(makeWork maker) handler {
	return func(s *server, a arguments) error {
		w, err := makeWork(s, a)
		if err != nil {
			return err
		}
		in := s.defaultStream()
		if err := s.checkUncaptured(in); err != nil {
			return err
		}
		return s.runNow(job{w, in})
	}
}

func (s *server) submit(w work, in *stream) error {
	if in.capture != nil {
		return in.record(s, w)
	}
	if err := s.checkUncaptured(in); err != nil {
		return err
	}
	switch w := w.(type) {
	case *graphWork:
		return w.run(s, in)
	case transfer:
		if w.needsProgram(s) {
			return s.runNow(job{w, in})
		}
	}
	if s.calling == nil {
		return s.start(job{w, in})
	}
	if s.backlog = append(s.backlog, job{w, in}); len(s.backlog) > maxQueued {
		return s.catchUp()
	}
	return nil
}

// transfer is work that waits for its stream.
type transfer interface {
	work
	// needsProgram reports whether it touches memory that can be reached only during a call.
	needsProgram(*server) bool
	// mayBeHeld reports whether it cannot fail, and is not the kind that a program polls for.
	mayBeHeld(*server) bool
}

func (s *server) start(j job) error {
	if t, ok := j.work.(transfer); ok && len(s.held) < maxQueued && s.isBusy(j.in) && t.mayBeHeld(s) {
		s.held = append(s.held, j)
		return nil
	}
	if err := s.release(j.in); err != nil {
		return err
	}
	return j.run(s, j.in)
}

func (s *server) runNow(j job) error {
	if err := s.unblock(j, true); err != nil {
		return err
	}
	if err := s.release(j.in); err != nil {
		return err
	}
	return j.run(s, j.in)
}

// release runs the held jobs that a stream comes after, or with nil all of them.
func (s *server) release(in *stream) error {
	count := len(s.held)
	for count > 0 && in != nil && !in.OrderedWith(s.held[count-1].in.Stream) {
		count--
	}
	for range count {
		j := s.held[0]
		s.held = s.held[1:]
		if err := j.run(s, j.in); err != nil {
			return err
		}
	}
	return nil
}

// noWork is an empty node, or a hint in a stream.
type noWork struct{}

func (noWork) run(*server, *stream) error { return nil }
