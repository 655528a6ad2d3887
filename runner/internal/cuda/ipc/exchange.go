package ipc

import (
	"sync"

	"github.com/warpsim/warpsim/runner/internal/cuda/memory"
	"github.com/warpsim/warpsim/sim"
)

// SegmentID is what handles hold. None is 0.
type SegmentID uint64

// Exchange has the memory that a command's processes share. Each is served by a goroutine of its own. The zero value is empty.
type Exchange struct {
	mutex    sync.Mutex
	segments map[SegmentID]*segment
	made     SegmentID
}

// segment is one shared allocation, as its users have last published it.
type segment struct {
	id    SegmentID
	mutex sync.Mutex
	bytes []byte
	// versions counts the changes of each chunk.
	versions []uint64
	// users is guarded by the exchange's mutex.
	users int
}

// create makes a segment of zeros, with one user.
func (e *Exchange) create(size uint64) *segment {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.segments == nil {
		e.segments = map[SegmentID]*segment{}
	}
	e.made++
	s := &segment{id: e.made, bytes: make([]byte, size), versions: make([]uint64, (size+sim.ChunkSize-1)/sim.ChunkSize), users: 1}
	e.segments[s.id] = s
	return s
}

// join adds a user to a segment. It returns nil if there is none.
func (e *Exchange) join(id SegmentID) *segment {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	s := e.segments[id]
	if s != nil {
		s.users++
	}
	return s
}

func (e *Exchange) leave(s *segment) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	s.users--
	if s.users == 0 {
		delete(e.segments, s.id)
	}
}

// fetch copies a chunk if it is not at the version that has been seen, and returns its version.
func (s *segment) fetch(chunk int, seen uint64, into []byte) (version uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.versions[chunk] != seen {
		copy(into, s.bytes[chunk*sim.ChunkSize:])
	}
	return s.versions[chunk]
}

// change writes the bytes in which a chunk differs from what it was.
func (s *segment) change(chunk int, fresh, old []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	memory.WriteChanges(s.bytes[chunk*sim.ChunkSize:], fresh, old)
	s.versions[chunk]++
}
