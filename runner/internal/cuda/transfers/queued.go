package transfers

import (
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
	"github.com/warpsim/warpsim/sim"
)

// A copy or a set gives the device a transfer, which takes its time, and then commands that move its bytes. Usually those
// are queued with the transfer, and the program goes on. Where it must not, they wait for the transfer's end instead.

// pace says which of those two the commands do.
type pace bool

const (
	waiting pace = false
	queued  pace = true
)

// lane is where and how the commands of a copy or a set go.
type lane struct {
	in   *streams.Stream
	pace pace
}

// begin gives the device a transfer, and waits for the stream if the commands after it are to wait.
// The transfer is nil for work that stays on the host.
func (c *Copier) begin(t *sim.Transfer, l lane) error {
	if l.pace == queued {
		return c.gpu.Tell(&command.Command{Op: command.Transfer, Transfer: t})
	}
	if err := c.streams.DeliverBefore(l.in); err != nil {
		return err
	}
	// Work is run again if a checkpoint has fallen in its wait, and must not take its time twice.
	if q := &c.streams.Queue; t != nil && c.gpu.Dialect >= api.QueuedCopies && !q.TransferGiven {
		if err := c.gpu.Tell(&command.Command{Op: command.Transfer, Transfer: t}); err != nil {
			return err
		}
		q.TransferGiven = true
	}
	return c.awaitStream(l.in, t != nil)
}

// end follows the last command of a copy or a set, whatever has become of it.
func (c *Copier) end() { c.streams.Queue.TransferGiven = false }

func bytesOf(size memory.Extent) uint64 { return memory.Product(size.Width, size.Height, size.Depth) }

// mayStage reports whether the device can keep so many bytes until the launches before them have ended.
func (c *Copier) mayStage(bytes uint64, in *streams.Stream) bool {
	return bytes <= sim.MostStagedBytes || !c.streams.IsBusy(in)
}

// transfer returns nil for a copy that stays on the host.
func (w *CopyWork) transfer(in *streams.Stream) *sim.Transfer {
	c := w.Copier
	t := &sim.Transfer{Bytes: bytesOf(w.Size), Stream: in.Stream}
	switch toDevice, fromDevice := c.sideOf(w.To) == onDevice, c.sideOf(w.From) == onDevice; {
	case toDevice && fromDevice:
		t.Kind = sim.WithinDevice
	case toDevice:
		t.Kind, t.Pageable = sim.ToDevice, c.memory.RegionAt(w.From.Address) == nil
	case fromDevice:
		t.Kind, t.Pageable = sim.ToHost, c.memory.RegionAt(w.To.Address) == nil
	default:
		return nil
	}
	return t
}

// MayQueue is part of streams.Queueable. Host memory that kernels reach too is up to date only after a wait.
func (w *CopyWork) MayQueue(in *streams.Stream, blocks bool) bool {
	// CUDA returns from so small a copy of pageable memory before its turn.
	const mostPageable = 64 << 10
	c, t := w.Copier, w.transfer(in)
	switch {
	case t == nil || w.Size.IsEmpty():
		return false
	case t.Kind == sim.WithinDevice:
		return true
	case blocks:
		return false
	case t.Kind == sim.ToHost:
		return c.sideOf(w.To) == inSharedMemory && !c.kernelsReach(w.To) && w.MayBeHeld() && t.Bytes <= sim.MostStagedBytes
	case t.Pageable:
		return t.Bytes <= mostPageable
	default:
		return !c.kernelsReach(w.From) && c.mayStage(t.Bytes, in)
	}
}

// kernelsReach reports whether they can read and write the host memory of a box.
func (c *Copier) kernelsReach(b memory.Box) bool {
	r := c.memory.RegionAt(b.Address)
	return r != nil && (r.IsExposed || r.Kind == memory.Managed || r.Mirror != nil)
}

// Queue is part of streams.Queueable.
func (w *CopyWork) Queue(in *streams.Stream) error { return w.run(lane{in, queued}) }

// queueReads gives the device its half of a copy to the host, and leaves the other half for later.
func (w *CopyWork) queueReads(t *sim.Transfer, l lane) error {
	c := w.Copier
	t.Ticket = c.streams.NextTicket()
	if err := c.begin(t, l); err != nil {
		return err
	}
	err := w.eachHostPart(func(x, y, z, width, rows uint64) error {
		return c.gpu.Tell(l.command(command.Read, w.From.At(x, y, z), width, rows))
	})
	if err == nil {
		c.streams.Owe(&delivery{w, t.Ticket}, t.Bytes, l.in)
	}
	return err
}

// eachHostPart cuts a copy into parts that fit the staging buffer.
func (w *CopyWork) eachHostPart(do func(x, y, z, width, rows uint64) error) error {
	return w.Size.Flatten(w.To, w.From).EachPart(shim.StagingBytes, do)
}

// delivery is the host's half of a queued copy to the host.
type delivery struct {
	Copy   *CopyWork
	Ticket int
}

// Run waits until the device has read the bytes, and puts them in the program's memory.
func (d *delivery) Run(in *streams.Stream) error {
	w, c := d.Copy, d.Copy.Copier
	return w.eachHostPart(func(x, y, z, width, rows uint64) error {
		collect := &command.Command{Op: command.Collect, Ticket: d.Ticket, Size: width * rows, Bytes: c.caller.Link.Staging[:width*rows]}
		if err := c.gpu.Tell(collect); err != nil {
			return err
		}
		return c.store(w.To.At(x, y, z), width, rows, lane{in, waiting})
	})
}

// Hinders is part of streams.Delivery.
func (d *delivery) Hinders(next streams.Work) bool {
	to := d.Copy.To
	overlaps := func(b memory.Box, size memory.Extent) bool {
		return b.Address < to.Address+d.Copy.Size.Span(to) && to.Address < b.Address+size.Span(b)
	}
	switch w := next.(type) {
	case *CopyWork:
		return overlaps(w.To, w.Size) || overlaps(w.From, w.Size)
	case *FillWork:
		return overlaps(w.To, w.Size)
	default:
		return d.Copy.Copier.kernelsReach(to)
	}
}

// MayQueue is part of streams.Queueable. CUDA returns from a set of device memory at once, even without a stream.
func (w *FillWork) MayQueue(in *streams.Stream, _ bool) bool {
	c := w.Copier
	return c.sideOf(w.To) == onDevice && (w.repeatsOneByte() || c.mayStage(bytesOf(w.Size), in))
}

// Queue is part of streams.Queueable.
func (w *FillWork) Queue(in *streams.Stream) error { return w.run(lane{in, queued}) }
