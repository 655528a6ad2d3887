package command

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/sim"
)

// place returns where the bytes that a command reads go.
func (e *Executor) place(c *Command) []byte {
	if c.Bytes != nil {
		return c.Bytes
	}
	e.scratch = slices.Grow(e.scratch[:0], int(c.Size))
	return e.scratch[:c.Size]
}

// checkRows refuses a command before any of its rows has been moved.
func (e *Executor) checkRows(address, width, rows, pitch uint64) error {
	overflow, last := bits.Mul64(rows-1, pitch)
	if overflow != 0 || last+width < last || rows > 1 && (pitch < width || width == 0) {
		return fmt.Errorf("%w: %d rows of %d bytes cannot lie %d apart", sim.ErrBadArgument, rows, width, pitch)
	}
	return e.Device.CheckRange(address, last+width)
}

// transfer does a Write, a Read, a Fill or a Copy.
func (e *Executor) transfer(c *Command, reply *Reply) error {
	size, rows, bytes := c.Size, max(c.Rows, 1), c.Bytes
	if c.Op == Write {
		size = uint64(len(bytes))
	}
	if c.Op == Read {
		bytes = e.place(c)
	}
	width := size / rows
	err := e.checkRows(c.Address, width, rows, c.Pitch)
	if err == nil && c.Op == Copy {
		err = e.checkRows(c.From, width, rows, c.FromPitch)
	}
	for row := uint64(0); row < rows && err == nil; row++ {
		switch address := c.Address + row*c.Pitch; c.Op {
		case Write:
			err = e.Device.Write(address, bytes[row*width:][:width])
		case Read:
			err = e.Device.Read(address, bytes[row*width:][:width])
		case Fill:
			err = e.Device.Fill(address, width, c.Value)
		default:
			err = e.Device.Copy(address, c.From+row*c.FromPitch, width)
		}
	}
	if err != nil || c.Op != Read {
		return err
	}
	data, err := e.keep(e.KeepReply, bytes)
	reply.Data = &data
	return err
}

func (e *Executor) patch(c *Command) error {
	size := uint64(len(c.Bytes))
	if size == c.Size {
		return e.Device.Write(c.Address, c.Bytes)
	}
	if size != c.Size+(c.Size+7)/8 {
		return fmt.Errorf("%w: a patch of %d bytes comes with %d", sim.ErrBadArgument, c.Size, size)
	}
	merged, mask := make([]byte, c.Size), c.Bytes[c.Size:]
	if err := e.Device.Read(c.Address, merged); err != nil {
		return err
	}
	for i := range merged {
		if mask[i/8]>>(i%8)&1 != 0 {
			merged[i] = c.Bytes[i]
		}
	}
	return e.Device.Write(c.Address, merged)
}

type memoryRange struct{ address, size uint64 }

// refreshed is a part of an earlier Refresh, which need not be hashed again while its version stays the same.
type refreshed struct {
	version uint64
	data    checkpoint.Data
}

func (e *Executor) refresh(c *Command, reply *Reply) error {
	if e.refreshed == nil {
		e.refreshed = map[memoryRange]refreshed{}
	}
	at := memoryRange{address: c.Address}
	for into := range slices.Chunk(e.place(c), sim.ChunkSize) {
		at = memoryRange{at.address + at.size, uint64(len(into))}
		version, err := e.Device.MemoryVersion(at.address, at.size)
		part, found := e.refreshed[at]
		changed := !found || part.version != version
		if err == nil && (changed || c.Bytes != nil && !c.Knows(len(reply.Parts), &part.data)) {
			err = e.Device.Read(at.address, into)
		}
		if err == nil && changed {
			part.version = version
			part.data, err = e.keep(e.KeepReply, into)
		}
		if err != nil {
			return err
		}
		e.refreshed[at], reply.Parts = part, append(reply.Parts, part.data)
	}
	return nil
}
