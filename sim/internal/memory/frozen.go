package memory

import (
	"cmp"
	"errors"
	"slices"
	"sync"
)

// Copies may take this fraction of the memory that has been written, or minCopies chunks if that is more.
const copyShare, minCopies = 8, 64

type chunkState uint8

const (
	waiting chunkState = iota
	handedOut
	done
)

// Frozen is memory as it was at one moment. Before the arena changes a chunk that
// has not been read, it leaves a copy here; when there are too many, it waits for the reader.
type Frozen struct {
	arena  *Arena
	chunks []Chunk

	mutex  sync.Mutex
	room   sync.Cond
	states []chunkState
	copies map[int][]byte
	urgent []int // chunks that have copies, oldest first
	spare  [][]byte
	cursor int
}

// Freeze releases the last frozen memory, and returns the present one.
func (a *Arena) Freeze() *Frozen {
	if a.frozen != nil {
		a.frozen.Release()
	}
	f := &Frozen{arena: a, chunks: a.writtenChunks(), copies: map[int][]byte{}}
	f.room.L = &f.mutex
	f.states = make([]chunkState, len(f.chunks))
	a.frozen = f
	a.epoch++ // so that the first write to any chunk comes by preserve
	return f
}

// Chunks lists those that had been written, by address.
func (f *Frozen) Chunks() []Chunk { return f.chunks }

func (f *Frozen) preserve(address uint64) {
	i, found := slices.BinarySearchFunc(f.chunks, address, func(c Chunk, address uint64) int { return cmp.Compare(c.Address, address) })
	if !found {
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for f.states[i] != done && f.copies[i] == nil {
		if len(f.copies) >= max(len(f.chunks)/copyShare, minCopies) {
			f.room.Wait()
			continue
		}
		var buffer []byte
		if last := len(f.spare) - 1; last >= 0 {
			buffer = f.spare[last]
			f.spare = f.spare[:last]
		}
		f.copies[i] = append(buffer[:0], f.arena.Bytes(address, ChunkSize)...)
		f.urgent = append(f.urgent, i)
	}
}

// Next returns a chunk that nobody has been given yet, first those that have copies.
func (f *Frozen) Next() (i int, ok bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for len(f.urgent) > 0 || f.cursor < len(f.chunks) {
		if len(f.urgent) > 0 {
			i, f.urgent = f.urgent[0], f.urgent[1:]
		} else {
			i, f.cursor = f.cursor, f.cursor+1
		}
		if f.states[i] == waiting {
			f.states[i] = handedOut
			return i, true
		}
	}
	return 0, false
}

// ReadChunk copies out a chunk, once.
func (f *Frozen) ReadChunk(i int, into []byte) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	switch kept := f.copies[i]; {
	case f.states[i] == done:
		return errors.New("the snapshot's memory has been read or released already")
	case kept != nil:
		copy(into, kept)
	default:
		copy(into, f.arena.Bytes(f.chunks[i].Address, ChunkSize))
	}
	f.finish(i)
	return nil
}

// Skip says that a chunk will not be read.
func (f *Frozen) Skip(i int) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.finish(i)
}

func (f *Frozen) finish(i int) {
	if kept := f.copies[i]; kept != nil {
		f.spare = append(f.spare, kept)
		delete(f.copies, i)
	}
	f.states[i] = done
	f.room.Broadcast()
}

// Release says that no more will be read.
func (f *Frozen) Release() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for i := range f.states {
		f.states[i] = done
	}
	f.copies = nil
	f.spare = nil
	f.urgent = nil
	f.room.Broadcast()
}
