package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/warpsim/warpsim/sim/internal/config"
	"github.com/warpsim/warpsim/sim/internal/stats"
)

// TransferKind is what a copy engine is asked to do.
type TransferKind = config.TransferKind

// The kinds of transfer.
const (
	ToDevice     = config.ToDevice
	ToHost       = config.ToHost
	WithinDevice = config.WithinDevice
	Set          = config.Set
)

// Transfer is a copy or a set as work in a stream. It takes a copy engine's time, and changes memory only by its Moves.
type Transfer struct {
	_      struct{}
	Kind   TransferKind `cbor:"kind"`
	Bytes  uint64       `cbor:"bytes"`
	Stream Stream       `cbor:"stream,omitzero"`
	// Pageable says that the host's memory is not pinned.
	Pageable bool `cbor:"pageable,omitempty"`
	// Ticket, a number of the caller's choice, names what its moves read, for Collect.
	Ticket int `cbor:"ticket,omitempty"`
}

// The limits of the queue of transfers. Like queueDepth, they never depend on the host.
const (
	transferDepth = 1024
	// MostStagedBytes is how much data may wait in the queue for its turn to be written.
	MostStagedBytes = 256 << 20
)

// queuedTransfer is a transfer that has not ended. Its ID is negative, so that one list can name launches and transfers.
type queuedTransfer struct {
	Transfer
	ID    int   `cbor:"id"`
	After []int `cbor:"after,omitempty"`
	// Moves are made as soon as no launch comes before them, and it is then Due. Only its time waits for other transfers.
	// So what is in memory when a launch starts never depends on how long a copy takes.
	Moves []Move `cbor:"moves,omitempty"`
	Due   bool   `cbor:"due,omitempty"`
	// Started says that it has an engine, from StartAt to EndAt on the events' clock.
	Started bool   `cbor:"started,omitempty"`
	StartAt uint64 `cbor:"start_at,omitempty"`
	EndAt   uint64 `cbor:"end_at,omitempty"`
}

// transferState is the transfers' part of a device's history.
type transferState struct {
	Made  int               `cbor:"made,omitempty"`
	Queue []*queuedTransfer `cbor:"queue,omitempty"` // in order
	// Readings has, by ticket, what each move to the host has read.
	Readings map[int][][]byte `cbor:"readings,omitempty"`
	Ended    stats.Transfers  `cbor:"ended,omitzero"`
	// OwnCycles are the measured cycles in which transfers ran and no launch did.
	OwnCycles int64 `cbor:"own_cycles,omitempty"`
}

// clone shares the bytes of moves and readings, which never change.
func (s *transferState) clone() transferState {
	c := *s
	c.Queue, c.Readings = nil, maps.Clone(s.Readings)
	for _, t := range s.Queue {
		if t != nil {
			copied := *t
			copied.After, copied.Moves = slices.Clone(t.After), slices.Clip(t.Moves)
			c.Queue = append(c.Queue, &copied)
		}
	}
	return c
}

// before lists the unfinished transfers that new work in a stream would come after.
func (s *transferState) before(in Stream) (ids []int) {
	for _, t := range slices.Backward(s.Queue) {
		if in.OrderedWith(t.Stream) {
			ids = append(ids, t.ID)
			if t.Stream.ID == in.ID {
				break // it comes after all the others itself
			}
		}
	}
	return ids
}

// find returns the transfer in the queue that has an ID, or nil.
func (s *transferState) find(id int) *queuedTransfer {
	place, found := slices.BinarySearchFunc(s.Queue, id, func(t *queuedTransfer, id int) int { return id - t.ID })
	if !found {
		return nil
	}
	return s.Queue[place]
}

// followsLaunch reports whether a transfer waits for a launch, be it through other transfers.
func (s *transferState) followsLaunch(t *queuedTransfer) bool {
	return slices.ContainsFunc(t.After, func(id int) bool { return id > 0 || !s.find(id).Due })
}

// HasRoomForTransfer is HasRoom for QueueTransfer.
func (d *Device) HasRoomForTransfer() bool {
	queue, staged := d.history.Transfers.Queue, 0
	for _, t := range queue {
		for i := range t.Moves {
			staged += len(t.Moves[i].Data)
		}
	}
	return len(queue) < transferDepth && staged < MostStagedBytes
}

// QueueTransfer queues a copy or a set. Its moves, if it is to have any, are given before the next Advance.
func (d *Device) QueueTransfer(request *Transfer) error {
	s := &d.history.Transfers
	if s.Ended.Of(request.Kind) == nil {
		return fmt.Errorf("%w: %q is no kind of transfer", ErrBadArgument, request.Kind)
	}
	if request.Bytes > uint64(d.gpu.DRAM.Size) {
		return fmt.Errorf("%w: %d bytes are more than the device has", ErrBadArgument, request.Bytes)
	}
	s.Made++
	t := &queuedTransfer{Transfer: *request, ID: -s.Made, After: d.queue.before(request.Stream)}
	t.Due = !s.followsLaunch(t)
	s.Queue = append(s.Queue, t)
	return nil
}

// checkTransfers reports a restored transfer that could never end.
func (d restorer) checkTransfers() error {
	s := &d.history.Transfers
	for i, t := range s.Queue {
		if s.Ended.Of(t.Kind) == nil || t.ID >= 0 || i > 0 && t.ID >= s.Queue[i-1].ID {
			return fmt.Errorf("transfer %d is of no kind, or out of order", -t.ID)
		}
		if slices.ContainsFunc(t.After, func(id int) bool { return !d.queue.has(id) || id <= t.ID }) {
			return fmt.Errorf("transfer %d waits for work that is not queued before it", -t.ID)
		}
	}
	return nil
}
