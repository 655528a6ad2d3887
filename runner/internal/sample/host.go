package sample

import (
	"maps"
	"math"
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// Prelude is what the host's commands say of a launch.
type Prelude struct {
	// Copies are what the host has written since the launch before.
	Copies []sim.Extent
	// OverlapsFrom is the earliest launch that may still be running when this one starts, or 0.
	OverlapsFrom int
	// FilledBytes is about how much memory the host has given contents so far.
	FilledBytes uint64
}

// clock has, for each stream, the last of its launches that something is sure to come after.
type clock map[int]int

func (c clock) join(other clock) {
	for stream, launch := range other {
		c[stream] = max(c[stream], launch)
	}
}

// stream is one that has work which the host has not yet waited for.
type stream struct {
	sim.Stream
	after   clock // what its next work comes after
	pending []int // its launches that may be running
}

// Host follows a journal, to learn which launches may overlap. The profile cannot show that, because it ran them one by one.
type Host struct {
	journal  *command.Reader
	launches int
	streams  map[int]*stream
	events   map[int]clock
	readings map[int]clock // by ticket
	// filled has the most bytes that one command has put at each address.
	filled      map[uint64]uint64
	filledBytes uint64
}

// NewHost starts at a journal's first command.
func NewHost(journal *command.Reader) *Host {
	return &Host{journal: journal, streams: map[int]*stream{}, events: map[int]clock{}, readings: map[int]clock{}, filled: map[uint64]uint64{}}
}

// Next reads up to the next launch.
func (h *Host) Next() (Prelude, error) {
	var prelude Prelude
	for {
		record, err := h.journal.Next()
		if err != nil {
			return prelude, err
		}
		c := &record.Command
		switch {
		case record.Reply.Refusal != "":
		case c.Op == command.Launch:
			prelude.OverlapsFrom, prelude.FilledBytes = h.launch(c.Launch), h.filledBytes
			return prelude, nil
		default:
			h.order(c)
			h.countFilled(c)
			prelude.Copies = withCopy(prelude.Copies, c)
		}
	}
}

func writtenBytes(c *command.Command) uint64 {
	size := c.Size
	if c.Op == command.Write && c.Data != nil {
		size = uint64(c.Data.Size)
	}
	return max(size, c.Rows*c.Pitch)
}

func (h *Host) countFilled(c *command.Command) {
	if c.Op != command.Write && c.Op != command.Fill && c.Op != command.Copy {
		return
	}
	size, earlier := writtenBytes(c), h.filled[c.Address]
	if size > earlier {
		h.filled[c.Address], h.filledBytes = size, h.filledBytes+size-earlier
	}
}

// withCopy adds what a command writes through L2. A long copy comes in several commands.
func withCopy(copies []sim.Extent, c *command.Command) []sim.Extent {
	if c.Op != command.Write && c.Op != command.Copy && c.Op != command.Patch && c.Op != command.TracedCopy {
		return copies
	}
	size := writtenBytes(c)
	if last := len(copies) - 1; last >= 0 && copies[last].Address+copies[last].Bytes == c.Address {
		copies[last].Bytes += size
		return copies
	}
	return append(copies[max(len(copies)-mostVisits, 0):], sim.Extent{Address: c.Address, Bytes: size})
}

// order follows the waits of command.Executor.Ready. A command that is not known here orders nothing, which is the safe side.
func (h *Host) order(c *command.Command) {
	switch c.Op {
	case command.Write, command.Read, command.Fill, command.Copy, command.FreeInStream, command.SyncStream:
		if !c.Queued {
			h.await(h.before(c.Stream))
		}
	case command.Transfer:
		after := h.before(c.Transfer.Stream)
		h.stream(c.Transfer.Stream).after = after
		if ticket := c.Transfer.Ticket; ticket != 0 {
			h.readings[ticket] = maps.Clone(after)
		}
	case command.Collect:
		h.await(h.readings[c.Ticket])
		delete(h.readings, c.Ticket)
	case command.SyncEvent, command.EventTime:
		h.await(h.events[c.Event])
	case command.Free, command.TracedCopy, command.DestroyTexture, command.SetLimits, command.Sync:
		clear(h.streams)
	case command.RecordEvent:
		h.events[c.Event] = h.before(c.Stream)
	case command.WaitEvent:
		h.stream(c.Stream).after.join(h.events[c.Event])
	case command.ForgetEvent:
		delete(h.events, c.Event)
	default:
	}
}

func (h *Host) stream(s sim.Stream) *stream {
	if h.streams[s.ID] == nil {
		h.streams[s.ID] = &stream{Stream: s, after: clock{}}
	}
	return h.streams[s.ID]
}

// before is what new work in a stream comes after.
func (h *Host) before(s sim.Stream) clock {
	c := clock{}
	for _, other := range h.streams {
		if other.ID == s.ID || s.OrderedWith(other.Stream) && len(other.pending) > 0 {
			c.join(other.after)
		}
	}
	return c
}

// await forgets the launches that the host knows to have finished.
func (h *Host) await(finished clock) {
	for _, s := range h.streams {
		for len(s.pending) > 0 && s.pending[0] <= finished[s.ID] {
			s.pending = s.pending[1:]
		}
		maps.DeleteFunc(s.after, func(stream, launch int) bool { return launch <= finished[stream] })
		if len(s.pending) == 0 && len(s.after) == 0 {
			delete(h.streams, s.ID)
		}
	}
}

func (h *Host) launch(l *sim.Launch) (overlapsFrom int) {
	h.launches++
	in := l.Stream
	after := h.before(in)
	earliest := math.MaxInt
	for _, s := range h.streams {
		first, _ := slices.BinarySearch(s.pending, after[s.ID]+1)
		if first < len(s.pending) {
			earliest = min(earliest, s.pending[first])
		}
	}
	after[in.ID] = h.launches
	s := h.stream(in)
	if l.Hints.Dependent && len(s.pending) > 0 {
		earliest = min(earliest, s.pending[len(s.pending)-1])
	}
	s.after, s.pending = after, append(s.pending, h.launches)
	if earliest == math.MaxInt {
		return 0
	}
	return earliest
}
