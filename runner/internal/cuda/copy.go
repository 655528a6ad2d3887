package cuda

import (
	"cmp"
	"iter"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// side is who holds the bytes at an address.
type side uint8

const (
	onDeviceSide side = iota
	// Managed memory is copied to and from as the host has it, like pinned memory.
	inSharedMemory
	inProgram
)

func (s *server) sideOf(address uint64) side {
	switch {
	case !command.IsDeviceAddress(address):
		return inProgram
	case s.regionAt(address).isShared():
		return inSharedMemory
	default:
		return onDeviceSide
	}
}

func (s *server) isAllocated(b box, e extent) bool {
	return s.regionAt(b.address).holds(b.address, e.span(b))
}

// checkInside refuses a box that runs off its allocation. The device judges those that it has made itself.
func (s *server) checkInside(b box, e extent) error {
	if r := s.regionAt(b.address); r != nil && r.kind != registeredMemory && !s.isAllocated(b, e) {
		return s.refuse(errInvalidValue, "the %d bytes at %#x are not inside one allocation", e.span(b), b.address)
	}
	return nil
}

// part makes a command about some rows on the device.
func part(op command.Op, b box, width, rows uint64, in *stream) *command.Command {
	c := &command.Command{Op: op, Address: b.address, Size: width * rows, Stream: in.Stream}
	if rows > 1 {
		c.Rows, c.Pitch = rows, b.pitch
	}
	return c
}

// beforeTransfer waits for a stream, unless the transfer's first command does that as well.
func (s *server) beforeTransfer(in *stream, usesDevice bool) error {
	if usesDevice && len(s.exposed) == 0 {
		s.markIdle(in)
		s.stale = len(s.busy) > 0
		return nil
	}
	return s.await(&command.Command{Op: command.SyncStream, Stream: in.Stream}, in)
}

type copyWork struct {
	to, from box
	extent
}

func (w *copyWork) needsProgram(s *server) bool {
	return s.sideOf(w.to.address) == inProgram || s.sideOf(w.from.address) == inProgram
}

func (w *copyWork) mayBeHeld(s *server) bool {
	const largestFlag = 64
	return s.isAllocated(w.to, w.extent) && s.isAllocated(w.from, w.extent) && (s.sideOf(w.to.address) == onDeviceSide || w.span(w.to) > largestFlag)
}

func (w *copyWork) run(s *server, in *stream) error {
	if err := cmp.Or(s.checkInside(w.to, w.extent), s.checkInside(w.from, w.extent)); err != nil || w.isEmpty() {
		return err
	}
	toDevice, fromDevice := s.sideOf(w.to.address) == onDeviceSide, s.sideOf(w.from.address) == onDeviceSide
	if err := s.beforeTransfer(in, toDevice || fromDevice); err != nil {
		return err
	}
	if toDevice && fromDevice {
		return w.flatten(w.to, w.from).eachPart(1<<62, func(x, y, z, width, rows uint64) error {
			c := part(command.Copy, w.to.at(x, y, z), width, rows, in)
			if c.From = w.from.at(x, y, z).address; rows > 1 {
				c.FromPitch = w.from.pitch
			}
			return only(s.give(c))
		})
	}
	return w.flatten(w.to, w.from).eachPart(shim.WindowBytes, func(x, y, z, width, rows uint64) error {
		if err := s.fetch(w.from.at(x, y, z), width, rows, in); err != nil {
			return err
		}
		return s.store(w.to.at(x, y, z), width, rows, in)
	})
}

// sharedRows pairs each row's place in the window with its place in the memory that the program shares.
func (s *server) sharedRows(b box, width, rows uint64) iter.Seq2[[]byte, []byte] {
	return func(yield func(packed, row []byte) bool) {
		for y := range rows {
			if !yield(s.link.Window[y*width:][:width], s.link.Host.View(b.at(0, y, 0).address, width)) {
				return
			}
		}
	}
}

// fetch packs rows into the window.
func (s *server) fetch(from box, width, rows uint64, in *stream) error {
	switch s.sideOf(from.address) {
	case inProgram:
		return s.link.ReadRows(from.address, width, rows, from.pitch)
	case inSharedMemory:
		for packed, row := range s.sharedRows(from, width, rows) {
			copy(packed, row)
		}
		return nil
	default:
		c := part(command.Read, from, width, rows, in)
		c.Bytes = s.link.Window[:c.Size]
		return only(s.give(c))
	}
}

// store is the reverse of fetch.
func (s *server) store(to box, width, rows uint64, in *stream) error {
	switch s.sideOf(to.address) {
	case inProgram:
		return s.link.WriteRows(to.address, width, rows, to.pitch)
	case inSharedMemory:
		for packed, row := range s.sharedRows(to, width, rows) {
			copy(row, packed)
		}
		return nil
	default:
		c := part(command.Write, to, width, rows, in)
		c.Bytes, c.Size = s.link.Window[:c.Size], 0
		s.exposeTargets(to.address, c.Bytes)
		return only(s.give(c))
	}
}
