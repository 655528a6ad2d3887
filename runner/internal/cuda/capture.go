package cuda

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// captureMode is a cudaStreamCaptureMode.
type captureMode uint32

const (
	globalCapture captureMode = iota
	threadCapture
	relaxedCapture
)

// capture turns the work that is put in some streams into a graph.
type capture struct {
	graph   *graph
	streams []*stream // the first is where it began
	thread  *thread
	mode    captureMode

	spoilt, ended bool
}

// spoil invalidates a capture, for a reason that it returns.
func (c *capture) spoil(why status) error {
	c.spoilt = true
	return why
}

func captureCalls() calls {
	return calls{
		"cudaStreamBeginCapture cuStreamBeginCapture_v2":        ofStream((*server).beginCapture),
		"cudaStreamEndCapture cuStreamEndCapture":               ofStream((*server).endCapture),
		"cudaStreamIsCapturing cuStreamIsCapturing":             ofStream(func(s *server, in *stream, a arguments) error { return s.put32(a[1], in.captureStatus()) }),
		"cudaStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v2": ofStream((*server).captureInfo),
		"cudaStreamGetCaptureInfo_v3 cuStreamGetCaptureInfo_v3": withoutEdgeData(5, ofStream((*server).captureInfo)),
		"cudaStreamGetCaptureInfo":                              byVersion(withZero(3, withZero(4, withZero(5, ofStream((*server).captureInfo)))), withoutEdgeData(5, ofStream((*server).captureInfo))),
		"cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode": func(s *server, a arguments) error {
			mode, err := read[captureMode](s, a[0])
			if err != nil || mode > relaxedCapture {
				return cmp.Or(err, error(errInvalidValue))
			}
			s.thread.captureMode, mode = mode, s.thread.captureMode
			return put(s, a[0], mode)
		},
	}
}

// byVersion is for a function whose arguments changed in CUDA 13.
func byVersion(before, since handler) handler {
	return func(s *server, a arguments) error {
		if s.call.Version < 13 {
			return before(s, a)
		}
		return since(s, a)
	}
}

// withoutEdgeData is for a call that has gained an argument for special kinds of dependency.
func withoutEdgeData(place int, plain handler) handler {
	return func(s *server, a arguments) error {
		if a[place] != 0 {
			return s.unsupported("with edge data")
		}
		return without(place, plain)(s, a)
	}
}

func (s *server) beginCapture(in *stream, a arguments) error {
	switch mode := captureMode(a[1]); {
	case mode > relaxedCapture:
		return errInvalidValue
	case in == s.legacy:
		return errCaptureUnsupported
	case in.capture != nil:
		return errIllegalState
	default:
		in.capture, in.tails = &capture{graph: s.newGraph(), streams: []*stream{in}, thread: s.thread, mode: mode}, nil
		s.captures = append(s.captures, in.capture)
		return nil
	}
}

func (in *stream) record(s *server, w work) error {
	if in.capture.spoilt {
		return errCaptureInvalidated
	}
	in.tails = []*node{s.addNode(in.capture.graph, w, in.tails)}
	return nil
}

// join makes a stream wait for a captured event, and so take part in that capture.
func (s *server) join(in *stream, e *event) error {
	switch c := e.capture; {
	case in == s.legacy:
		return c.spoil(errCaptureImplicit)
	case in.capture == nil:
		in.capture, in.tails, c.streams = c, nil, append(c.streams, in)
	case in.capture != c:
		return cmp.Or(c.spoil(errCaptureMerge), in.capture.spoil(errCaptureMerge))
	}
	in.tails = slices.Concat(in.tails, slices.DeleteFunc(slices.Clone(e.tails), func(n *node) bool { return slices.Contains(in.tails, n) }))
	return nil
}

func (s *server) endCapture(in *stream, a arguments) error {
	c := in.capture
	switch {
	case c == nil:
		return errIllegalState
	case c.streams[0] != in:
		return c.spoil(errCaptureUnmatched)
	case c.thread != s.thread && c.mode != relaxedCapture:
		return c.spoil(errCaptureWrongThread)
	}
	var failure error
	joined, _ := inOrder(in.tails) // a capture makes no cycle
	for _, other := range c.streams {
		if other != in && slices.ContainsFunc(other.tails, func(n *node) bool { return !slices.Contains(joined, n) }) {
			failure = errCaptureUnjoined
		}
		other.capture, other.tails = nil, nil
	}
	c.ended, s.captures = true, slices.DeleteFunc(s.captures, func(other *capture) bool { return other == c })
	if c.spoilt {
		failure = errCaptureInvalidated
	}
	if failure != nil {
		s.destroyGraph(c.graph)
		return cmp.Or(offer(s, a[1], uint64(0)), failure)
	}
	return offer(s, a[1], c.graph.handle)
}

func (in *stream) captureStatus() int {
	if in.capture == nil {
		return 0
	}
	return 1 + int(asInt(in.capture.spoilt))
}

func (s *server) captureInfo(in *stream, a arguments) error {
	err := s.put32(a[1], in.captureStatus())
	if in.capture == nil || err != nil {
		return err
	}
	if a[4] != 0 {
		list, _ := binary.Append(nil, binary.LittleEndian, handlesOf(in.tails)) // numbers can always be encoded
		err = s.putKept(a[4], string(list))
	}
	graph := in.capture.graph.handle
	return cmp.Or(err, offer(s, a[2], graph), offer(s, a[3], graph), offer(s, a[5], uint64(len(in.tails))))
}

// checkUncaptured refuses to run or wait for a stream that is being captured, or would wait for one that is.
func (s *server) checkUncaptured(in *stream) error {
	if in.capture != nil {
		return in.capture.spoil(errCaptureUnsupported)
	}
	for _, c := range s.captures {
		if slices.ContainsFunc(c.streams, func(other *stream) bool { return in.OrderedWith(other.Stream) }) {
			return c.spoil(errCaptureImplicit)
		}
	}
	return nil
}

// forbidCapture refuses a call that a graph could not repeat, unless the modes allow it. A wait for the device they never do.
func (s *server) forbidCapture(waits bool) error {
	for _, c := range s.captures {
		own := c.thread == s.thread && c.mode != relaxedCapture && s.thread.captureMode != relaxedCapture
		if waits || own || c.mode == globalCapture && s.thread.captureMode == globalCapture {
			return c.spoil(errCaptureUnsupported)
		}
	}
	return nil
}

func notInCapture(handle handler) handler {
	return func(s *server, a arguments) error {
		if err := s.forbidCapture(false); err != nil {
			return err
		}
		return handle(s, a)
	}
}
