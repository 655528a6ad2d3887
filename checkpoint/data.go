package checkpoint

import (
	"bytes"
	"errors"
	"slices"
)

// Data stands for bytes of any length in a store. It holds them itself if they are few, and otherwise their hashes.
type Data struct {
	_      struct{}
	Size   int    `cbor:"size"`
	Inline []byte `cbor:"inline,omitempty"`
	// Blobs has the BLAKE3 hash of each sim.ChunkSize bytes.
	Blobs [][32]byte `cbor:"blobs,omitempty"`
}

const maxInline = 256

// Describe returns what Put would, without storing anything.
func Describe(bytes []byte) Data {
	if len(bytes) <= maxInline {
		return Data{Size: len(bytes), Inline: slices.Clone(bytes)}
	}
	d := Data{Size: len(bytes)}
	for blob := range slices.Chunk(bytes, maxBlob) {
		d.Blobs = append(d.Blobs, hashOf(blob))
	}
	return d
}

// Equal reports whether two, either of which may be nil, stand for the same bytes.
func (d *Data) Equal(other *Data) bool {
	if d == nil || other == nil {
		return d == other
	}
	return d.Size == other.Size && bytes.Equal(d.Inline, other.Inline) && slices.Equal(d.Blobs, other.Blobs)
}

// Has reports whether the store has all of some data. It reads none.
func (s *Store) Has(d Data) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return !slices.ContainsFunc(d.Blobs, func(h hash) bool { return len(s.blobs[h]) == 0 })
}

// Get appends stored bytes to a buffer, checking them against their hashes.
func (s *Store) Get(d Data, buffer []byte) ([]byte, error) {
	if len(d.Blobs) == 0 && d.Size == len(d.Inline) {
		return append(buffer, d.Inline...), nil
	}
	if d.Size <= 0 || len(d.Blobs) != (d.Size-1)/maxBlob+1 {
		return nil, errors.New("a reference to stored data is malformed")
	}
	// The buffer grows only as blobs turn out to exist, whatever size is claimed.
	for i, name := range d.Blobs {
		start, size := len(buffer), min(maxBlob, d.Size-i*maxBlob)
		buffer = slices.Grow(buffer, size)[:start+size]
		if err := s.getBlob(name, buffer[start:]); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}
