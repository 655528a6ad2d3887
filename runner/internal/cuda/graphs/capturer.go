package graphs

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// This file is streams.Capturer, which says what each method is for.

// IsCapturing is part of streams.Capturer.
func (g *Graphs) IsCapturing(in *streams.Stream) bool { return g.StreamPlaces[in].Capture != nil }

// CaptureID is part of streams.Capturer.
func (g *Graphs) CaptureID(in *streams.Stream) uint64 {
	if c := g.StreamPlaces[in].Capture; c != nil {
		return c.Graph.Handle
	}
	return 0
}

// Record is part of streams.Capturer.
func (g *Graphs) Record(w streams.Work, in *streams.Stream) error {
	at := g.StreamPlaces[in]
	if at.Capture.Spoilt {
		return api.ErrCaptureInvalidated
	}
	added := g.addNode(at.Capture.Graph, w, at.Tails)
	added.Hints = in.Hints
	g.StreamPlaces[in] = place{at.Capture, []*node{added}}
	return nil
}

// CheckUncaptured is part of streams.Capturer.
func (g *Graphs) CheckUncaptured(in *streams.Stream) error {
	if c := g.StreamPlaces[in].Capture; c != nil {
		return c.spoil(api.ErrCaptureUnsupported)
	}
	for _, c := range g.Captures {
		if slices.ContainsFunc(c.Streams, func(other *streams.Stream) bool { return in.OrderedWith(other.Stream) }) {
			return c.spoil(api.ErrCaptureImplicit)
		}
	}
	return nil
}

// ForbidCapture is part of streams.Capturer.
func (g *Graphs) ForbidCapture(waits bool) error {
	mode := g.ThreadModes[g.caller.Thread]
	for _, c := range g.Captures {
		own := c.Thread == g.caller.Thread && c.Mode != relaxedCapture && mode != relaxedCapture
		if waits || own || c.Mode == globalCapture && mode == globalCapture {
			return c.spoil(api.ErrCaptureUnsupported)
		}
	}
	return nil
}

// RecordEvent is part of streams.Capturer.
func (g *Graphs) RecordEvent(e *streams.Event, in *streams.Stream, external bool) (taken bool) {
	if !g.IsCapturing(in) || external {
		g.ForgetEvent(e)
		return false
	}
	g.EventPlaces[e] = g.StreamPlaces[in]
	return true
}

// ForgetEvent is part of streams.Capturer.
func (g *Graphs) ForgetEvent(e *streams.Event) { delete(g.EventPlaces, e) }

// WaitForEvent is part of streams.Capturer.
func (g *Graphs) WaitForEvent(e *streams.Event, in *streams.Stream, external bool) (taken bool, err error) {
	if at := g.EventPlaces[e]; at.Capture != nil && !at.Capture.Ended {
		return true, g.join(in, at)
	}
	if g.IsCapturing(in) && !external && e.Recorded {
		return true, g.StreamPlaces[in].Capture.spoil(api.ErrCaptureIsolation)
	}
	return false, nil
}

// join makes a stream wait for a place in a capture, and so take part in that capture.
func (g *Graphs) join(in *streams.Stream, event place) error {
	c, at := event.Capture, g.StreamPlaces[in]
	switch {
	case in == g.streams.Legacy:
		return c.spoil(api.ErrCaptureImplicit)
	case at.Capture == nil:
		c.Streams = append(c.Streams, in)
	case at.Capture != c:
		at.Capture.Spoilt = true
		return c.spoil(api.ErrCaptureMerge)
	}
	tails := slices.Clone(at.Tails)
	for _, n := range event.Tails {
		if !slices.Contains(tails, n) {
			tails = append(tails, n)
		}
	}
	g.StreamPlaces[in] = place{c, tails}
	return nil
}

// CheckEventUncaptured is part of streams.Capturer.
func (g *Graphs) CheckEventUncaptured(e *streams.Event) error {
	if c := g.EventPlaces[e].Capture; c != nil {
		return c.spoil(api.ErrCapturedEvent)
	}
	return nil
}
