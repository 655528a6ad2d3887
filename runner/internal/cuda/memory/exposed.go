package memory

import (
	"bytes"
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

func (m *Memory) buffer(size uint64) []byte {
	m.scratch = slices.Grow(m.scratch, command.MaxTransfer)
	return m.scratch[:size]
}

// MarkStale notes that kernels may change exposed memory.
func (m *Memory) MarkStale() { m.Stale = true }

// HasMirrors reports whether kernels reach memory of the program's own, which warpsim can reach only during a call.
func (m *Memory) HasMirrors() bool { return slices.ContainsFunc(m.Exposed, (*Region).isMirror) }

// Push gives the device what the host has changed.
func (m *Memory) Push() error {
	link := m.caller.Link
	for i := 0; i < len(m.Exposed); i++ { //nolint:intrange // pushing can expose more
		r := m.Exposed[i]
		if r.isMirror() {
			if err := link.Read(r.Original.Address, link.Host.View(r.Address, r.Size)); err != nil {
				return err
			}
		}
		for part := range link.Host.Touched(r.Address, r.Size) {
			if err := m.pushRange(r, part); err != nil {
				return err
			}
		}
	}
	return nil
}

// pushRange patches each run of changed pages.
func (m *Memory) pushRange(r *Region, part shim.Range) error {
	shared, end := &m.caller.Link.Host, part.Address+part.Size
	var run shim.Range
	for at := part.Address; at < end; {
		size := min(pageBytes-at%pageBytes, end-at)
		changed := !bytes.Equal(shared.View(at, size), shared.Agreed(at, size))
		if changed {
			run = shim.Range{Address: at - run.Size, Size: run.Size + size}
		}
		at += size
		// Runs end at multiples of a size, so that the same data makes the same blobs.
		if run.Size > 0 && (!changed || at == end || at%maxPatch == 0) {
			if err := m.patch(r, run); err != nil {
				return err
			}
			run.Size = 0
		}
	}
	return nil
}

func (m *Memory) patch(r *Region, run shim.Range) error {
	shared := &m.caller.Link.Host
	agreed := shared.Agreed(run.Address, run.Size)
	// The host's other threads may still be writing, so this works from one copy.
	data := m.buffer(run.Size)
	copy(data, shared.View(run.Address, run.Size))
	m.ExposeTargets(run.Address, data)
	if m.Stale { // A kernel may have written the bytes in between, so a mask picks out the host's.
		data = AppendMask(data, agreed)
	}
	copy(agreed, data)
	first, last := (run.Address-r.Address)/sim.ChunkSize, (run.Address+run.Size-1-r.Address)/sim.ChunkSize
	for chunk := first; chunk <= last && chunk < uint64(len(r.Known)); chunk++ {
		r.Known[chunk] = checkpoint.Data{}
	}
	return m.gpu.Tell(&command.Command{Op: command.Patch, Address: run.Address, Size: run.Size, Bytes: data})
}

// Pull gives the host what kernels have changed.
func (m *Memory) Pull() error {
	for i := 0; m.Stale && i < len(m.Exposed); i++ {
		if err := m.pullRegion(m.Exposed[i]); err != nil {
			return err
		}
	}
	m.Stale, m.quietSince = m.streams.AnyBusy(), time.Time{}
	return nil
}

func (m *Memory) pullRegion(r *Region) error {
	if len(r.Known) == 0 {
		r.Known = make([]checkpoint.Data, (r.Size+sim.ChunkSize-1)/sim.ChunkSize)
	}
	return Refresh(m.gpu, r.Address, r.Size, r.Known, m.buffer(command.MaxTransfer), func(offset uint64, fresh []byte) error {
		return m.merge(r, r.Address+offset, fresh)
	})
}

// merge changes only those of the host's bytes that the device has changed.
func (m *Memory) merge(r *Region, address uint64, fresh []byte) error {
	link := m.caller.Link
	view, agreed := link.Host.View(address, uint64(len(fresh))), link.Host.Agreed(address, uint64(len(fresh)))
	if bytes.Equal(fresh, agreed) {
		return nil
	}
	WriteChanges(view, fresh, agreed)
	copy(agreed, fresh)
	if r.isMirror() {
		return link.Write(r.Original.Address+address-r.Address, view)
	}
	return nil
}

// WarnOfPolling is called while the program makes no call.
func (m *Memory) WarnOfPolling() {
	const patience = time.Minute
	switch {
	case len(m.Exposed) == 0 || !m.streams.AnyBusy():
	case m.quietSince.IsZero():
		m.quietSince = time.Now()
	case time.Since(m.quietSince) > patience:
		m.gpu.Warn("kernels run only while the program waits for them in a CUDA call, and it has not for a minute; " +
			"if it is polling memory that a kernel is to write, it will do so for ever")
	}
}
