package shim

import (
	"errors"
	"fmt"
	"iter"
	"os"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/sim"
)

// HostMemory is the host's side of pinned and managed memory. It is a sparse file that is laid out
// like device memory, and the program maps each allocation at its device address.
type HostMemory struct {
	file int
	view []byte
	// agreed has the bytes as they were when the host and the device last had the same.
	agreed []byte
}

// pages widens a range to whole pages of the host.
func pages(address, size uint64) (start, end uint64) {
	mask := uint64(os.Getpagesize() - 1)
	return address &^ mask, (address + size + mask) &^ mask
}

// Reserve makes room for a range of device addresses. Earlier views are no longer valid.
func (h *HostMemory) Reserve(address, size uint64) error {
	_, end := pages(address-sim.MemoryBase, size)
	if end <= uint64(len(h.view)) {
		return nil
	}
	length := max(int(end), 2*len(h.view))
	grow := func(mapping *[]byte, file, flags int) (err error) {
		var grown []byte
		if *mapping == nil {
			grown, err = unix.Mmap(file, 0, length, unix.PROT_READ|unix.PROT_WRITE, flags|unix.MAP_NORESERVE)
		} else {
			grown, err = unix.Mremap(*mapping, length, unix.MREMAP_MAYMOVE)
		}
		if err == nil {
			*mapping = grown
		}
		return err
	}
	if err := errors.Join(unix.Ftruncate(h.file, int64(length)), grow(&h.view, h.file, unix.MAP_SHARED), grow(&h.agreed, -1, unix.MAP_PRIVATE|unix.MAP_ANON)); err != nil {
		return fmt.Errorf("reserving %d MiB of address space for pinned and managed memory: %w", length>>20, err)
	}
	return nil
}

// Map lets the program reach a range at its device address.
func (l *Link) Map(address, size uint64) error {
	if err := l.Host.Reserve(address, size); err != nil {
		return err
	}
	start, end := pages(address, size)
	mapped, err := l.ask(order{action: actMap, address: start, size: end - start, pitch: start - sim.MemoryBase})
	if err == nil && mapped == 0 {
		err = fmt.Errorf("the program cannot map %d bytes of pinned or managed memory at %#x", size, address)
	}
	return err
}

// View is what the program sees in a reserved range.
func (h *HostMemory) View(address, size uint64) []byte { return h.view[address-sim.MemoryBase:][:size] }

// Agreed is what both sides had there when they last had the same.
func (h *HostMemory) Agreed(address, size uint64) []byte {
	return h.agreed[address-sim.MemoryBase:][:size]
}

// Touched lists the parts of a range that may not be zero. Reading the others would give them memory.
func (h *HostMemory) Touched(address, size uint64) iter.Seq[Range] {
	const tooSmallToAsk = 64 << 10
	return func(yield func(Range) bool) {
		if size <= tooSmallToAsk {
			yield(Range{address, size})
			return
		}
		for at, end := int64(address-sim.MemoryBase), int64(address-sim.MemoryBase+size); at < end; {
			data, err := unix.Seek(h.file, at, unix.SEEK_DATA)
			if errors.Is(err, unix.ENXIO) || data >= end {
				return
			}
			hole, holeErr := unix.Seek(h.file, data, unix.SEEK_HOLE)
			if err != nil || holeErr != nil {
				data, hole = at, end
			}
			at = min(hole, end)
			if !yield(Range{sim.MemoryBase + uint64(data), uint64(at - data)}) {
				return
			}
		}
	}
}

// Discard zeroes a range, and gives its whole pages back.
func (h *HostMemory) Discard(address, size uint64) error {
	offset := address - sim.MemoryBase
	_, first := pages(offset, 0)
	last, _ := pages(offset+size, 0)
	err := unix.Fallocate(h.file, unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, int64(offset), int64(size))
	if first >= last {
		clear(h.agreed[offset:][:size])
		return err
	}
	clear(h.agreed[offset:first])
	clear(h.agreed[last : offset+size])
	return errors.Join(err, unix.Madvise(h.agreed[first:last], unix.MADV_DONTNEED))
}

func (h *HostMemory) close() error {
	err := unix.Close(h.file)
	for _, mapping := range [][]byte{h.view, h.agreed} {
		if mapping != nil {
			err = errors.Join(err, unix.Munmap(mapping))
		}
	}
	return err
}
