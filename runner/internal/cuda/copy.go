package cuda

import (
	"cmp"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
)

// extent is a cudaExtent. Unless it is that of an array, its width is in bytes.
type extent struct{ Width, Height, Depth uint64 }

// box is where the rows of an extent lie.
type box struct{ address, pitch, slicePitch uint64 }

func (b box) at(x, y, z uint64) box {
	b.address += x + y*b.pitch + z*b.slicePitch
	return b
}

func (e extent) isEmpty() bool { return e.Width == 0 || e.Height == 0 || e.Depth == 0 }

// span is the distance from a box's first byte to its end.
func (e extent) span(b box) uint64 {
	const absurd = 1 << 60
	return min(product(e.Depth-1, b.slicePitch), absurd) + min(product(e.Height-1, b.pitch), absurd) + min(e.Width, absurd)
}

// flatten joins the rows and the slices that follow each other in all of some boxes.
func (e extent) flatten(boxes ...box) extent {
	rows, slices := true, true
	for _, b := range boxes {
		rows, slices = rows && (b.pitch == e.Width || e.Height*e.Depth == 1), slices && b.slicePitch == e.Height*b.pitch
	}
	if slices {
		e.Height, e.Depth = e.Height*e.Depth, 1
	}
	if rows {
		e.Width, e.Height = e.Width*e.Height, 1
	}
	return e
}

// eachPart cuts an extent into parts of one slice each, with at most so many bytes.
func (e extent) eachPart(most uint64, do func(x, y, z, width, rows uint64) error) error {
	rows := max(most/e.Width, 1)
	for z := range e.Depth {
		for y := uint64(0); y < e.Height; y += rows {
			for x := uint64(0); x < e.Width; x += most {
				if err := do(x, y, z, min(e.Width-x, most), min(e.Height-y, rows)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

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

// fetch packs rows into the window.
func (s *server) fetch(from box, width, rows uint64, in *stream) error {
	switch s.sideOf(from.address) {
	case inProgram:
		return s.link.ReadRows(from.address, width, rows, from.pitch)
	case inSharedMemory:
		for y := range rows {
			copy(s.link.Window[y*width:], s.link.Host.View(from.at(0, y, 0).address, width))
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
		for y := range rows {
			copy(s.link.Host.View(to.at(0, y, 0).address, width), s.link.Window[y*width:])
		}
		return nil
	default:
		c := part(command.Write, to, width, rows, in)
		c.Bytes, c.Size = s.link.Window[:c.Size], 0
		s.exposeTargets(to.address, c.Bytes)
		return only(s.give(c))
	}
}
