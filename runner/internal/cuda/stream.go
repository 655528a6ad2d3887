package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/sim"
)

type streams struct {
	legacy *stream
	// aside is ordered with no other, for work that belongs to no stream.
	aside         *stream
	streamHandles table[stream]
	events        table[event]
	// busy has those that may have launches which have not finished.
	busy                    map[*stream]bool
	streamsMade, eventsMade int
}

type stream struct {
	sim.Stream
	launches int       // and other reasons to be busy, so far
	branches []*stream // on which the graphs that are launched in it run their parallel parts

	capture *capture
	tails   []*node // that its next captured work comes after
}

func newStreams() streams {
	const unused = 1 << 30
	return streams{legacy: &stream{}, aside: &stream{Stream: sim.Stream{ID: unused, NonBlocking: true}}, busy: map[*stream]bool{}}
}

func (s *server) newStream(nonBlocking bool) *stream {
	s.streamsMade++
	return &stream{Stream: sim.Stream{ID: s.streamsMade, NonBlocking: nonBlocking}}
}

func (s *server) threadStream() *stream {
	if s.thread.stream == nil {
		s.thread.stream = s.newStream(false)
	}
	return s.thread.stream
}

func (s *server) defaultStream() *stream {
	if s.function.perThread {
		return s.threadStream()
	}
	return s.legacy
}

func (s *server) stream(handle uint64) (*stream, error) {
	const legacy, perThread = 1, 2
	switch handle {
	case 0:
		return s.defaultStream(), nil
	case legacy:
		return s.legacy, nil
	case perThread:
		return s.threadStream(), nil
	default:
		return s.streamHandles.get(handle, errInvalidHandle)
	}
}

// ofStream is for a call whose first argument is a stream.
func ofStream(handle func(*server, *stream, arguments) error) handler {
	return func(s *server, a arguments) error {
		in, err := s.stream(a[0])
		if err != nil {
			return err
		}
		return handle(s, in, a)
	}
}

func streamCalls() calls {
	zero := ofStream(func(s *server, _ *stream, a arguments) error { return s.put32(a[1], 0) })
	return calls{
		"cudaStreamCreate": withZero(1, (*server).createStream),
		// There is one priority, to which any other is clamped, as on a GPU without them.
		"cudaStreamCreateWithFlags cudaStreamCreateWithPriority cuStreamCreate cuStreamCreateWithPriority": (*server).createStream,
		"cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange": func(s *server, a arguments) error {
			return cmp.Or(offer(s, a[0], int32(0)), offer(s, a[1], int32(0)))
		},
		"cudaStreamGetPriority cuStreamGetPriority cudaStreamGetDevice cuStreamGetDevice": zero,
		"cudaStreamGetFlags cuStreamGetFlags":                                             ofStream(func(s *server, in *stream, a arguments) error { return put(s, a[1], asInt(in.NonBlocking)) }),
		"cudaStreamGetId cuStreamGetId":                                                   ofStream(func(s *server, in *stream, a arguments) error { return put(s, a[1], uint64(in.ID)) }),
		"cuStreamGetCtx":                                                                  ofStream(func(s *server, _ *stream, a arguments) error { return put(s, a[1], s.currentContext()) }),
		"cuStreamGetCtx_v2": ofStream(func(s *server, _ *stream, a arguments) error { // there are no green contexts
			return cmp.Or(offer(s, a[1], s.currentContext()), offer(s, a[2], uint64(0)))
		}),
		"cudaStreamDestroy cuStreamDestroy cuStreamDestroy_v2": func(s *server, a arguments) error {
			s.launchesChanged = true
			_, err := s.streamHandles.take(a[0], errInvalidHandle)
			return err
		},
		"cudaStreamSynchronize cuStreamSynchronize": syncStream(true),
		"cudaStreamQuery cuStreamQuery":             syncStream(false),
		"cudaLaunchHostFunc cuLaunchHostFunc": inStream(0, func(s *server, a arguments) (work, error) {
			return s.callback(shim.Callback{Function: a[1], Data: a[2]})
		}),
		"cudaStreamAddCallback cuStreamAddCallback": inStream(0, func(s *server, a arguments) (work, error) {
			return s.callback(shim.Callback{Function: a[1], Data: a[2], Stream: a[0], TakesStream: 1})
		}),
	}
}

func (s *server) createStream(a arguments) error {
	const nonBlocking = 1
	if uint32(a[1]) > nonBlocking {
		return errInvalidValue
	}
	return put(s, a[0], s.streamHandles.add(s.newStream(uint32(a[1]) == nonBlocking)))
}
