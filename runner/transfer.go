package runner

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/sim"
)

// place returns where the bytes that a command reads go.
func (s *session) place(c *command.Command) []byte {
	if c.Bytes != nil {
		return c.Bytes
	}
	s.scratch = slices.Grow(s.scratch[:0], int(c.Size))
	return s.scratch[:c.Size]
}

// checkRows refuses a command before any of its rows has been moved.
func (s *session) checkRows(address, width, rows, pitch uint64) error {
	overflow, last := bits.Mul64(rows-1, pitch)
	if overflow != 0 || last+width < last || rows > 1 && (pitch < width || width == 0) {
		return fmt.Errorf("%w: %d rows of %d bytes cannot lie %d apart", sim.ErrBadArgument, rows, width, pitch)
	}
	return s.device.CheckRange(address, last+width)
}

// transfer does a Write, a Read, a Fill or a Copy.
func (s *session) transfer(c *command.Command, reply *command.Reply) error {
	size, rows, bytes := c.Size, max(c.Rows, 1), c.Bytes
	if c.Op == command.Write {
		size = uint64(len(bytes))
	}
	if c.Op == command.Read {
		bytes = s.place(c)
	}
	width := size / rows
	err := s.checkRows(c.Address, width, rows, c.Pitch)
	if err == nil && c.Op == command.Copy {
		err = s.checkRows(c.From, width, rows, c.FromPitch)
	}
	for row := uint64(0); row < rows && err == nil; row++ {
		switch address := c.Address + row*c.Pitch; c.Op {
		case command.Write:
			err = s.device.Write(address, bytes[row*width:][:width])
		case command.Read:
			err = s.device.Read(address, bytes[row*width:][:width])
		case command.Fill:
			err = s.device.Fill(address, width, c.Value)
		default:
			err = s.device.Copy(address, c.From+row*c.FromPitch, width)
		}
	}
	if err != nil || c.Op != command.Read {
		return err
	}
	data, err := s.store.Put(bytes)
	reply.Data = &data
	return err
}

func (s *session) patch(c *command.Command) error {
	size := uint64(len(c.Bytes))
	if size == c.Size {
		return s.device.Write(c.Address, c.Bytes)
	}
	if size != c.Size+(c.Size+7)/8 {
		return fmt.Errorf("%w: a patch of %d bytes comes with %d", sim.ErrBadArgument, c.Size, size)
	}
	merged, mask := make([]byte, c.Size), c.Bytes[c.Size:]
	if err := s.device.Read(c.Address, merged); err != nil {
		return err
	}
	for i := range merged {
		if mask[i/8]>>(i%8)&1 != 0 {
			merged[i] = c.Bytes[i]
		}
	}
	return s.device.Write(c.Address, merged)
}

type memoryRange struct{ address, size uint64 }

// refreshed is a part of an earlier Refresh, which need not be hashed again while its version stays the same.
type refreshed struct {
	version uint64
	data    checkpoint.Data
}

func (s *session) refresh(c *command.Command, reply *command.Reply) error {
	if s.refreshed == nil {
		s.refreshed = map[memoryRange]refreshed{}
	}
	at := memoryRange{address: c.Address}
	for into := range slices.Chunk(s.place(c), sim.ChunkSize) {
		at = memoryRange{at.address + at.size, uint64(len(into))}
		version, err := s.device.MemoryVersion(at.address, at.size)
		part, found := s.refreshed[at]
		changed := !found || part.version != version
		if err == nil && (changed || c.Bytes != nil && !c.Knows(len(reply.Parts), &part.data)) {
			err = s.device.Read(at.address, into)
		}
		if err == nil && changed {
			part.version = version
			part.data, err = s.store.Put(into)
		}
		if err != nil {
			return err
		}
		s.refreshed[at], reply.Parts = part, append(reply.Parts, part.data)
	}
	return nil
}
