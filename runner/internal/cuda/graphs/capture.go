package graphs

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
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
	Graph         *graph
	Streams       []*streams.Stream // the first is where it began
	Thread        uint32
	Mode          captureMode
	Spoilt, Ended bool
	Borrowed      bool // the graph is the program's, and outlives a failure
}

// spoil invalidates a capture, for a reason that it returns.
func (c *capture) spoil(why api.Status) error {
	c.Spoilt = true
	return why
}

// place is where a stream or an event stands in a capture: later work comes after the nodes Tails. It is zero outside one.
type place struct {
	Capture *capture
	Tails   []*node
}

// CaptureCalls are those that begin, describe and end captures.
func (g *Graphs) CaptureCalls() api.Calls {
	ofStream := g.streams.OfStream
	info := ofStream(g.captureInfo)
	return api.Calls{
		"cudaStreamBeginCapture cuStreamBeginCapture_v2":            ofStream(func(in *streams.Stream, a api.Args) error { return g.beginCapture(in, captureMode(a[1]), nil, nil) }),
		"cudaStreamBeginCaptureToGraph cuStreamBeginCaptureToGraph": g.withoutEdgeData(3, ofStream(g.beginCaptureToGraph)),
		"cudaStreamEndCapture cuStreamEndCapture":                   ofStream(g.endCapture),
		"cudaStreamIsCapturing cuStreamIsCapturing": ofStream(func(in *streams.Stream, a api.Args) error {
			return g.caller.Put32(a[1], g.captureStatus(in))
		}),
		"cudaStreamGetCaptureInfo_v2 cuStreamGetCaptureInfo_v2": info,
		"cudaStreamGetCaptureInfo_v3 cuStreamGetCaptureInfo_v3": g.withoutEdgeData(5, info),
		"cudaStreamGetCaptureInfo":                              g.caller.ByVersion(api.WithZero(3, api.WithZero(4, api.WithZero(5, info))), g.withoutEdgeData(5, info)),

		"cudaThreadExchangeStreamCaptureMode cuThreadExchangeStreamCaptureMode": g.exchangeMode,
	}
}

func (g *Graphs) exchangeMode(a api.Args) error {
	mode, err := api.Read[captureMode](g.caller, a[0])
	if err != nil {
		return err
	}
	if mode > relaxedCapture {
		return api.ErrInvalidValue
	}
	before := g.ThreadModes[g.caller.Thread]
	g.ThreadModes[g.caller.Thread] = mode
	return api.Put(g.caller, a[0], before)
}

func (g *Graphs) beginCaptureToGraph(in *streams.Stream, a api.Args) error {
	to, err := g.Graphs.Get(a[1], api.ErrInvalidValue)
	if err != nil {
		return err
	}
	tails, err := g.readNodes(to, a[2], a[3])
	if err != nil {
		return err
	}
	return g.beginCapture(in, captureMode(a[4]), to, tails)
}

func (g *Graphs) updateCaptureTails(in *streams.Stream, a api.Args) error {
	const add, set = 0, 1
	at, how := g.StreamPlaces[in], uint32(a[3])
	if at.Capture == nil {
		return api.ErrIllegalState
	}
	tails, err := g.readNodes(at.Capture.Graph, a[1], a[2])
	switch {
	case err != nil:
		return err
	case how == add:
		return g.join(in, place{at.Capture, tails})
	case how == set:
		g.StreamPlaces[in] = place{at.Capture, tails}
		return nil
	default:
		return api.ErrInvalidValue
	}
}

// beginCapture makes a new graph if it is given none.
func (g *Graphs) beginCapture(in *streams.Stream, mode captureMode, to *graph, tails []*node) error {
	switch {
	case mode > relaxedCapture:
		return api.ErrInvalidValue
	case in == g.streams.Legacy:
		return api.ErrCaptureUnsupported
	case g.IsCapturing(in):
		return api.ErrIllegalState
	}
	c := &capture{Graph: to, Borrowed: to != nil, Streams: []*streams.Stream{in}, Thread: g.caller.Thread, Mode: mode}
	if to == nil {
		c.Graph = g.newGraph()
	}
	g.StreamPlaces[in] = place{c, tails}
	g.Captures = append(g.Captures, c)
	return nil
}

func (g *Graphs) endCapture(in *streams.Stream, a api.Args) error {
	c := g.StreamPlaces[in].Capture
	switch {
	case c == nil:
		return api.ErrIllegalState
	case c.Streams[0] != in:
		return c.spoil(api.ErrCaptureUnmatched)
	case c.Thread != g.caller.Thread && c.Mode != relaxedCapture:
		return c.spoil(api.ErrCaptureWrongThread)
	}
	var failure error
	joined, _ := inOrder(g.StreamPlaces[in].Tails) // A capture makes no cycle.
	for _, other := range c.Streams {
		if slices.ContainsFunc(g.StreamPlaces[other].Tails, func(n *node) bool { return !slices.Contains(joined, n) }) {
			failure = api.ErrCaptureUnjoined
		}
		delete(g.StreamPlaces, other)
	}
	c.Ended = true
	g.Captures = slices.DeleteFunc(g.Captures, func(other *capture) bool { return other == c })
	if c.Spoilt {
		failure = api.ErrCaptureInvalidated
	}
	if failure != nil && !c.Borrowed {
		g.destroyGraph(c.Graph)
	}
	if failure != nil {
		return cmp.Or(api.Offer(g.caller, a[1], uint64(0)), failure)
	}
	return api.Offer(g.caller, a[1], c.Graph.Handle)
}

// captureStatus is a cudaStreamCaptureStatus.
func (g *Graphs) captureStatus(in *streams.Stream) int {
	const none, active, invalidated = 0, 1, 2
	switch c := g.StreamPlaces[in].Capture; {
	case c == nil:
		return none
	case c.Spoilt:
		return invalidated
	default:
		return active
	}
}

func (g *Graphs) captureInfo(in *streams.Stream, a api.Args) error {
	at := g.StreamPlaces[in]
	err := g.caller.Put32(a[1], g.captureStatus(in))
	if at.Capture == nil || err != nil {
		return err
	}
	if a[4] != 0 {
		list, _ := binary.Append(nil, binary.LittleEndian, handlesOf(at.Tails)) // Numbers can always be encoded.
		err = g.caller.PutKept(a[4], string(list))
	}
	handle := at.Capture.Graph.Handle
	return cmp.Or(err, api.Offer(g.caller, a[2], handle), api.Offer(g.caller, a[3], handle), api.Offer(g.caller, a[5], uint64(len(at.Tails))))
}
