// Package ipc is memory and events that CUDA processes share.
//
// Each process has a simulated GPU of its own, so each has its own copy of such memory. What a device has written is
// published at the end of a call, and the others receive it at the start of their next. That is enough for processes
// that take turns by waits, events and messages on the host, and not for kernels that talk to each other as they run.
package ipc

import (
	"slices"

	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/runner/internal/cuda/streams"
)

// Sharing is one process's side of it. It has no state to save, since a process that uses it is replayed.
type Sharing struct {
	caller   *api.Caller
	gpu      *api.GPU
	streams  *streams.Streams
	memory   *memory.Memory
	exchange *Exchange

	inUse    bool
	attached []*attachment
	events   map[uint64]bool // the handles of those that other processes may wait for
	// published is the GPU's count of commands at the last Publish.
	published int
	scratch   []byte
}

// New returns a Sharing of nothing.
func New(caller *api.Caller, gpu *api.GPU, s *streams.Streams, m *memory.Memory, exchange *Exchange) *Sharing {
	return &Sharing{caller: caller, gpu: gpu, streams: s, memory: m, exchange: exchange, events: map[uint64]bool{}}
}

// InUse reports whether the process has ever shared anything.
func (s *Sharing) InUse() bool { return s.inUse }

// Receive is due before each call.
func (s *Sharing) Receive() error {
	for _, a := range s.attached {
		if err := a.receive(s.gpu, s.scratch); err != nil {
			return err
		}
	}
	return nil
}

// Publish is due after each call. Launches by themselves change nothing, since kernels run only in waits.
func (s *Sharing) Publish() error {
	if s.gpu.NonLaunches == s.published {
		return nil
	}
	for _, a := range s.attached {
		if err := a.publish(s.gpu, s.scratch); err != nil {
			return err
		}
	}
	s.published = s.gpu.NonLaunches
	return nil
}

func (s *Sharing) attach(a *attachment) {
	s.inUse, s.attached = true, append(s.attached, a)
	s.scratch = slices.Grow(s.scratch, command.MaxTransfer)
}

func (s *Sharing) attachedAt(address uint64) *attachment {
	if i := slices.IndexFunc(s.attached, func(a *attachment) bool { return a.address == address }); i >= 0 {
		return s.attached[i]
	}
	return nil
}

// Export shares some of the device's memory, unless it is shared already.
func (s *Sharing) Export(address, size uint64) (SegmentID, error) {
	if a := s.attachedAt(address); a != nil {
		return a.id, nil
	}
	a := newAttachment(s.exchange.create(size), address, false)
	s.attach(a)
	return a.id, a.publish(s.gpu, s.scratch)
}

// Reserve makes a segment that is not mapped anywhere yet. It lasts for the rest of the run.
func (s *Sharing) Reserve(size uint64) SegmentID {
	s.inUse = true
	return s.exchange.create(size).id
}

// Retain makes a segment last for the rest of the run, since nothing tells when its descriptors have all been closed. It returns its size.
func (s *Sharing) Retain(id SegmentID) (size uint64, err error) {
	shared := s.exchange.join(id)
	if shared == nil {
		return 0, api.ErrInvalidValue
	}
	s.inUse = true
	return uint64(len(shared.bytes)), nil
}

// Map puts a segment that has been reserved or retained in some of the device's memory.
func (s *Sharing) Map(id SegmentID, address uint64) error {
	a := newAttachment(s.exchange.join(id), address, true)
	s.attach(a)
	return a.receive(s.gpu, s.scratch)
}

// Detach ends the sharing of what starts at an address, if anything does, once the device has finished with it.
func (s *Sharing) Detach(address uint64) error {
	a := s.attachedAt(address)
	if a == nil {
		return nil
	}
	if err := s.finishWork(); err != nil {
		return err
	}
	s.attached = slices.DeleteFunc(s.attached, func(other *attachment) bool { return other == a })
	s.exchange.leave(a.segment)
	return a.publish(s.gpu, s.scratch)
}

// Reset detaches the memory that a reset is about to free.
func (s *Sharing) Reset() error {
	clear(s.events)
	for _, a := range slices.Clone(s.attached) {
		if s.memory.OutlivesReset(s.memory.RegionAt(a.address)) {
			continue
		}
		if err := s.Detach(a.address); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sharing) finishWork() error { return s.streams.WaitForAll(&command.Command{Op: command.Sync}) }
