package ipc

import (
	"bytes"
	"math"
	"slices"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/api"
	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/sim"
)

// attachment is one device's copy of a segment.
type attachment struct {
	*segment
	address uint64
	// agreed is what the device and the segment last had in common. Comparing with it tells who has changed a byte.
	agreed []byte
	// For each chunk, seen is the segment's version at the last receive, and known what the device had at the last publish.
	seen  []uint64
	known []checkpoint.Data
	// opened counts the calls that have opened it, each of which is to close it. It is 0 for the process's own memory.
	opened int
}

// neverSeen stands for a chunk of which the device has nothing yet.
const neverSeen = math.MaxUint64

// newAttachment is for a device whose memory is to be overwritten, or else to fill a new segment.
func newAttachment(s *segment, address uint64, overwrite bool) *attachment {
	chunks := len(s.versions)
	a := &attachment{segment: s, address: address, agreed: make([]byte, len(s.bytes)), seen: make([]uint64, chunks), known: make([]checkpoint.Data, chunks)}
	if overwrite {
		a.seen = slices.Repeat([]uint64{neverSeen}, chunks)
	}
	return a
}

func (a *attachment) agreedChunk(chunk int) []byte {
	return a.agreed[chunk*sim.ChunkSize : min((chunk+1)*sim.ChunkSize, len(a.agreed))]
}

// receive gives the device what other processes have published.
func (a *attachment) receive(gpu *api.GPU, scratch []byte) error {
	for chunk, seen := range a.seen {
		agreed := a.agreedChunk(chunk)
		data := scratch[:len(agreed)]
		a.seen[chunk] = a.fetch(chunk, seen, data)
		if seen != neverSeen {
			if a.seen[chunk] == seen || bytes.Equal(data, agreed) {
				continue
			}
			data = memory.AppendMask(data, agreed)
		}
		copy(agreed, data)
		a.known[chunk] = checkpoint.Data{}
		if err := gpu.Tell(&command.Command{Op: command.Patch, Address: a.address + uint64(chunk)*sim.ChunkSize, Size: uint64(len(agreed)), Bytes: data}); err != nil {
			return err
		}
	}
	return nil
}

// publish gives the segment what the device has changed.
func (a *attachment) publish(gpu *api.GPU, scratch []byte) error {
	return memory.Refresh(gpu, a.address, uint64(len(a.agreed)), a.known, scratch, func(offset uint64, fresh []byte) error {
		chunk := int(offset / sim.ChunkSize)
		if agreed := a.agreedChunk(chunk); !bytes.Equal(fresh, agreed) {
			a.change(chunk, fresh, agreed)
			copy(agreed, fresh)
		}
		return nil
	})
}
