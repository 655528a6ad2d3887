// Package transfers is copies and fills, in up to three dimensions, between the host, the device, arrays and variables.
package transfers

import (
	"cmp"
	"iter"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/modules"
	"github.com/warpsim/warpsim/runner/internal/cuda/saved"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
	"github.com/warpsim/warpsim/sim"
)

// Copier makes copies and fills. It has no state of its own.
type Copier struct {
	caller  *api.Caller
	gpu     *api.GPU
	streams *streams.Streams
	memory  *memory.Memory
	modules *modules.Modules
}

// New returns a Copier.
func New(caller *api.Caller, gpu *api.GPU, s *streams.Streams, m *memory.Memory, code *modules.Modules) *Copier {
	return &Copier{caller, gpu, s, m, code}
}

func init() {
	saved.Register[CopyWork]("copy")
	saved.Register[FillWork]("fill")
	saved.Register[delivery]("delivery")
}

// side is who holds the bytes at an address.
type side uint8

const (
	onDevice side = iota
	// Managed memory is copied to and from as the host has it, like pinned memory.
	inSharedMemory
	inProgram
)

func (c *Copier) sideOf(b memory.Box) side {
	switch {
	case !command.IsDeviceAddress(b.Address):
		return inProgram
	case c.memory.RegionAt(b.Address).IsShared():
		return inSharedMemory
	default:
		return onDevice
	}
}

func (c *Copier) isAllocated(b memory.Box, size memory.Extent) bool {
	return c.memory.RegionAt(b.Address).Holds(b.Address, size.Span(b))
}

// checkInside refuses a box that runs off its allocation. The device judges those that it has made itself.
func (c *Copier) checkInside(b memory.Box, size memory.Extent) error {
	if r := c.memory.RegionAt(b.Address); r != nil && r.Kind != memory.Registered && !c.isAllocated(b, size) {
		return c.gpu.Refuse(api.ErrInvalidValue, "the %d bytes at %#x are not inside one allocation", size.Span(b), b.Address)
	}
	return nil
}

// unlimited is the size of a part of a transfer that stays on the device.
const unlimited = 1 << 62

// command makes one about some rows on the device.
func (l lane) command(op command.Op, b memory.Box, width, rows uint64) *command.Command {
	c := &command.Command{Op: op, Address: b.Address, Size: width * rows, Stream: l.in.Stream, Queued: l.pace == queued}
	if rows > 1 {
		c.Rows, c.Pitch = rows, b.Pitch
	}
	return c
}

// awaitStream waits for a transfer's stream, unless its first command does that as well.
func (c *Copier) awaitStream(in *streams.Stream, usesDevice bool) error {
	if usesDevice && len(c.memory.Exposed) == 0 {
		c.streams.MarkIdle(in)
		c.memory.Stale = c.streams.AnyBusy()
		return nil
	}
	return c.streams.AwaitStream(in)
}

// CopyWork is a copy.
type CopyWork struct {
	Copier   *Copier
	To, From memory.Box
	Size     memory.Extent
}

// NeedsProgram is part of streams.Transfer.
func (w *CopyWork) NeedsProgram() bool {
	return w.Copier.sideOf(w.To) == inProgram || w.Copier.sideOf(w.From) == inProgram
}

// MayBeHeld is part of streams.Transfer. A small copy to the host may be a flag that the program polls.
func (w *CopyWork) MayBeHeld() bool {
	const largestFlag = 64
	c := w.Copier
	return c.isAllocated(w.To, w.Size) && c.isAllocated(w.From, w.Size) && (c.sideOf(w.To) == onDevice || w.Size.Span(w.To) > largestFlag)
}

// Run waits for the stream, and copies.
func (w *CopyWork) Run(in *streams.Stream) error { return w.run(lane{in, waiting}) }

func (w *CopyWork) run(l lane) error {
	c := w.Copier
	if err := cmp.Or(c.checkInside(w.To, w.Size), c.checkInside(w.From, w.Size)); err != nil || w.Size.IsEmpty() {
		return err
	}
	t := w.transfer(l.in)
	if l.pace == queued && t.Kind == sim.ToHost {
		return w.queueReads(t, l)
	}
	defer c.end()
	if err := c.begin(t, l); err != nil {
		return err
	}
	if t != nil && t.Kind == sim.WithinDevice {
		return w.Size.Flatten(w.To, w.From).EachPart(unlimited, func(x, y, z, width, rows uint64) error {
			part := l.command(command.Copy, w.To.At(x, y, z), width, rows)
			part.From = w.From.At(x, y, z).Address
			if rows > 1 {
				part.FromPitch = w.From.Pitch
			}
			return c.gpu.Tell(part)
		})
	}
	return w.eachHostPart(func(x, y, z, width, rows uint64) error {
		if err := c.fetch(w.From.At(x, y, z), width, rows, l); err != nil {
			return err
		}
		return c.store(w.To.At(x, y, z), width, rows, l)
	})
}

// sharedRows pairs each row's place in the staging buffer with its place in the memory that the program shares.
func (c *Copier) sharedRows(b memory.Box, width, rows uint64) iter.Seq2[[]byte, []byte] {
	link := c.caller.Link
	return func(yield func(packed, row []byte) bool) {
		for y := range rows {
			if !yield(link.Staging[y*width:][:width], link.Host.View(b.At(0, y, 0).Address, width)) {
				return
			}
		}
	}
}

// fetch packs rows into the staging buffer.
func (c *Copier) fetch(from memory.Box, width, rows uint64, l lane) error {
	switch c.sideOf(from) {
	case inProgram:
		return c.caller.Link.ReadRows(from.Address, width, rows, from.Pitch)
	case inSharedMemory:
		for packed, row := range c.sharedRows(from, width, rows) {
			copy(packed, row)
		}
		return nil
	default:
		read := l.command(command.Read, from, width, rows)
		read.Bytes = c.caller.Link.Staging[:read.Size]
		return c.gpu.Tell(read)
	}
}

// store is the reverse of fetch.
func (c *Copier) store(to memory.Box, width, rows uint64, l lane) error {
	switch c.sideOf(to) {
	case inProgram:
		return c.caller.Link.WriteRows(to.Address, width, rows, to.Pitch)
	case inSharedMemory:
		for packed, row := range c.sharedRows(to, width, rows) {
			copy(row, packed)
		}
		return nil
	default:
		write := l.command(command.Write, to, width, rows)
		write.Bytes, write.Size = c.caller.Link.Staging[:write.Size], 0
		c.memory.ExposeTargets(to.Address, write.Bytes)
		return c.gpu.Tell(write)
	}
}
