package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
)

type event struct {
	id              int
	timed, recorded bool
	// in had so many launches when the event was last recorded there.
	in       *stream
	launches int

	// If it was last recorded in a capture, it stands for some of that one's nodes.
	capture *capture
	tails   []*node
}

// eventWork records an event, waits for one, or forgets one.
type eventWork struct {
	op    command.Op
	event *event
}

func eventOf(w work) *event {
	if e, ok := w.(*eventWork); ok {
		return e.event
	}
	return nil
}

func (w *eventWork) run(s *server, in *stream) error {
	c := &command.Command{Op: w.op, Event: w.event.id, Stream: in.Stream}
	switch {
	case w.op == command.RecordEvent:
		w.event.recorded, w.event.in, w.event.launches = true, in, in.launches
	case w.op == command.WaitEvent && len(s.busy) > 0:
		s.markBusy(in)
	}
	return only(s.give(c))
}

func (s *server) newEvent(timed bool) *event {
	s.eventsMade++
	return &event{id: s.eventsMade, timed: timed}
}

func (s *server) forget(e *event) error { return s.submit(&eventWork{command.ForgetEvent, e}, s.aside) }

func eventCalls() calls {
	return calls{
		"cudaEventCreate":                        withZero(1, (*server).createEvent),
		"cudaEventCreateWithFlags cuEventCreate": (*server).createEvent,
		"cudaEventDestroy cuEventDestroy cuEventDestroy_v2": func(s *server, a arguments) error {
			e, err := s.events.take(a[0], errInvalidHandle)
			if err != nil {
				return err
			}
			return s.forget(e)
		},
		"cudaEventRecord cuEventRecord":                                                         withZero(2, (*server).recordEvent),
		"cudaEventRecordWithFlags cuEventRecordWithFlags":                                       (*server).recordEvent,
		"cudaStreamWaitEvent cuStreamWaitEvent":                                                 ofStream((*server).waitForEvent),
		"cudaEventSynchronize cuEventSynchronize":                                               syncEvent(true),
		"cudaEventQuery cuEventQuery":                                                           syncEvent(false),
		"cudaEventElapsedTime cudaEventElapsedTime_v2 cuEventElapsedTime cuEventElapsedTime_v2": (*server).elapsedTime,
	}
}

func (s *server) createEvent(a arguments) error {
	const disableTiming, allFlags = 2, 7
	if uint32(a[1]) > allFlags {
		return errInvalidValue
	}
	return put(s, a[0], s.events.add(s.newEvent(a[1]&disableTiming == 0)))
}

// external is the flag that makes a captured record or wait a node of its own.
const external = 1

func (s *server) recordEvent(a arguments) error {
	e, eventErr := s.events.get(a[0], errInvalidHandle)
	in, streamErr := s.stream(a[1])
	if err := cmp.Or(eventErr, streamErr); err != nil {
		return err
	}
	if in.capture != nil && a[2]&external == 0 {
		e.capture, e.tails = in.capture, in.tails
		return nil
	}
	e.capture, e.tails = nil, nil
	return s.submit(&eventWork{command.RecordEvent, e}, in)
}

func (s *server) waitForEvent(in *stream, a arguments) error {
	switch e, err := s.events.get(a[1], errInvalidHandle); {
	case err != nil:
		return err
	case e.capture != nil && !e.capture.ended:
		return s.join(in, e)
	case in.capture != nil && a[2]&external == 0 && e.recorded:
		return in.capture.spoil(errCaptureIsolation)
	default:
		return s.submit(&eventWork{command.WaitEvent, e}, in)
	}
}

func (s *server) finishEvent(handle uint64, waitsForCallbacks bool) (*event, error) {
	e, err := s.events.get(handle, errInvalidHandle)
	if err != nil {
		return nil, err
	}
	if e.capture != nil {
		return nil, e.capture.spoil(errCapturedEvent)
	}
	like := job{&eventWork{event: e}, s.aside}
	if err := s.unblock(like, waitsForCallbacks); err != nil {
		return nil, err
	}
	finished := s.aside
	if len(s.busy) == 1 && s.busy[e.in] && e.in.launches == e.launches { // nothing has been launched since
		finished = e.in
	}
	return e, s.wait(like, waitsForCallbacks, &command.Command{Op: command.SyncEvent, Event: e.id}, finished)
}

func syncEvent(waitsForCallbacks bool) handler {
	return func(s *server, a arguments) error {
		_, err := s.finishEvent(a[0], waitsForCallbacks)
		return err
	}
}

// elapsedTime is in simulated time. It waits for both events, where CUDA would say that one is not ready.
func (s *server) elapsedTime(a arguments) error {
	var times [2]int64
	for i, handle := range a[1:3] {
		e, err := s.finishEvent(handle, false)
		if err != nil || !e.timed || !e.recorded {
			return cmp.Or(err, error(errInvalidHandle))
		}
		reply, err := s.give(&command.Command{Op: command.EventTime, Event: e.id})
		if err != nil {
			return err
		}
		times[i] = reply.Nanoseconds
	}
	return put(s, a[0], float32(times[1]-times[0])/1e6)
}
