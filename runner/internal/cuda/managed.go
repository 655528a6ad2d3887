package cuda

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/warpsim/warpsim/checkpoint"
	"github.com/warpsim/warpsim/runner/internal/command"
	"github.com/warpsim/warpsim/runner/internal/cuda/shim"
	"github.com/warpsim/warpsim/sim"
)

// The host and the device each have a copy of exposed memory, and warpsim has a third, of what they
// last agreed on. Comparing with that tells who changed a byte, so both may work on one page at once.

const (
	pageBytes = 4096
	// maxPatch leaves room for a mask.
	maxPatch = command.MaxTransfer / 2
)

func (m *memory) scratch() []byte {
	m.buffer = slices.Grow(m.buffer, command.MaxTransfer)
	return m.buffer
}

// push gives the device what the host has changed.
func (s *server) push() error {
	for i := 0; i < len(s.exposed); i++ { //nolint:intrange // pushing can expose more
		r := s.exposed[i]
		if r.isMirror() {
			if err := s.link.Read(r.original.Address, s.link.Host.View(r.Address, r.Size)); err != nil {
				return err
			}
		}
		for part := range s.link.Host.Touched(r.Address, r.Size) {
			if err := s.pushRange(r, part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) pushRange(r *region, part shim.Range) error {
	host, end := &s.link.Host, part.Address+part.Size
	var run shim.Range
	for at := part.Address; at < end; {
		size := min(pageBytes-at%pageBytes, end-at)
		changed := !bytes.Equal(host.View(at, size), host.Agreed(at, size))
		if changed {
			run = shim.Range{Address: at - run.Size, Size: run.Size + size}
		}
		// Runs end at multiples of a size, so that the same data makes the same blobs.
		if at += size; run.Size > 0 && (!changed || at == end || at%maxPatch == 0) {
			if err := s.patch(r, run); err != nil {
				return err
			}
			run.Size = 0
		}
	}
	return nil
}

func (s *server) patch(r *region, run shim.Range) error {
	agreed := s.link.Host.Agreed(run.Address, run.Size)
	// The host's other threads may still be writing, so this works from one copy.
	data := s.scratch()[:run.Size]
	copy(data, s.link.Host.View(run.Address, run.Size))
	s.exposeTargets(run.Address, data)
	if s.stale { // a kernel may have written the bytes in between
		data = append(data, make([]byte, (run.Size+7)/8)...)
		for i, old := range agreed {
			if data[i] != old {
				data[len(agreed)+i/8] |= 1 << (i % 8)
			}
		}
	}
	copy(agreed, data)
	for chunk := (run.Address - r.Address) / sim.ChunkSize; chunk <= (run.Address+run.Size-1-r.Address)/sim.ChunkSize && chunk < uint64(len(r.known)); chunk++ {
		r.known[chunk] = checkpoint.Data{}
	}
	return only(s.give(&command.Command{Op: command.Patch, Address: run.Address, Size: run.Size, Bytes: data}))
}

// pull gives the host what kernels have changed.
func (s *server) pull() error {
	for i := 0; s.stale && i < len(s.exposed); i++ {
		if err := s.pullRegion(s.exposed[i]); err != nil {
			return err
		}
	}
	s.stale, s.polling = len(s.busy) > 0, polling{}
	return nil
}

func (s *server) pullRegion(r *region) error {
	if r.known == nil {
		r.known = make([]checkpoint.Data, (r.Size+sim.ChunkSize-1)/sim.ChunkSize)
	}
	for done := uint64(0); done < r.Size; done += command.MaxTransfer {
		size := min(r.Size-done, command.MaxTransfer)
		c := &command.Command{Op: command.Refresh, Address: r.Address + done, Size: size, Bytes: s.scratch()[:size], Known: r.known[done/sim.ChunkSize:]}
		reply, err := s.give(c)
		for i := 0; err == nil && i < len(reply.Parts); i++ {
			if part := reply.Parts[i]; !c.Knows(i, &part) {
				c.Known[i], err = part, s.merge(r, c.Address+uint64(i)*sim.ChunkSize, c.Bytes[i*sim.ChunkSize:][:part.Size])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// merge changes only those of the host's bytes that the device has changed.
func (s *server) merge(r *region, address uint64, fresh []byte) error {
	view, agreed := s.link.Host.View(address, uint64(len(fresh))), s.link.Host.Agreed(address, uint64(len(fresh)))
	if bytes.Equal(fresh, agreed) {
		return nil
	}
	word := binary.LittleEndian.Uint64
	for i := 0; i < len(fresh); i += 8 {
		switch whole := i+8 <= len(fresh); {
		case whole && word(fresh[i:]) == word(agreed[i:]):
		case whole && word(view[i:]) == word(agreed[i:]):
			binary.LittleEndian.PutUint64(view[i:], word(fresh[i:]))
		default:
			for j := i; j < min(i+8, len(fresh)); j++ {
				if fresh[j] != agreed[j] {
					view[j] = fresh[j]
				}
			}
		}
	}
	if copy(agreed, fresh); r.isMirror() {
		return s.link.Write(r.original.Address+address-r.Address, view)
	}
	return nil
}

// polling is since when the program has left launches unwaited for, and made no call.
type polling struct{ quietSince time.Time }

func (s *server) warnOfPolling() {
	const patience = time.Minute
	switch {
	case len(s.exposed) == 0 || len(s.busy) == 0:
	case s.quietSince.IsZero():
		s.quietSince = time.Now()
	case time.Since(s.quietSince) > patience:
		s.device.Warn("kernels run only while the program waits for them in a CUDA call, and it has not for a minute; " +
			"if it is polling memory that a kernel is to write, it will do so for ever")
	}
}
