package sim

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// Move is what a copy or a set does to some rows of device memory.
type Move struct {
	_    struct{}
	Kind TransferKind `cbor:"kind"`
	// Address is where the first row is written or, for ToHost, read. The rows start a Pitch apart.
	Address uint64 `cbor:"address"`
	Width   uint64 `cbor:"width"`
	Rows    uint64 `cbor:"rows"`
	Pitch   uint64 `cbor:"pitch,omitempty"`
	// From and FromPitch are the source for WithinDevice, and Value is the byte for Set.
	From      uint64 `cbor:"from,omitempty"`
	FromPitch uint64 `cbor:"from_pitch,omitempty"`
	Value     byte   `cbor:"value,omitempty"`
	// Data is the host's side, with the rows packed: what ToDevice writes, or where Device.Move puts what ToHost reads.
	Data []byte `cbor:"data,omitempty"`
}

func (d *Device) checkRows(address, width, rows, pitch uint64) error {
	overflow, last := bits.Mul64(rows-1, pitch)
	if rows == 0 || overflow != 0 || last+width < last || rows > 1 && (pitch < width || width == 0) {
		return fmt.Errorf("%w: %d rows of %d bytes cannot lie %d apart", ErrBadArgument, rows, width, pitch)
	}
	return d.CheckRange(address, last+width)
}

// checkMove refuses a move before any of its rows has been moved.
func (d *Device) checkMove(m *Move) error {
	if err := d.checkRows(m.Address, m.Width, m.Rows, m.Pitch); err != nil {
		return err
	}
	switch {
	case m.Kind == WithinDevice:
		return d.checkRows(m.From, m.Width, m.Rows, m.FromPitch)
	case m.Kind == ToDevice && uint64(len(m.Data)) < m.Width*m.Rows:
		return fmt.Errorf("%w: %d bytes do not fill %d rows of %d", ErrBadArgument, len(m.Data), m.Rows, m.Width)
	case m.Kind != Set && !m.Kind.UsesLink():
		return fmt.Errorf("%w: %q is no kind of move", ErrBadArgument, m.Kind)
	}
	return nil
}

// Move acts at once, as Write, Read, Fill and Copy do. For ToHost, it makes Data if that is too short.
func (d *Device) Move(m *Move) error {
	err := d.checkMove(m)
	if err == nil && m.Kind == ToHost && uint64(len(m.Data)) < m.Width*m.Rows {
		m.Data = make([]byte, m.Width*m.Rows)
	}
	for row := uint64(0); row < m.Rows && err == nil; row++ {
		switch address := m.Address + row*m.Pitch; m.Kind {
		case ToDevice:
			err = d.Write(address, m.Data[row*m.Width:][:m.Width])
		case ToHost:
			err = d.Read(address, m.Data[row*m.Width:][:m.Width])
		case Set:
			err = d.Fill(address, m.Width, m.Value)
		case WithinDevice:
			err = d.Copy(address, m.From+row*m.FromPitch, m.Width)
		}
	}
	return err
}

// QueueMove gives the latest transfer a move, which is made after the launches that come before that transfer.
// The device keeps its own copy of the Data of a write, and keeps what it reads for Collect.
func (d *Device) QueueMove(request *Move) error {
	s := &d.history.Transfers
	t := s.find(-s.Made)
	if t == nil {
		return fmt.Errorf("%w: a move needs a transfer", ErrBadArgument)
	}
	m := *request
	if m.Kind != ToDevice {
		m.Data = nil
	}
	if t.Due {
		return d.makeMove(t, m)
	}
	if err := d.checkMove(&m); err != nil {
		return err
	}
	m.Data = slices.Clone(m.Data)
	t.Moves = append(t.Moves, m)
	return nil
}

func (d *Device) makeMove(t *queuedTransfer, m Move) error {
	if err := d.Move(&m); err != nil || m.Kind != ToHost {
		return err
	}
	s := &d.history.Transfers
	if s.Readings == nil {
		s.Readings = map[int][][]byte{}
	}
	s.Readings[t.Ticket] = append(slices.Clip(s.Readings[t.Ticket]), m.Data) // a snapshot may share the list
	return nil
}

// makeDueMoves makes those that the end of a launch has released.
func (d *Device) makeDueMoves() (failure error) {
	s := &d.history.Transfers
	for _, t := range s.Queue {
		if t.Due || s.followsLaunch(t) {
			continue
		}
		for _, m := range t.Moves {
			if err := d.makeMove(t, m); err != nil {
				failure = errors.Join(failure, fmt.Errorf("%w: the memory of a queued copy was freed before its turn (%v)", ErrIllegalAddress, err.Error()))
			}
		}
		t.Moves, t.Due = nil, true
	}
	return failure
}

// CanCollect reports whether the moves of the transfer with a ticket have been made.
func (d *Device) CanCollect(ticket int) bool {
	return !slices.ContainsFunc(d.history.Transfers.Queue, func(t *queuedTransfer) bool { return t.Ticket == ticket && !t.Due })
}

// Collect takes what the next of that transfer's moves to the host has read.
func (d *Device) Collect(ticket int, into []byte) error {
	readings := d.history.Transfers.Readings
	parts := readings[ticket]
	if len(parts) == 0 || len(parts[0]) != len(into) {
		return fmt.Errorf("%w: no reading of %d bytes waits under ticket %d", ErrBadArgument, len(into), ticket)
	}
	copy(into, parts[0])
	readings[ticket] = parts[1:]
	if len(parts) == 1 {
		delete(readings, ticket)
	}
	return nil
}
