package streams

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// Delivery is the work that gives the program what a queued copy has read on the device.
type Delivery interface {
	Work
	// Hinders reports whether other work uses the memory that it writes, and so has to come after it.
	Hinders(Work) bool
}

// owed is a delivery that has not been made. It is made when the program waits for anything that comes after its copy.
// That follows from the program's calls alone, so the commands are the same on any GPU.
type owed struct {
	Delivery Delivery
	Bytes    uint64
	// The later work of Streams comes after the copy, and so do the Events with these IDs.
	Streams []sim.Stream
	Events  []int
}

func (o *owed) precedes(in sim.Stream) bool { return slices.ContainsFunc(o.Streams, in.OrderedWith) }

// follow learns what comes after the copy from a job that the device has been given.
func (o *owed) follow(job Job) {
	follows := o.precedes(job.In.Stream)
	if w, is := job.Work.(*EventWork); is && w.Op == command.WaitEvent {
		follows = follows || slices.Contains(o.Events, w.Event.ID)
	} else if is {
		o.Events = slices.DeleteFunc(o.Events, func(id int) bool { return id == w.Event.ID })
		if follows && w.Op == command.RecordEvent {
			o.Events = append(o.Events, w.Event.ID)
		}
		return
	}
	if follows && !slices.Contains(o.Streams, job.In.Stream) {
		o.Streams = append(o.Streams, job.In.Stream)
	}
}

// NextTicket is the number by which the device is to know the copy that Owe is next told of.
func (s *Streams) NextTicket() int { return s.Queue.Tickets + 1 }

// Owe notes the delivery of a copy that the device has just been given.
func (s *Streams) Owe(d Delivery, bytes uint64, in *Stream) {
	q := &s.Queue
	q.Tickets++
	q.Owed = append(q.Owed, &owed{Delivery: d, Bytes: bytes, Streams: []sim.Stream{in.Stream}})
}

// deliver makes the deliveries that are due, oldest first.
func (s *Streams) deliver(isDue func(*owed) bool) error {
	q := &s.Queue
	for place := 0; place < len(q.Owed); {
		if !isDue(q.Owed[place]) {
			place++
			continue
		}
		err := q.Owed[place].Delivery.Run(s.Aside)
		q.Owed = slices.Delete(q.Owed, place, place+1)
		if err != nil {
			return err
		}
	}
	return nil
}

// DeliverBefore makes the deliveries that a stream comes after.
func (s *Streams) DeliverBefore(in *Stream) error {
	return s.deliver(func(o *owed) bool { return o.precedes(in.Stream) })
}

// makeWayFor makes the deliveries that work has to come after, and the oldest while the device keeps too much for them.
func (s *Streams) makeWayFor(w Work) error {
	var bytes uint64
	for _, o := range s.Queue.Owed {
		bytes += o.Bytes
	}
	return s.deliver(func(o *owed) bool {
		isDue := bytes > sim.MostStagedBytes || len(s.Queue.Owed) > maxQueued || o.Delivery.Hinders(w)
		if isDue {
			bytes -= o.Bytes
		}
		return isDue
	})
}
