// Package memory is the device's global memory: one lazily backed arena at a fixed
// device address, an allocator, and a record of which chunks have been written.
package memory

import (
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/warpsim/warpsim/sim/internal/config"
)

const (
	// Base is the first device address. Linux places no host mapping near it, so a
	// pointer's value tells which side it belongs to.
	Base = 0x2000_0000_0000
	// On a GPU the driver's own pages lie before a program's first allocation, and public
	// benchmarks rely on reading a little way into them. So one page before Base is always mapped.
	origin = Base - PageSize
	// PageSize is the unit of protection: all of a page that holds any allocation is accessible.
	PageSize = 2 << 20
	// ChunkSize is the unit of change tracking, and so of checkpoints.
	ChunkSize = 256 << 10
	// Alignment is that of every allocation.
	Alignment = 512
)

// Arena is device memory. Touch and the read-only methods may be called
// concurrently; the others may not.
type Arena struct {
	bytes []byte

	allocations []Allocation // by address
	used        uint64
	packed      int // this many allocations lie at the start with no gap
	pageUsers   []uint32

	written []atomic.Uint32 // by chunk: the epoch of its last write, or 0 if untouched
	epoch   uint32
	frozen  *Frozen // the latest
}

// New reserves address space for an arena; the host backs it as it is written.
func New(size uint64) (*Arena, error) {
	size = config.RoundUp(size, PageSize) + PageSize
	mapping, err := unix.Mmap(-1, 0, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserving %d MiB of address space for device memory: %w (raise ulimit -v, or lower dram.size)", size>>20, err)
	}
	a := &Arena{
		bytes:     mapping,
		pageUsers: make([]uint32, size/PageSize),
		written:   make([]atomic.Uint32, size/ChunkSize),
		epoch:     1,
	}
	a.pageUsers[0] = 1
	return a, nil
}

// Close returns the memory to the host.
func (a *Arena) Close() error {
	if a.frozen != nil {
		a.frozen.Release()
	}
	mapping := a.bytes
	*a = Arena{}
	if mapping == nil {
		return nil
	}
	return unix.Munmap(mapping)
}

// Size is the arena's capacity in bytes.
func (a *Arena) Size() uint64 { return uint64(len(a.bytes)) - PageSize }

// Mapped reports whether an address is on an accessible page.
func (a *Arena) Mapped(address uint64) bool {
	page := (address - origin) / PageSize
	return page < uint64(len(a.pageUsers)) && a.pageUsers[page] > 0
}

// Bytes returns a view of memory that the caller knows to be in range. Call Touch before writing to it.
func (a *Arena) Bytes(address, size uint64) []byte { return a.bytes[address-origin:][:size] }

// Touch records that a range, which is not empty, is about to be written.
func (a *Arena) Touch(address, size uint64) {
	for chunk := (address - origin) / ChunkSize; chunk <= (address+size-1-origin)/ChunkSize; chunk++ {
		// Reading first keeps the cache line shared between threads.
		if a.written[chunk].Load() != a.epoch {
			a.change(chunk, a.epoch)
		}
	}
}

// Touched reports whether Touch would have nothing to do for a range.
func (a *Arena) Touched(address, size uint64) bool {
	chunks := a.written[(address-origin)/ChunkSize : (address+size-1-origin)/ChunkSize+1]
	for i := range chunks {
		if chunks[i].Load() != a.epoch {
			return false
		}
	}
	return true
}

// TouchedAround widens a range that has been touched to whole chunks, and over those nearby that have been too.
func (a *Arena) TouchedAround(address, size uint64) (start, end uint64) {
	const nearby = 64
	first, last := (address-origin)/ChunkSize, (address+size-1-origin)/ChunkSize
	lowest, highest := first-min(first, nearby), min(last+nearby, uint64(len(a.written))-1)
	for first > lowest && a.written[first-1].Load() == a.epoch {
		first--
	}
	for last < highest && a.written[last+1].Load() == a.epoch {
		last++
	}
	return origin + first*ChunkSize, origin + (last+1)*ChunkSize
}

// change gives a chunk that is about to change its new version.
func (a *Arena) change(chunk uint64, version uint32) {
	if a.frozen != nil {
		a.frozen.preserve(origin + chunk*ChunkSize)
	}
	a.written[chunk].Store(version)
}

func (a *Arena) untouched(address, size uint64) bool {
	for chunk := (address - origin) / ChunkSize; chunk <= (address+size-1-origin)/ChunkSize; chunk++ {
		if a.written[chunk].Load() != 0 {
			return false
		}
	}
	return true
}

// Fill sets a range to one byte. Zeroing leaves whole chunks unbacked.
func (a *Arena) Fill(address, size uint64, value byte) {
	for end := address + size; address < end; {
		length := min(end-address, ChunkSize-address%ChunkSize)
		piece := a.Bytes(address, length)
		switch {
		case value == 0 && a.untouched(address, length):
		case value == 0 && length == ChunkSize:
			a.change((address-origin)/ChunkSize, 0)
			if unix.Madvise(piece, unix.MADV_DONTNEED) != nil {
				clear(piece)
			}
		default:
			a.Touch(address, length)
			piece[0] = value
			for done := 1; done < len(piece); done *= 2 {
				copy(piece[done:], piece[:done])
			}
		}
		address += length
	}
}

// Chunk is a piece of memory that has been written. While its version stays the
// same, so do its bytes.
type Chunk struct {
	Address uint64
	Version uint32
}

// Version returns that of the chunk that holds an address, and sees that the next write changes it.
func (a *Arena) Version(address uint64) uint32 {
	version := a.written[(address-origin)/ChunkSize].Load()
	if version == a.epoch {
		a.epoch++
	}
	return version
}

// writtenChunks lists the chunks that have been written, in order.
func (a *Arena) writtenChunks() []Chunk {
	var chunks []Chunk
	const perPage = PageSize / ChunkSize
	for page, users := range a.pageUsers {
		for i := page * perPage; users > 0 && i < (page+1)*perPage; i++ {
			if version := a.written[i].Load(); version != 0 {
				chunks = append(chunks, Chunk{Address: origin + uint64(i)*ChunkSize, Version: version})
			}
		}
	}
	return chunks
}

// Restore returns the place for a saved chunk's bytes, and gives it its version back.
func (a *Arena) Restore(c Chunk) ([]byte, error) {
	if !a.Mapped(c.Address) || c.Address%ChunkSize != 0 || c.Version == 0 {
		return nil, fmt.Errorf("the memory chunk at %#x belongs to no allocation", c.Address)
	}
	a.written[(c.Address-origin)/ChunkSize].Store(c.Version)
	a.epoch = max(a.epoch, c.Version+1)
	return a.Bytes(c.Address, ChunkSize), nil
}
