package cuda

import (
	"math"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// A handle is a stream's or an event's number plus this, clear of CUDA's special handles.
const firstHandle = 0x100

type event struct{ timed, recorded bool }

func (s *server) stream(handle uint64) (sim.Stream, error) {
	const legacy, perThread = 1, 2
	switch nonBlocking, known := s.streams[handle]; {
	case handle == 0 || handle == legacy:
		return sim.Stream{}, nil
	case handle == perThread:
		return sim.Stream{}, s.unsupported("cudaStreamPerThread")
	case !known:
		return sim.Stream{}, errInvalidResourceHandle
	default:
		return sim.Stream{ID: int(handle - firstHandle), NonBlocking: nonBlocking}, nil
	}
}

func (s *server) createStream(a arguments) (order, error) {
	const nonBlocking = 1
	s.streamsMade++
	s.streams[firstHandle+s.streamsMade] = a[1]&nonBlocking != 0
	return s.giving64(a[0], firstHandle+s.streamsMade)
}

func (s *server) destroyStream(a arguments) (order, error) {
	if _, known := s.streams[a[0]]; !known {
		return order{}, errInvalidResourceHandle
	}
	delete(s.streams, a[0])
	return order{}, nil
}

func (s *server) syncStream(a arguments) (order, error) {
	stream, err := s.stream(a[0])
	if err != nil {
		return order{}, err
	}
	return s.simply(&command.Command{Op: command.SyncStream, Stream: stream})
}

func (s *server) createEvent(a arguments) (order, error) {
	const disableTiming = 2
	s.eventsMade++
	s.events[firstHandle+s.eventsMade] = &event{timed: a[1]&disableTiming == 0}
	return s.giving64(a[0], firstHandle+s.eventsMade)
}

// withEvent gives the device a command about an event and a stream.
func (s *server) withEvent(op command.Op, eventHandle, streamHandle uint64) (command.Reply, error) {
	stream, err := s.stream(streamHandle)
	if err != nil {
		return command.Reply{}, err
	}
	if s.events[eventHandle] == nil {
		return command.Reply{}, errInvalidResourceHandle
	}
	return s.do(&command.Command{Op: op, Event: int(eventHandle - firstHandle), Stream: stream})
}

func (s *server) destroyEvent(a arguments) (order, error) {
	_, err := s.withEvent(command.ForgetEvent, a[0], 0)
	delete(s.events, a[0])
	return order{}, err
}

func (s *server) recordEvent(a arguments) (order, error) {
	_, err := s.withEvent(command.RecordEvent, a[0], a[1])
	if err == nil {
		s.events[a[0]].recorded = true
	}
	return order{}, err
}

func (s *server) waitEvent(a arguments) (order, error) {
	_, err := s.withEvent(command.WaitEvent, a[1], a[0])
	return order{}, err
}

func (s *server) syncEvent(a arguments) (order, error) {
	_, err := s.withEvent(command.SyncEvent, a[0], 0)
	return order{}, err
}

// elapsedTime is in simulated time. It waits for both events, where CUDA would say that one is not ready.
func (s *server) elapsedTime(a arguments) (order, error) {
	var times [2]int64
	for i, handle := range a[1:3] {
		if e := s.events[handle]; e == nil || !e.timed || !e.recorded {
			return order{}, errInvalidResourceHandle
		}
		reply, err := s.withEvent(command.EventTime, handle, 0)
		if err != nil {
			return order{}, err
		}
		times[i] = reply.Nanoseconds
	}
	return s.giving32(a[0], int(math.Float32bits(float32(times[1]-times[0])/1e6)))
}
