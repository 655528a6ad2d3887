package streams

import (
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
)

// Work is something that is done in a stream, or is a node of a graph. It never changes once made.
// Its type is registered with package saved, since a checkpoint may hold it.
type Work interface {
	// Run gives the device the work. If it has to wait, it may be run again from its start after a resume.
	Run(in *Stream) error
}

// Transfer is work that waits for its stream on the host, such as a copy.
type Transfer interface {
	Work
	// NeedsProgram reports whether it touches memory that can be reached only during a call.
	NeedsProgram() bool
	// MayBeHeld reports whether it cannot fail, and is not the kind that a program polls for.
	MayBeHeld() bool
}

// Queueable is a Transfer that the device can often take into its own queue, so that it need not wait after all.
type Queueable interface {
	Transfer
	// MayQueue reports whether it can. With blocks, its call is one that names no stream.
	MayQueue(in *Stream, blocks bool) bool
	// Queue takes the place of Run. It waits, if at all, before it has given the device anything.
	Queue(in *Stream) error
}

// Composite is work whose Run only submits other work, as a graph's does.
type Composite interface {
	Work
	IsComposite()
}

// Blocker is work that the host may have to wait for at once, as it does for launches with CUDA_LAUNCH_BLOCKING.
type Blocker interface {
	Work
	Blocks() bool
}

// NoWork is an empty node, or a hint in a stream.
type NoWork struct{}

// Run does nothing.
func (*NoWork) Run(*Stream) error { return nil }

// WaitWork makes the host wait for its stream.
type WaitWork struct{ Streams *Streams }

// Run waits.
func (w *WaitWork) Run(in *Stream) error { return w.Streams.AwaitStream(in) }

func init() {
	saved.Register[NoWork]("nothing")
	saved.Register[WaitWork]("wait")
	saved.Register[EventWork]("event")
	saved.Register[Callback]("callback")
}

// Maker checks a call's arguments, and makes its work.
type Maker func(api.Args) (Work, error)

// InStream is for a call that puts work in the stream that one of its arguments names.
func (s *Streams) InStream(place int, makeWork Maker) api.Handler {
	return func(a api.Args) error {
		in, err := s.Stream(a[place])
		if err != nil {
			return err
		}
		w, err := makeWork(a)
		if err != nil {
			return err
		}
		return s.Submit(w, in)
	}
}

// Blocking is for the form of such a call that has no stream, and returns when it is done.
func (s *Streams) Blocking(makeWork Maker) api.Handler {
	return func(a api.Args) error {
		w, err := makeWork(a)
		if err != nil {
			return err
		}
		return s.RunNow(w, s.Default())
	}
}

// RunNow does work after all that it is ordered with, and returns when the device has been given it.
func (s *Streams) RunNow(w Work, in *Stream) error {
	if err := s.Capturer.CheckUncaptured(in); err != nil {
		return err
	}
	if err := s.Flush(); err != nil {
		return err
	}
	return s.runNow(Job{w, in}, true)
}

// NotInCapture is for a call that a graph could not repeat.
func (s *Streams) NotInCapture(handle api.Handler) api.Handler {
	return func(a api.Args) error {
		if err := s.Capturer.ForbidCapture(false); err != nil {
			return err
		}
		return handle(a)
	}
}
