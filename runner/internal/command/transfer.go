package command

import (
	"fmt"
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

var moveKinds = map[Op]sim.TransferKind{Write: sim.ToDevice, Read: sim.ToHost, Fill: sim.Set, Copy: sim.WithinDevice}

// move does a Write, a Read, a Fill or a Copy.
func (e *Executor) move(c *Command, reply *Reply) error {
	size, rows := c.Size, max(c.Rows, 1)
	if c.Op == Write {
		size = uint64(len(c.Bytes))
	}
	m := &sim.Move{
		Kind: moveKinds[c.Op], Address: c.Address, Width: size / rows, Rows: rows, Pitch: c.Pitch,
		From: c.From, FromPitch: c.FromPitch, Value: c.Value, Data: c.Bytes,
	}
	switch {
	case c.Queued:
		return e.Device.QueueMove(m)
	case c.Op != Read:
		return e.Device.Move(m)
	}
	m.Data = e.place(c)
	if err := e.Device.Move(m); err != nil {
		return err
	}
	return e.replyWith(m.Data, reply)
}

func (e *Executor) collect(c *Command, reply *Reply) error {
	bytes := e.place(c)
	if err := e.Device.Collect(c.Ticket, bytes); err != nil {
		return err
	}
	return e.replyWith(bytes, reply)
}

func (e *Executor) replyWith(bytes []byte, reply *Reply) error {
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
